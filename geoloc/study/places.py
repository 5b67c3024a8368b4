"""Storing what `predict` said of each user, and the answers behind the `user_places` view."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from geoloc.arrays import Ints
from geoloc.schemas.user_places import CONFIDENCE_DIGITS, LEVELS, SHOWN_CONFIDENCE
from geoloc.study.columns import AMONG, array_chunks, as_list, read_array
from geoloc.study.file import Study

if TYPE_CHECKING:
    import pandas as pd

Arrays = dict[str, np.ndarray]

_OF_USERS = {
    "user": "<i8",
    "town": "<i4",
    "confidence": "<f4",
    "no_single_place": "?",
    "unsure": "?",
    "zones": "<i4",
}
_OF_ZONES = {"zone_town": "<i4", "reach": "u1", "chance": "<f4"}
_TYPES = _OF_USERS | _OF_ZONES
_CONFIDENCE_STEPS = 10**CONFIDENCE_DIGITS
_NUMBERS = {"geonames_id": "Int64", "lat": float, "lon": float} | {f"{at}_confidence": float for at in LEVELS}
_NAMES_A_PLACE = "coalesce(town, county, metro, admin1, country) NOT NULL"
USERS_AT_ONCE = 200_000


def clear_answers(study: Study) -> None:
    for table in ("place_rows", "place_names"):
        study.connection.execute(f"DELETE FROM {table}")


def clear_chances(study: Study, only: Ints | None = None) -> None:
    """Forget what `predict` said of every user, or of `only` these keys."""
    if only is None:
        study.connection.execute("DELETE FROM chance_arrays")
        return
    for part in _parts(study):
        arrays = _part(study, part)
        kept = ~np.isin(arrays["user"], only)
        if not kept.all():
            study.connection.execute("DELETE FROM chance_arrays WHERE part = ?", (part,))
            zones = np.repeat(kept, arrays["zones"])
            save_chances(study, {name: arrays[name][kept if name in _OF_USERS else zones] for name in arrays})


def save_chances(study: Study, arrays: Arrays) -> None:
    if len(arrays["user"]):
        part = max(_parts(study), default=0) + 1
        rows = [(part, name, np.asarray(arrays[name], dtype).tobytes()) for name, dtype in _TYPES.items()]
        study.connection.executemany("INSERT INTO chance_arrays VALUES (?, ?, ?)", rows)


def read_chances(study: Study) -> Iterator[Arrays]:
    """Many users at a time, because users share the work on a zone."""
    parts, numbers = [], _parts(study)
    for number in numbers:
        parts.append(_part(study, number))
        if number == numbers[-1] or sum(len(part["user"]) for part in parts) >= USERS_AT_ONCE:
            joined, parts = {name: np.concatenate([part[name] for part in parts]) for name in _TYPES}, []
            yield joined


def has_chances(study: Study) -> bool:
    return bool(_parts(study))


def _parts(study: Study) -> list[int]:
    return [
        part for (part,) in study.connection.execute("SELECT DISTINCT part FROM chance_arrays ORDER BY 1")
    ]


def _part(study: Study, part: int) -> Arrays:
    rows = study.connection.execute("SELECT name, data FROM chance_arrays WHERE part = ?", (part,))
    return {name: np.frombuffer(data, _TYPES[name]) for name, data in rows}


def save_answers(study: Study, keys: Ints, source: Ints, place: Ints, confidence: Arrays) -> None:
    steps = {
        level: np.nan_to_num(np.rint(values * _CONFIDENCE_STEPS), nan=-1).astype(np.int16)
        for level, values in confidence.items()
    }
    study.insert("place_rows", {"user": keys, "source": source, "place": place, **steps})


def save_place_names(study: Study, columns: Mapping[str, Any]) -> None:
    study.insert("place_names", columns)


def read_answers(study: Study) -> Iterator[tuple[Ints, Ints, Ints, Arrays]]:
    """What `save_answers` was given, some users at a time."""
    cursor = study.connection.execute(f"SELECT user, source, place, {', '.join(LEVELS)} FROM place_rows")
    for rows in array_chunks(cursor, "i8,u1,i4" + ",i2" * len(LEVELS)):
        confidence = {at: np.where(rows[at] < 0, np.nan, rows[at] / _CONFIDENCE_STEPS) for at in LEVELS}
        yield rows["user"], rows["source"], rows["place"], confidence


def read_place_keys(study: Study) -> np.ndarray:
    """What identifies each place's area at each level, in the order of the places."""
    query = """
        SELECT ifnull(geonames_id, 0) AS town, county_key AS county, metro, region_key AS region, country
        FROM place_names ORDER BY place
    """
    return read_array(study.connection.execute(query), "i8,O,O,O,O")


def user_place_table(study: Study, keys: Ints) -> "pd.DataFrame":
    """A row for each key, with the columns of `user_places` but `user_id`, empty for no place."""
    return place_finder(study)(keys)


def place_finder(study: Study) -> Callable[[Ints], "pd.DataFrame"]:
    """`user_place_table`, for many calls."""
    import pandas as pd

    cursor = study.connection.execute(f"SELECT user, source, place, {', '.join(LEVELS)} FROM place_rows")
    rows = read_array(cursor, "i8,u1,i8" + ",i2" * len(LEVELS))
    # The view is slow, so it is asked for one of each group of users who differ only in their confidences.
    groups = rows["place"] << 8 | rows["source"]
    for level in LEVELS:
        groups = groups << 1 | (rows[level] >= 0) & (rows[level] < SHOWN_CONFIDENCE * _CONFIDENCE_STEPS)
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    query = f"SELECT * FROM shown_places WHERE user {AMONG} AND {_NAMES_A_PLACE}"
    cursor = study.connection.execute(query, [as_list(rows["user"][first])])
    shown = pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description]).set_index(
        "user"
    )
    shown = shown.astype({name: _NUMBERS.get(name, "str") for name in shown})
    users, shown_as = (
        pd.Index(rows["user"]),
        np.append(shown.index.get_indexer(rows["user"][first])[group], -1),
    )
    shown = shown.reset_index(drop=True)

    def places_of(keys: Ints) -> pd.DataFrame:
        at = users.get_indexer(keys)
        table, is_placed = shown.reindex(shown_as[at]).reset_index(drop=True), shown_as[at] >= 0
        for level in LEVELS:
            steps = rows[level][at[is_placed]]
            table.loc[is_placed, f"{level}_confidence"] = np.where(
                steps < 0, np.nan, steps / _CONFIDENCE_STEPS
            )
        return table

    return places_of
