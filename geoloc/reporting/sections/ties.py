"""The seven factors, as figures and tables."""

import pandas as pd

from geoloc.features.contacts import MOST_CONTACTS
from geoloc.features.evidence import Evidence
from geoloc.reporting.areas.disclosure import Disclosure, fingerprint
from geoloc.reporting.factors import distances_by, groups, sample_ties, with_factors
from geoloc.reporting.figures.charts import distance_curves
from geoloc.reporting.page import (
    Block,
    Chart,
    Columns,
    Heading,
    Section,
    Table,
    about,
    as_written,
    count,
    miles,
    percent,
)
from geoloc.schemas.pooling import OTHER

_FACTORS = {
    "Type of contact": ["contact_type"],
    "Followers and friends": ["followers", "following"],
    "Mentions": ["mentions"],
    "Protected accounts": ["protected"],
    "Triangles": ["shared_contacts"],
    "Local contact ratio": ["local_contact_ratio"],
    "Median location error": ["location_error"],
}
_DESCRIPTIONS = {
    "contact_type": (
        "Contact",
        "type of contact. A friend is someone the user follows; “just mentioned” "
        "is a tie made of posts alone",
    ),
    "followers": ("Followers", "the contact's number of followers"),
    "following": ("Friends", "the number of accounts that the contact follows"),
    "shared_contacts": ("Shared contacts", "the number of contacts that the user and the contact share"),
    "local_contact_ratio": (
        "Ratio",
        "the share of the contact's other contacts who live within 25 miles of them",
    ),
    "location_error": ("Error", "the median location error of the place in the contact's profile"),
}
_CROSSED = {"mentions": "who mentions whom", "protected": "whether the contact is protected"}


def tie_factors(evidence: Evidence, disclosure: Disclosure) -> Section | None:
    if not len(evidence.training):
        return None
    ties, is_sample = sample_ties(evidence)
    if ties.empty:
        return None
    disclosure = disclosure.about("ties", fingerprint(ties["miles"].to_numpy().round(1)))
    factors = with_factors(ties, disclosure)
    if not groups(factors, "contact_type", disclosure):
        return None
    users = (
        "a random sample of " * is_sample + f"about {about(disclosure.users(ties['user'].unique()))} users"
    )
    capped = ties["user"].value_counts().iloc[0] >= MOST_CONTACTS
    introduction = (
        "McGee, Caverlee and Cheng (2013) found seven things that tell a nearby contact from a distant one. "
        f"Here they are measured on the ties from {users} with a known home to their located contacts"
        f"{f' (at most {MOST_CONTACTS} each)' if capped else ''}. A contact within 25 miles is local."
    )
    if pd.isna(evidence.corpus.followers[ties["contact"]]).any():
        introduction += (
            " Where no profile states a contact's followers and friends, they are counted in the graph."
        )
    blocks: list[Block] = [introduction]
    # Where every tie is mutual, the figure for friends would repeat the one for followers.
    repeats = {"following"} if ties["following"].equals(ties["followers"]) else set()
    absent = []
    for number, (heading, names) in enumerate(_FACTORS.items(), 1):
        shown = [
            block
            for name in names
            if name not in repeats
            for block in (_crossed if name in _CROSSED else _single)(name, factors, disclosure)
        ]
        if shown:
            blocks += [Heading(f"{number}. {heading}"), *shown]
        else:
            absent.append(f"{heading.lower()} ({number})")
    if absent:
        blocks.append(f"This study's ties do not vary enough to show: {', '.join(absent)}.")
    return Section("factors", "Which contacts live nearby", blocks)


def _pool_note(table: pd.DataFrame) -> str:
    pooled = table.filter(["group", "contact_type"]).eq(OTHER).any(axis=None)
    note = f" “{OTHER.capitalize()}” pools the groups not shown, some of which have too few users."
    return note if pooled else ""


def _single(name: str, ties: pd.DataFrame, disclosure: Disclosure) -> list[Block]:
    table = distances_by(ties, name, disclosure.about(name))
    if len(table) < 2 and name != "contact_type":
        return []
    heading, description = _DESCRIPTIONS[name]
    curves = dict(zip(table["group"], table.pop("curve"), strict=True))
    figure = distance_curves(
        curves, "Miles to the contact", "Ties within that distance", name != "contact_type"
    )
    columns: Columns = {
        "group": heading,
        "ties": ("Ties", count),
        "local": ("Local", percent),
        "median_miles": ("Median miles", miles),
    }
    slug = name.replace("_", "-")
    return [
        Chart(slug, f"Distance by {description.split('. ')[0]}.", figure, half=True),
        Table(slug, f"Ties by {description}.{_pool_note(table)}", table, columns, half=True),
    ]


def _crossed(name: str, ties: pd.DataFrame, disclosure: Disclosure) -> list[Block]:
    """Within each type of contact, as in the paper's Tables 2 and 3."""
    types = groups(ties, "contact_type", disclosure)
    noise = disclosure.about(name)
    parts = [
        distances_by(its, name, noise.about(kind)).assign(contact_type=kind) for kind, its in types.items()
    ]
    table = pd.concat(parts, ignore_index=True).drop(columns="curve")
    present = [group for group in (*ties[name].cat.categories, OTHER) if group in set(table["group"])]
    if len(present) < 2:
        return []
    caption = f"The share of ties that are local, by {_CROSSED[name]}.{_pool_note(table)}"
    cells = table["local"].map(percent) + " of " + table["ties"].map(count)
    grid = cells.set_axis(pd.MultiIndex.from_frame(table[["contact_type", "group"]])).unstack(sort=False)
    columns: Columns = {
        "contact_type": "Contact",
        **{group: (group.capitalize(), as_written) for group in present},
    }
    return [Table(name, caption, grid.reset_index(), columns, data=table)]
