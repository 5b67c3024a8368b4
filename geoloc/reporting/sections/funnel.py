"""Who is located and by what source, and what was dropped on the way."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from geoloc.reporting.areas.counts import AreaCounts
from geoloc.reporting.areas.disclosure import fingerprint
from geoloc.reporting.areas.located import Standing
from geoloc.reporting.page import (
    Block,
    Columns,
    Section,
    Table,
    as_written,
    count,
    filled,
    percent,
    whole_percent,
)
from geoloc.schemas.scores import MIN_USERS_SHOWN
from geoloc.schemas.user_places import LEVELS, PlaceSource
from geoloc.study import provenance
from geoloc.study.erasure import opted_out
from geoloc.study.file import Study

FEW = f"fewer than {MIN_USERS_SHOWN}"
SOURCE_NAMES = {
    PlaceSource.GEOTAGS: "their own geotags",
    PlaceSource.IMPORTED: "an imported home",
    PlaceSource.PROFILE: "their profile",
    PlaceSource.ESTIMATE: "an estimate",
}
_MOST_REASONS = 8
_INDENT = "\u2003\u2003"


def funnel(study: Study, counts: AreaCounts, predicted: bool) -> Section:
    located = np.isin(counts.standing, (Standing.KNOWN, Standing.ESTIMATED))
    users = _users(counts, located, predicted)
    blocks: list[Block] = [
        "A user is located if one town, county, metro area, region or country is more likely than not to be "
        "their home. An estimate that agrees with the user's own geotags or profile is put down to those.",
        *_sources(counts, located),
        Table(
            "users",
            "Every account that wrote a post, has a profile or is somebody's contact. A step that too few "
            "accounts took is left out.",
            users,
            {"step": "Step", "users": ("Users", as_written), "share": ("Share", percent)},
            half=True,
        ),
        Table(
            "lines",
            "Every line of the input. A page or a whole document is one line.",
            _lines(study),
            {"step": "Step", "lines": ("Lines", count), "share": ("Share", percent)},
            half=True,
        ),
        *_opted_out(opted_out(study)),
    ]
    shown, totals = users.set_index("step")["users"], study.settings.totals
    headlines = [(shown["Seen"], "users"), (shown["Located"], "located")]
    headlines += [(count(totals["posts"]), "posts")] if totals.get("posts") else []
    return Section("funnel", "Who is located, and by what source", blocks, headlines)


def _sources(counts: AreaCounts, located: np.ndarray) -> list[Block]:
    places, disclosure = counts.places, counts.disclosure
    source = np.where(located, places.source.astype(np.int8), -1)
    table = pd.DataFrame({"users": disclosure.about("sources").count(source, len(PlaceSource))})
    table["share"] = table["users"] / table["users"].sum()
    for level in LEVELS:
        named = disclosure.about(level).count(
            np.where(places.shown(level) >= 0, source, -1), len(PlaceSource)
        )
        table[level] = np.minimum(named / table["users"], 1)
    table.insert(0, "source", [SOURCE_NAMES.get(each, "").capitalize() for each in PlaceSource])
    columns: Columns = {
        "source": "Located by",
        "users": ("Users", count),
        "share": ("Share", percent),
        **{level: (f"With a {level}", whole_percent) for level in LEVELS},
    }
    caption = (
        "Located users by source, and how finely each source places them. A dash stands for too few users."
    )
    table = table.dropna(subset="users").reset_index(drop=True)
    return [Table("sources", caption, table, filled(columns, table))] if len(table) else []


def _users(counts: AreaCounts, located: np.ndarray, predicted: bool) -> pd.DataFrame:
    dropped = {
        Standing.PROTECTED: "protected",
        Standing.NO_SINGLE_PLACE: "no single place, such as movers",
        Standing.UNSEEN: "profile never seen",
        Standing.UNPLACED: "no clue to their place" if predicted else "no home or profile, and not estimated",
        Standing.UNSURE: "no place more likely than not",
    }
    disclosure = counts.disclosure.about(fingerprint(counts.standing))
    by_standing = disclosure.count(counts.standing, len(Standing))
    placed = disclosure.about("located").users(located)
    seen = np.fmax(disclosure.users(np.ones(len(located), bool)), placed)
    steps = [
        ("Seen", seen),
        *(
            (f"− {name}", by_standing[standing])
            for standing, name in dropped.items()
            if by_standing[standing] > 0
        ),
        ("Located", placed),
    ]
    table = pd.DataFrame(steps, columns=["step", "users"])
    table["share"] = np.minimum(table["users"] / seen, 1)
    return table.assign(users=table["users"].map(count).mask(table["users"].isna(), "too few to show"))


def _lines(study: Study) -> pd.DataFrame:
    ledger = provenance.line_counts(study)
    reasons = provenance.rejections_by_reason(study).most_common(_MOST_REASONS)
    details = provenance.record_details(study).most_common(_MOST_REASONS)
    steps = [
        ("Read", ledger["lines"]),
        ("− blank lines, headers and comments", ledger["blank"]),
        ("− notices, such as deletions", ledger["notices"]),
        ("− rejected", ledger["rejected"]),
        ("Loaded", ledger["loaded"]),
    ]
    notes = [
        ("within them: bad records", ledger["bad_records"]),
        *((f"within them: {what}", number) for what, number in details),
        # The ledger's reasons do not tell a line from a record inside one, so they are no share of the lines.
        *((f"lines or records rejected: {reason}", number) for reason, number in reasons),
    ]
    rows = [
        (step, lines, lines / max(ledger["lines"], 1)) for step, lines in steps if lines or step == "Loaded"
    ]
    rows += [(_INDENT + what, number, np.nan) for what, number in notes if number]
    return pd.DataFrame(rows, columns=["step", "lines", "share"])


def _opted_out(reasons: Mapping[str, int]) -> list[Block]:
    """These accounts are erased, so their counts are in no other figure and need no noise."""
    rows = [
        (why, count(accounts) if accounts >= MIN_USERS_SHOWN else FEW) for why, accounts in reasons.items()
    ]
    caption = "Accounts that opted out of outside use. They were erased, and are in no other table."
    frame = pd.DataFrame(rows, columns=["reason", "accounts"])
    columns: Columns = {"reason": "Reason", "accounts": ("Accounts", as_written)}
    return [Table("opted-out", caption, frame, columns)] if rows else []
