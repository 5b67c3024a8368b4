"""`geoloc.load`: dumps and tables into a study."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias, get_args

import pandas as pd
from msgspec import structs

from geoloc.answers.post_places import ensure_post_places
from geoloc.api.guesses import Sheet, load_guesses, read_sheet
from geoloc.api.opening import ensure_places
from geoloc.errors import UsageError
from geoloc.etl import pipeline
from geoloc.etl.filters import make_filters
from geoloc.etl.load.versions import Loading
from geoloc.etl.tables.fields import make_reading
from geoloc.files.inputs import Input, find_inputs
from geoloc.study.erasure import opted_out
from geoloc.study.file import Study, open_study
from geoloc.study.ledger import COUNTS
from geoloc.study.settings import HomesFrom
from geoloc.tables import read_table

File = str | os.PathLike[str]
Tables: TypeAlias = File | pd.DataFrame | Iterable[File | pd.DataFrame] | None


def load(
    *inputs: Tables,
    db: File,
    fields: Mapping[str, str] | None = None,
    encoding: str | None = None,
    homes: Tables = None,
    edges: Tables = None,
    posts: Tables = None,
    profiles: Tables = None,
    checkins: Tables = None,
    geotext: Tables = None,
    guesses: Sheet | None = None,
    replace: bool = False,
    add: bool = False,
    home_source: HomesFrom | None = None,
    min_geotags: int | None = None,
    max_spread_miles: float | None = None,
    prefer: str | Iterable[str] | None = None,
    overrides: File | pd.DataFrame | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    languages: str | Iterable[str] = (),
    geotagged_only: bool = False,
    text: bool = True,
    mentions: bool | None = None,
    places: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Load dumps and tables into the study at `db`, then derive edges, homes, places and contacts.

    `inputs` are DataFrames, files, archives or folders; "-" is standard input. JSON from X, Bluesky or
    Mastodon is recognised, and so is a table, by its columns. `fields`, such as `{"text": "Beitrag"}`, names
    the columns that are not, and `encoding` is for text that is not UTF-8. `homes` and the five after it say
    what a table holds; each takes a file, a DataFrame or a list of them. What is already loaded is skipped,
    so after an interruption, call it again. `guesses` is a table of `user_id`, `place` and perhaps
    `confidence`: where a person or a language model thinks that users live.

    A changed file replaces its earlier version if most of that one's rows are still there. Otherwise say
    whether it should `replace` that or `add` to it. A DataFrame adds, unless told to `replace`.

    A home is the median of at least `min_geotags` (3) geotags, unless their median distance from it is over
    `max_spread_miles` (50). `home_source` is "geotags", "profiles" or "both"; by default profiles serve only
    where there is no other home. `prefer` and `overrides` guide the geocoding of profiles, as in `geocode`.
    The study remembers these five.

    The filters keep posts from `since` on, from before `until`, in `languages`, or with a geotag, and
    `text=False` keeps none of their words. Every load into one study must give the same filters.

    The view `post_places` is filled for a study of up to 100,000 posts, unless `mentions` says otherwise.
    `places=False` leaves `user_places` empty for the `predict` that follows, which saves time.

    Returns the ledger of this call, a row for each file: `path`, `option`, `skipped`, `lines`, and of those
    how many were `loaded`, `notices`, `blank` or `rejected`; `bad_records` inside lines that loaded; any
    `problem`; and its number as an `input` of the study. Its `attrs` hold the study's `totals` and
    `home_source`, `details` (counts by reason), and `tables`: for each, its `name`, `layout` and `kind`, the
    `columns` of its fields, any `unused` ones, and `notes`.
    """
    given = dict(homes=homes, edges=edges, posts=posts, profiles=profiles, checkins=checkins, geotext=geotext)  # noqa: C408
    reading = make_reading(fields, encoding)
    found = [
        (input_, option)
        for option, each in [*given.items(), (None, [one for each in inputs for one in listed(each)])]
        for input_ in find_inputs(listed(each), Path(db))
    ]
    named = [
        (each, structs.replace(reading, option=option, is_strict=len(found) == 1)) for each, option in found
    ]
    if replace and add:
        raise UsageError("Give --replace or --add, and not both.")
    filters = make_filters(since, until, languages, geotagged_only, text)
    rules = _checked(source=home_source, min_geotags=min_geotags, max_spread_miles=max_spread_miles)
    geocoding = _geocoding(prefer, overrides)
    guessed = None if guesses is None else read_sheet(guesses, "guesses", encoding)
    if not (named or Path(db).exists()):
        raise UsageError("There is nothing to load: name a dump or a table.")

    options = pipeline.Options(
        filters,
        rules,
        geocoding,
        workers,
        scheduler,
        "replace" if replace else "add" if add else None,
        places,
    )
    with open_study(db, create=True) as study:
        outcomes = pipeline.run(study, named, options)
        if guessed is not None:
            load_guesses(study, guessed)
        if places:
            ensure_places(study)
        if mentions is not False:
            ensure_post_places(study, asked=bool(mentions))
        return _ledger(study, outcomes)


def listed(given: Any) -> list[Any]:
    if given is None:
        return []
    each = [given] if isinstance(given, str | os.PathLike | pd.DataFrame) else given
    return [item if isinstance(item, pd.DataFrame | Input) else Path(item).expanduser() for item in each]


def _checked(**rules: Any) -> dict[str, Any]:
    rules = {name: value for name, value in rules.items() if value is not None}
    if rules.get("source", "both") not in get_args(HomesFrom):
        raise UsageError(f"The home source is geotags, profiles or both, not '{rules['source']}'.")
    if rules.get("min_geotags", 1) % 1 or rules.get("min_geotags", 1) < 1:
        raise UsageError("The geotags that a home needs are a whole number from 1 up.")
    if not 0 <= rules.get("max_spread_miles", 0) < float("inf"):
        raise UsageError("The spread of a home's geotags is a number of miles from 0 up.")
    return rules


def _geocoding(prefer: str | Iterable[str] | None, overrides: File | pd.DataFrame | None) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if prefer is not None:
        settings["prefer"] = [area for area in ([prefer] if isinstance(prefer, str) else prefer) if area]
    if overrides is not None:
        settings["overrides"] = (
            read_table(overrides, ["text", "place"])[["text", "place"]].to_numpy().tolist()
        )
    if settings:
        from geoloc.places.geocoder import Geocoder

        Geocoder(**settings)  # Refuses an unknown place before anything is stored.
    return settings


def _ledger(study: Study, inputs: list[Loading]) -> pd.DataFrame:
    counts = ("lines", *COUNTS)
    rows = [
        (
            each.source.name,
            each.reading.option or "dump",
            each.skipped,
            *(getattr(each.tally, name) for name in counts),
            each.failure or " ".join(each.problems) or None,
            each.input,
        )
        for each in inputs
    ]
    frame = pd.DataFrame(rows, columns=["path", "option", "skipped", *counts, "problem", "input"])
    details = sum((each.tally.details for each in inputs), Counter[str]())
    frame.attrs = {
        "details": dict(details.most_common()),
        "tables": [
            {"name": name, **summary._asdict()} for each in inputs for name, summary in each.tables.items()
        ],
        "totals": study.settings.totals,
        "home_source": study.settings.home_source,
        "opted_out": opted_out(study),
    }
    return frame
