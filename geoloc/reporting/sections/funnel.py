"""Who is located and by what source, and what was dropped on the way."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from geoloc.arrays import Bools, Ints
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
_LOCATING = [level for level in LEVELS if level != "country"]
_MOST_REASONS = 8
_INDENT = "\u2003\u2003"


def funnel(study: Study, keys: Ints, counts: AreaCounts, predicted: bool) -> Section:
    places, wrote = counts.residence.places, np.isin(keys, provenance.authors(study))
    located = np.isin(counts.residence.standing, (Standing.KNOWN, Standing.ESTIMATED))
    located &= np.any([places.shown(level) >= 0 for level in _LOCATING], axis=0)
    # In a study of homes and ties alone, nobody is an author.
    who, chosen = ("authors", wrote) if wrote.any() else ("users", ~wrote)
    users = _users(counts, chosen, located, predicted)
    shown = users.set_index("step")["users"]
    headlines = [(shown["Seen"], who), (shown["Located"], "located to a region or more finely")]
    headlines += [(count(posts), "posts")] if (posts := study.settings.totals.get("posts")) else []
    columns: Columns = {"step": "Step", "users": (who.capitalize(), as_written), "share": ("Share", percent)}
    caption = "A step that too few accounts took is left out."
    if users["others"].notna().any():
        columns = {**columns, "others": ("Others", count)}
        caption += " The others wrote no post here: they were only mentioned, followed or listed."
    blocks: list[Block] = [
        "A user is located if one town, county, metro area or region is more likely than not to be their "
        "home. A country alone is not enough.",
        *_sources(counts, located & chosen, who),
        Table("users", caption, users, columns, half=True),
        Table(
            "lines",
            "Every line of the input. A page or a whole document is one line.",
            _lines(study),
            {"step": "Step", "lines": ("Lines", count), "share": ("Share", percent)},
            half=True,
        ),
        *_opted_out(opted_out(study)),
    ]
    return Section("funnel", "Who is located, and by what source", blocks, headlines)


def _sources(counts: AreaCounts, located: Bools, who: str) -> list[Block]:
    places, disclosure = counts.residence.places, counts.disclosure
    source = np.where(located, places.source.astype(np.int8), -1)
    table = pd.DataFrame({"users": disclosure.about("sources").count(source, len(PlaceSource))})
    table["share"] = table["users"] / table["users"].sum()
    for level in _LOCATING:
        named = disclosure.about(level).count(
            np.where(places.shown(level) >= 0, source, -1), len(PlaceSource)
        )
        table[level] = np.minimum(named / table["users"], 1)
    table.insert(0, "source", [SOURCE_NAMES.get(each, "").capitalize() for each in PlaceSource])
    columns: Columns = {
        "source": "Located by",
        "users": (who.capitalize(), count),
        "share": ("Share", percent),
        **{level: (f"With a {level}", whole_percent) for level in _LOCATING},
    }
    caption = f"Located {who} by source, and how finely each places them. A dash stands for too few."
    table = table.dropna(subset="users").reset_index(drop=True)
    return [Table("sources", caption, table, filled(columns, table))] if len(table) else []


def _users(counts: AreaCounts, chosen: Bools, located: Bools, predicted: bool) -> pd.DataFrame:
    """The steps from seen to located, for the `chosen` users and for the others."""
    standing = counts.residence.standing
    no_clue = "no clue to their place" if predicted else "no home or profile, and not estimated"
    steps = {
        "Seen": np.ones(len(located), bool),
        "− protected": standing == Standing.PROTECTED,
        "− no single place, such as movers": standing == Standing.NO_SINGLE_PLACE,
        "− profile never seen": standing == Standing.UNSEEN,
        f"− {no_clue}": standing == Standing.UNPLACED,
        "− no place more likely than not": standing == Standing.UNSURE,
        "− only a country": np.isin(standing, (Standing.KNOWN, Standing.ESTIMATED)) & ~located,
        "Located": located,
    }
    disclosure = counts.disclosure.about(fingerprint(standing, located, chosen))
    table = pd.DataFrame(
        {
            column: {step: disclosure.about(column, step).users(took & some) for step, took in steps.items()}
            for column, some in {"users": chosen, "others": ~chosen}.items()
        }
    )
    table.loc["Seen"] = table.max()
    table = table[table.notna().any(axis="columns") | table.index.isin(["Seen", "Located"])]
    users = table["users"].map(count).mask(table["users"].isna(), "too few to show")
    return table.assign(users=users, share=table["users"] / table["users"]["Seen"]).reset_index(names="step")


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
