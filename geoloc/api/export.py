"""`export`: counts and rates by area, to publish or to join with other data."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from geoloc.api.area_options import File, files_among, level_of, require_estimates, with_own_code
from geoloc.api.method_options import UserList, listed_users
from geoloc.api.opening import open_study
from geoloc.arrays import Ints
from geoloc.errors import NotEnoughDataError, UsageError
from geoloc.etl.filters import make_filters
from geoloc.progress import progress
from geoloc.reporting.areas.activity import at_home, where_named, where_sent
from geoloc.reporting.areas.counts import AreaCounts, areas_named
from geoloc.reporting.areas.disclosure import fingerprint
from geoloc.reporting.areas.labels import Labels, read_labels
from geoloc.reporting.areas.output import Output
from geoloc.reporting.areas.population import with_own_population
from geoloc.reporting.areas.question import Question, Where, conditions_of
from geoloc.reporting.areas.selection import PERIODS, Selection
from geoloc.reporting.areas.summary import tell_who_counts
from geoloc.reporting.areas.within import Within
from geoloc.schemas.scores import MIN_USERS_SHOWN, check_min_confidence
from geoloc.study.file import Study
from geoloc.study.inputs import refuse_to_overwrite

log = logging.getLogger(__name__)

Names = str | Sequence[str]
_PLACES = {"post": where_sent, "mention": where_named}
"""What counts posts in areas of their own, in place of their authors' homes."""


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
    within: Names = (),
    home_within: Names = (),
    home_outside: Names = (),
    users: UserList | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    per: str | None = None,
    time_zone: str | None = None,
    place_of: str = "home",
    terms: Names = (),
    each_term: bool = False,
    labels: File | pd.DataFrame | None = None,
    where: Where = (),
    only_matches: bool = False,
    mean: str | None = None,
    group: str | None = None,
    population: File | pd.DataFrame | None = None,
    encoding: str | None = None,
    min_confidence: float | None = None,
    min_users: int = MIN_USERS_SHOWN,
) -> pd.DataFrame:
    """Count users, and their posts, in the area where they live.

    Each user counts in each area by their chance of living there. Every figure carries a little noise, so
    that comparing two tables reveals nobody.

    Args:
        db: The study file.
        by: `town` (the default, also `city`), `county`, `metro`, `region` (also `state`) or `country`.
        out: Also write a table (.csv, .tsv, .jsonl, .parquet), a .geojson file or a map (.svg, .pdf, .png).
        show: The column that a figure shows.
        plot: `map`, `intervals` or `series`. The default is a map, or with `per` a series.
        title: The heading of a figure, in place of the one that says what is shown.
        areas, area_id: Count by the polygons of a file, which this property tells apart.
        within: Count only inside these countries, regions, metro areas or counties, by name or code.
        home_within, home_outside: Count users as far as they live inside, or outside, such areas.
        users: Count only these ids, or those in this file.
        since, until: Count only posts from `since` on and before `until`, and their authors.
        per: `hour`, `day`, `week` or `month`. `users` are then those who posted in the period.
        time_zone: That of the periods and dates, such as America/Chicago. The default is UTC.
        place_of: `home`; or count posts and their authors where they were sent from (`post`), or in the
            places that they name (`mention`).
        terms: Count posts with any of these whole words or phrases, and their authors, and add totals and
            shares. A final * stands for any ending.
        each_term: Give each term rows of its own.
        labels, where: The same for the rows of a table that meet conditions such as "topic=flu" or
            `{"topic": "flu"}`. The table is joined by post id, or else by user id.
        only_matches: The labels list the matches, so whatever has no label does not match.
        mean: A column of numbers in `labels`. Each area gets the mean over its users.
        group: A column of `labels`. Each area gets a row for each value, with its share or its `mean`.
        population: A table of areas' codes and their `population`, in place of geoloc's own figures.
        encoding: That of `labels` and `population`, if it is not UTF-8.
        min_confidence: Count whole users instead: those whose area has at least this confidence in
            `user_places`. An estimate that states none counts only at 0.
        min_users: Smaller cells are pooled. At least 10.

    Returns:
        A row for each area, period and group. Those marked `pooled` hold the areas too small to show.
    """
    _check(per, place_of, min_confidence, min_users)
    question = Question(_listed(terms), each_term, conditions_of(where), only_matches, mean, group, place_of)
    if (labels is None) == bool(question.columns):
        raise UsageError(
            "--labels and --where, --mean or --group go together, as in --labels coded.csv --where topic=flu."
        )
    zone = _zone(time_zone)
    window = make_filters(since, until, (), False, True, zone)
    output = Output(Path("-" if out is None else out), show, per, plot, title)
    with open_study(db) as study, progress("Counting"):
        output.check(files_among(db, areas, users, labels, population))
        refuse_to_overwrite(study, out)
        corpus = study.corpus()
        level = level_of(by, areas, area_id, corpus)
        within, home_within, home_outside = map(_listed, (within, home_within, home_outside))
        homes = Within.named(within if place_of == "home" else (), home_within, outside=home_outside)
        inside = homes if place_of == "home" else Within.named(within)
        if needs_homes := place_of == "home" or homes:
            require_estimates(study)
        if question.terms and not corpus.posts.any():
            raise NotEnoughDataError("The study holds no post text to look for a term in.")
        chosen = None if labels is None else _labels(study, corpus.keys, labels, question, encoding)
        selection = Selection(question, chosen, per, window.since, window.until, zone)
        wanted = None if users is None else listed_users(study, corpus, users)[0]
        if place_of == "home":
            activity = at_home(study, corpus.keys, selection)
        else:
            activity = _PLACES[place_of](study, corpus.keys, selection, areas_named(level), inside)

        listed = [] if wanted is None else [fingerprint(corpus.keys[wanted])]
        request = (within, home_within, home_outside, listed)
        if not activity.is_plain:
            wanted = (np.bincount(activity.user, minlength=len(corpus)) > 0) & (wanted is None or wanted)
        counts = AreaCounts(study, corpus, wanted, min_users)
        published = counts.table(level, min_confidence, activity, inside, homes, request)
        tell_who_counts(counts.residence if needs_homes else None, published, min_confidence)
        if simulated := study.settings.simulated:
            log.info("The data is simulated.")

    if population is not None:
        published = with_own_population(published, population, encoding, inside)
    published = replace(published, table=with_own_code(published.table, area_id))
    if out is not None:
        output.write(published, inside, question, simulated)
    return published.table


def _listed(texts: Names) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _check(per: str | None, place_of: str, min_confidence: float | None, min_users: int) -> None:
    if per is not None and per not in PERIODS:
        raise UsageError(f"Counts are per {', '.join(PERIODS)}; not per {per!r}.")
    if min_users < MIN_USERS_SHOWN:
        raise UsageError(f"A published cell stands for at least {MIN_USERS_SHOWN} users, not {min_users}.")
    if min_confidence is not None:
        check_min_confidence(min_confidence)
        if place_of != "home":
            raise UsageError(f"--min-confidence is about homes, unlike --place-of {place_of}.")


def _zone(name: str | None) -> tzinfo:
    if name is None or name.upper() == "UTC":
        return UTC
    zones = {zone.casefold(): zone for zone in available_timezones()}
    if (zone := zones.get(name.casefold().replace(" ", "_"))) is None:
        raise UsageError(f"{name!r} is no time zone. Give a name such as America/Chicago or Europe/Paris.")
    return ZoneInfo(zone)


def _labels(
    study: Study, users: Ints, table: File | pd.DataFrame, question: Question, encoding: str | None
) -> Labels:
    """Rows get the ids that `etl` would give them, under the `--field` options that it was given."""
    from geoloc.etl.rows import rows_with_ids

    table = table if isinstance(table, pd.DataFrame) else Path(table)
    source = str(table) if isinstance(table, Path) else "the table of labels"
    return read_labels(study, users, question, rows_with_ids(study, table, encoding), source)
