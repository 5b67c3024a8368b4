"""Where the located users are."""

import pandas as pd

from geoloc.reporting.areas import count_by_area
from geoloc.reporting.located import Located
from geoloc.reporting.maps import Frame, town_map
from geoloc.reporting.page import Block, Chart, Columns, Section, Table, count, percent
from geoloc.schemas.scores import MIN_USERS_SHOWN

_ROWS = 12


def geography(located: Located) -> tuple[Section | None, Frame | None]:
    """The section, and the frame of its map. All its counts are those that `export` would publish."""
    total = int((located.town >= 0).sum())
    if total < MIN_USERS_SHOWN:
        return None, None
    areas = {by: count_by_area(located, by).query("not pooled") for by in ("city", "region", "country")}
    towns = areas["city"]
    blocks: list[Block] = []
    frame = None
    if len(towns):
        lat, lon, users = (towns[name].to_numpy(float) for name in ("lat", "lon", "users"))
        frame = Frame.around(lat, lon, users)
        inside = towns[frame.holds(lat, lon)]
        beyond = (
            f" {len(towns) - len(inside):,} more lie beyond the frame." if len(inside) < len(towns) else ""
        )
        caption = (
            "Located users by town. The circles hold "
            f"{percent(inside['users'].sum() / total)} of them; towns "
            f"with too few users to show are left out.{beyond} Grey dots are the gazetteer's towns."
        )
        blocks.append(Chart("map", caption, town_map(frame, inside)))
        place = towns["region_name"] if towns["country"].nunique() == 1 else towns["country"]
        named = towns.assign(name=towns["name"] + (", " + place).fillna(""))
        blocks.append(_largest("towns", "Town", named, total))
    if len(areas["country"]) > 1:
        blocks.append(_largest("countries", "Country", areas["country"], total))
    elif len(areas["region"]):
        blocks.append(_largest("regions", "Region", areas["region"], total))
    return (Section("geography", "Where they are", blocks) if blocks else None), frame


def _largest(name: str, heading: str, areas: pd.DataFrame, total: int) -> Table:
    top = areas[["name", "users"]].head(_ROWS).astype({"users": int})
    if rest := total - top["users"].sum():
        top = pd.concat([top, pd.DataFrame({"name": ["Elsewhere"], "users": [rest]})], ignore_index=True)
    columns: Columns = {"name": heading, "users": ("Users", count), "share": ("Share", percent)}
    frame = top.assign(share=top["users"] / total)
    return Table(name, f"The {name} with the most located users.", frame, columns, half=True)
