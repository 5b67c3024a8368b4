"""`export`: counts and rates by area, to publish or to join with other data."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from os import PathLike
from pathlib import Path

import pandas as pd

from geoloc.api.method_options import UserList, listed_users
from geoloc.api.opening import open_study
from geoloc.arrays import Ints
from geoloc.errors import InputError, NotEnoughDataError, UsageError
from geoloc.etl.filters import make_filters
from geoloc.places.boundaries import Areas
from geoloc.progress import progress
from geoloc.reporting.areas.activity import PERIODS, Selection, at_home, where_sent
from geoloc.reporting.areas.counts import AreaCounts, AreaTable, areas_named
from geoloc.reporting.areas.labels import Labels, Where, conditions_of, read_labels
from geoloc.reporting.areas.names import OWN_CODE
from geoloc.reporting.areas.output import Output, Subject
from geoloc.reporting.areas.summary import tell_who_counts
from geoloc.reporting.areas.within import Within
from geoloc.schemas.scores import MIN_USERS_SHOWN, check_min_confidence
from geoloc.schemas.user_places import LEVELS
from geoloc.study.activity import named_fields
from geoloc.study.file import Study
from geoloc.study.inputs import refuse_to_overwrite
from geoloc.terms import Terms

log = logging.getLogger(__name__)

File = str | PathLike[str]
_OTHER_NAMES = {"city": "town", "state": "region"}


def export(
    db: File,
    by: str | None = None,
    *,
    out: File | None = None,
    show: str | None = None,
    plot: str | None = None,
    title: str | None = None,
    areas: File | None = None,
    area_id: str | None = None,
    within: str | Sequence[str] = (),
    users: UserList | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    per: str | None = None,
    place_of: str = "home",
    terms: str | Sequence[str] = (),
    labels: File | pd.DataFrame | None = None,
    where: Where = (),
    encoding: str | None = None,
    min_confidence: float | None = None,
    min_users: int = MIN_USERS_SHOWN,
) -> pd.DataFrame:
    """Count users, and their posts, in the area where they live.

    Each user counts in each area by their chance of living there. Every figure carries a little noise, so
    that subtracting one from another reveals nobody.

    Args:
        db: The study file.
        by: `town` (the default, also `city`), `county`, `metro`, `region` (also `state`) or `country`.
        out: Also write a table (.csv, .tsv, .jsonl, .parquet), a .geojson file or a map (.svg, .pdf, .png).
        show: The column that a figure shows.
        plot: `map`, `intervals` or `series`. The default is a map, or with `per` a series.
        title: The heading of a figure, in place of the one that says what is shown.
        areas, area_id: Count by the polygons of a GeoJSON file, which this property tells apart.
        within: Count only inside these countries, regions, metro areas or counties, by name or code.
        users: Count only these ids, or those in this file.
        since, until: Count only posts from `since` on and before `until`, in UTC, and their authors.
        per: `day`, `week` or `month`, in UTC. `users` are then those who posted in the period.
        place_of: `home`, or `post` to count geotagged posts and their authors where they were sent from.
        terms: Count posts with any of these whole words or phrases, and their authors, and add totals and
            shares. A final * stands for any ending.
        labels, where: The same for the rows of a table that meet conditions such as "topic=flu" or
            `{"topic": "flu"}`. The table is joined by post id, or else by user id.
        encoding: That of `labels`, if it is not UTF-8.
        min_confidence: Count whole users instead: those whose area has at least this confidence in
            `user_places`. An estimate that states none counts only at 0.
        min_users: Smaller cells are pooled. At least 10.

    Returns:
        A row for each area and period. Those marked `pooled` hold the areas that were too small to show.
    """
    _check(per, place_of, min_confidence, min_users)
    conditions, terms, within = conditions_of(where), _listed(terms), _listed(within)
    if (labels is None) != (not conditions):
        raise UsageError("--labels and --where go together, as in --labels coded.csv --where topic=flu.")
    window = make_filters(since, until, (), False, True)
    output = Output(Path("-" if out is None else out), show, per, plot, title)
    with open_study(db) as study, progress("Counting"):
        output.check(Path(file) for file in (db, areas, users, labels) if isinstance(file, str | PathLike))
        refuse_to_overwrite(study, out)
        level, inside = _level(by, areas, area_id), Within.named(within) if within else None
        corpus = study.corpus()
        if terms and not corpus.posts.any():
            raise NotEnoughDataError("The study holds no post text to look for a term in.")
        chosen = None if labels is None else _labels(study, corpus.keys, labels, conditions, encoding)
        selection = Selection(per, window.since, window.until, Terms(terms) if terms else None, chosen)
        wanted = True if users is None else listed_users(study, corpus, users)[0]
        if place_of == "post":
            activity = where_sent(study, corpus.keys, selection, areas_named(level), inside)
        else:
            activity = at_home(study, corpus.keys, selection)
        counts = AreaCounts(study, corpus, activity.counted(corpus.keys) & wanted, min_users)
        published = counts.table(level, min_confidence, activity, inside)
        tell_who_counts(counts.residence if place_of == "home" else None, published, min_confidence)
        if simulated := study.settings.simulated:
            log.info("The data is simulated.")

    published = _with_own_code(published, area_id)
    if out is not None:
        output.write(published, inside, Subject(terms, conditions, None, None, False, place_of), simulated)
    return published.table


def _listed(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _check(per: str | None, place_of: str, min_confidence: float | None, min_users: int) -> None:
    if per is not None and per not in PERIODS:
        raise UsageError(f"Counts are per {', '.join(PERIODS)}; not per {per!r}.")
    if place_of not in ("home", "post"):
        raise UsageError(f"The place is that of the home or the post; not {place_of!r}.")
    if min_users < MIN_USERS_SHOWN:
        raise UsageError(f"A published cell stands for at least {MIN_USERS_SHOWN} users, not {min_users}.")
    if min_confidence is not None:
        check_min_confidence(min_confidence)
        if place_of == "post":
            raise UsageError("--min-confidence is about homes, so it does not go with --place-of post.")


def _level(by: str | None, areas: File | None, area_id: str | None) -> str | Areas:
    if (areas is None) != (area_id is None):
        raise UsageError("--areas and --area-id go together, as in --areas districts.geojson --area-id code.")
    if areas is not None and area_id is not None:
        if by is not None:
            raise UsageError("Give either --by or --areas.")
        from geoloc.places.own_areas import read_areas

        return read_areas(Path(areas), area_id)
    level = "town" if by is None else _OTHER_NAMES.get(by, by)
    if level not in LEVELS:
        raise UsageError(f"Counts are by {', '.join(LEVELS)}; not by {by!r}.")
    return level


def _with_own_code(published: AreaTable, area_id: str | None) -> AreaTable:
    """The codes of a researcher's areas are headed as in their file, unless that name is taken."""
    if area_id is not None and area_id not in published.table:
        return replace(published, table=published.table.rename(columns={OWN_CODE: area_id}))
    return published


def _labels(
    study: Study,
    users: Ints,
    table: File | pd.DataFrame,
    conditions: dict[str, list[str]],
    encoding: str | None,
) -> Labels:
    """Rows get the ids that `etl` would give them, under the `--field` options that it was given."""
    from geoloc.etl.tables.matching import ids_of_rows

    table = table if isinstance(table, pd.DataFrame) else Path(table)
    source = str(table) if isinstance(table, Path) else "the table of labels"

    def read(fields: dict[str, str] | None) -> Labels:
        rows = ids_of_rows(table, encoding, fields, by_content=True)
        return read_labels(study, users, conditions, rows, source)

    for fields in named_fields(study):
        with suppress(InputError):
            return read(fields)
    return read(None)
