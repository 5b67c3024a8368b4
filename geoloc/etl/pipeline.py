"""The stages of `etl` in order, and what happens when an input fails."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from geoloc.errors import InputError, UsageError
from geoloc.etl.filters import Filters
from geoloc.etl.finishing import finish
from geoloc.etl.load.coordinator import load_inputs
from geoloc.etl.load.versions import Loading, Mode
from geoloc.etl.tables.fields import Reading
from geoloc.files.inputs import Input
from geoloc.study import inputs, ledger
from geoloc.study.file import Study

log = logging.getLogger(__name__)

_WARNINGS_SHOWN = 10


@dataclass(frozen=True)
class Options:
    """Of `home_rules` and `geocoder`, only those that were given: the study remembers the rest."""

    filters: Filters
    home_rules: Mapping[str, Any]
    geocoder: Mapping[str, Any]
    workers: int | None = None
    scheduler: str | None = None
    mode: Mode = None
    places: bool = True


def run(study: Study, named: Sequence[tuple[Input, Reading]], options: Options) -> list[Loading]:
    """Load, merge and derive. If an input fails, the others are loaded before that is raised."""
    if named or options.filters != Filters():
        with study.transaction():
            _require_filters(study, options.filters)
    loaded = load_inputs(study, named, options.filters, options.workers, options.scheduler, options.mode)
    # An unrelated file in a folder of useful ones is worth a warning, and no more.
    useful = {each.source.argument for each in loaded if not each.failure}
    failures = [
        each.failure
        for each in loaded
        if each.failure and (each.refused or each.source.argument not in useful)
    ]
    if failures and ledger.is_empty(study):
        raise InputError(failures[0])
    _remember(study, options)
    finish(study, lambda: _record(study), options.places)
    _warn(study, loaded, failures[:1])
    if failures:
        if len(loaded) > len(failures):
            log.warning("The other inputs are loaded.")
        raise InputError(failures[0])
    return loaded


def _require_filters(study: Study, filters: Filters) -> None:
    """Loaded input is never read again, so other filters would silently miss what these left out."""
    if ledger.is_empty(study):
        study.settings.filters = msgspec.to_builtins(filters)
    elif (stored := msgspec.convert(study.settings.filters, Filters)) != filters:
        raise UsageError(
            f"{study.path} was loaded with {stored}, and this run has {filters}; give the same filters, "
            "or load into a new study (`geoloc export` can count by date without loading again)."
        )


def _remember(study: Study, options: Options) -> None:
    settings = study.settings
    with study.transaction():
        home_rules = msgspec.structs.replace(settings.home_rules, **options.home_rules)
        geocoder = {**settings.geocoder, **options.geocoder}
        if (home_rules, geocoder) != (settings.home_rules, settings.geocoder):
            study.mark_changed()
        settings.home_rules, settings.geocoder = home_rules, geocoder


def _record(study: Study) -> None:
    settings = study.settings
    parameters = {
        "min_geotags": settings.home_rules.min_geotags,
        "max_spread_miles": settings.home_rules.max_spread_miles,
        **settings.geocoder,
        "filters": settings.filters,
        "home_source": settings.home_source,
    }
    rows = sorted(inputs.loaded(study), key=lambda row: row.path)
    listing = [{name: getattr(row, name) for name in ("path", "option", "bytes", "hash")} for row in rows]
    study.record_run("etl", parameters, inputs=listing)


def _warn(study: Study, loaded: list[Loading], raised: list[str]) -> None:
    warnings = [problem for each in loaded if not each.failure for problem in each.problems]
    warnings += [each.failure for each in loaded if each.failure and each.failure not in raised]
    for each in loaded:
        for name, table in each.tables.items() if not each.failure else ():
            warnings += [f"{name}: {note}" for note in table.notes]
            warnings += [
                f"{name}: its column {column!r} was not used. To use it, load again with {option}."
                for column, option in table.unused.items()
            ]
    named = {each.input for each in loaded}
    cut_short = [row.path for row in inputs.loaded(study, "NOT finished") if row.input not in named]
    warnings += [f"{path} is not loaded to its end; name it again to finish it." for path in cut_short]
    for warning in warnings[:_WARNINGS_SHOWN]:
        log.warning("%s", warning)
    if len(warnings) > _WARNINGS_SHOWN:
        log.warning("There are %s more such warnings.", f"{len(warnings) - _WARNINGS_SHOWN:,}")
