"""Where the users are: maps, per head and by town, and the largest areas."""

import numpy as np
import pandas as pd

from geoloc.places.boundaries import boundaries
from geoloc.reporting.figures.charts import FULL_INCHES
from geoloc.reporting.figures.maps import draw_map
from geoloc.reporting.page import Block, Chart, Columns, Section, Table, as_written, count, percent
from geoloc.reporting.sections.sample import PLURALS, Sample

_ROWS = 12


def geography(sample: Sample) -> Section | None:
    levels = [level for level in (sample.level, "town") if len(sample.areas(level))]
    if not levels:
        return None
    blocks: list[Block] = [
        "Each count is the sum of the users' chances of living in the area, so it takes in those who are too "
        "unsure to be placed there one by one."
        if sample.min_confidence is None
        else f"Each user is counted whole, where their confidence is at least {sample.min_confidence:g}. "
        "Methods are surest about large towns, so those tend to be over-represented.",
        "As in “geoloc export”, every account with a place counts here, whether or not it wrote a post.",
    ]
    blocks += _map_per_head(sample)
    if "town" in levels:
        blocks.append(_map_of_towns(sample))
    blocks += [_largest(sample, level) for level in levels]
    return Section("geography", "Where they are", blocks)


def _map_per_head(sample: Sample) -> list[Block]:
    rows = sample.areas(sample.level)
    area = rows["area"].to_numpy()
    people = sample.people[area]
    if not people.any():
        return []
    rows = rows.assign(users_per_100k=1e5 * rows["users"] / np.where(people > 0, people, np.nan))
    areas = boundaries(sample.level)
    kept = (sample.country < 0) | (areas.country[area] == sample.country)
    words = ("users_per_100k", None, "Users per 100,000 people")
    drawn = draw_map(rows[kept], *words, areas=areas, area=area[kept], inches=FULL_INCHES)
    caption = f"Users per head, by {sample.level}."
    if not sample.has_census:
        caption += (
            " The people are those of each region's towns in GeoNames, which leaves out the countryside."
        )
    return [Chart("map-per-head", caption, drawn.figure)]


def _map_of_towns(sample: Sample) -> Chart:
    towns = sample.areas("town")
    drawn = draw_map(
        towns, "users", None, "Users", areas=None, area=towns["area"].to_numpy(), inches=FULL_INCHES
    )
    share = towns["users"][drawn.view.shows].sum() / sample.total("town")
    caption = (
        f"Users by town. The circles hold {percent(share)} of them: towns with too few to show are left out."
    )
    return Chart("map", caption, drawn.figure)


def _largest(sample: Sample, level: str) -> Table:
    top, total = sample.areas(level).head(_ROWS), sample.total(level)
    if level == "town":
        within = ", " + top["country" if sample.country < 0 else "region_name"]
        top = top.assign(name=top["name"] + within.fillna(""))
    codes = {"iso_code": "ISO code"} if level == "region" else {}
    top = top.reindex(columns=[*codes, "name", "users", "users_low", "users_high"]).reset_index(drop=True)
    top["interval"] = top["users_low"].map(count) + " to " + top["users_high"].map(count)
    if rest := total - top["users"].sum():
        top = pd.concat([top, pd.DataFrame({"name": ["Elsewhere"], "users": [rest]})], ignore_index=True)
    columns: Columns = {
        **codes,
        "name": level.capitalize(),
        "users": ("Users", count),
        "interval": ("95% interval", as_written),
        "share": ("Share", percent),
    }
    caption = f"The {PLURALS[level]} with the most users."
    return Table(PLURALS[level], caption, top.assign(share=top["users"] / total), columns, half=True)
