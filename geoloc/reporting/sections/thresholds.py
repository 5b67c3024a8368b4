"""How much the counts change with the confidence that is asked of a user."""

import numpy as np
import pandas as pd

from geoloc.reporting.page import Block, Columns, Section, Table, count, percent
from geoloc.reporting.sections.sample import PLURALS, Sample, share_to_move

THRESHOLDS = (0.0, 0.5, 0.7, 0.9)
_ROWS = 8


def thresholds(sample: Sample) -> Section | None:
    level, title = sample.level, "How much the threshold matters"
    by_chances = sample.table(level, None)
    if not (by_chances["area"] >= 0).any():
        return None
    places = sample.counts.residence.places
    if (places.confidence[level][places.area[level] >= 0] == 1).all():
        return Section("threshold", title, ["Every place is a known home, so no threshold changes a count."])
    ways = {"By chances": by_chances}
    for threshold in THRESHOLDS:
        ways[f"At least {threshold:g}" if threshold else "Best guess"] = sample.table(level, threshold)
    shares = pd.DataFrame({way: _shares(table) for way, table in ways.items()}, _shares(by_chances).index)
    blocks: list[Block] = [
        f"By default each user is shared among {PLURALS[level]} by their chances. A threshold counts users "
        f"whole instead, in their likeliest {level}, and leaves out those who are less sure than that. A "
        "finding that holds in every column does not rest on this choice.",
        _summary(ways, shares, level),
        _largest(by_chances, shares, level),
    ]
    return Section("threshold", title, blocks)


def _shares(table: pd.DataFrame) -> pd.Series:
    return table[table["area"] >= 0].set_index("area")["users"] / table["users"].sum()


def _summary(ways: dict[str, pd.DataFrame], shares: pd.DataFrame, level: str) -> Table:
    users = pd.Series({way: table["users"].sum() or np.nan for way, table in ways.items()})
    gaps = shares.sub(shares.iloc[:, 0], axis="index")
    frame = pd.DataFrame(
        {
            "users": users,
            "kept": np.minimum(users / users.iloc[0], 1),
            "areas": {way: np.count_nonzero(table["area"] >= 0) for way, table in ways.items()},
            "moved": gaps.apply(share_to_move).where(users.notna()),
        }
    )
    columns: Columns = {
        "counting": "Counting",
        "users": ("Users counted", count),
        "kept": ("Share kept", percent),
        "areas": (f"{PLURALS[level].capitalize()} shown", count),
        "moved": ("Difference from the default", percent),
    }
    caption = (
        f"Five ways to count users by {level}. The difference is the share of users who would have to move "
        f"to another {level} to give the default's shares."
    )
    return Table("thresholds", caption, frame.reset_index(names="counting"), columns)


def _largest(by_chances: pd.DataFrame, shares: pd.DataFrame, level: str) -> Table:
    top = by_chances[by_chances["area"] >= 0].head(_ROWS)
    frame = shares.loc[top["area"]].set_axis(top["name"]).reset_index(names="name")
    columns: Columns = {"name": level.capitalize(), **{way: (way, percent) for way in shares}}
    caption = f"The share of the counted users in each of the largest {PLURALS[level]}."
    return Table("shares-by-threshold", caption, frame, columns)
