"""`--within`, `--home-within` and `--home-outside`: the areas that a table is confined to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from geoloc.arrays import Bools, Ints
from geoloc.errors import UsageError
from geoloc.places.boundaries import Areas, boundaries

_LARGEST_FIRST = ("country", "region", "metro", "county")
_MOST_CHOICES = 6
_Chosen = tuple[tuple[Areas, int], ...]


@dataclass(frozen=True)
class Within:
    inside: tuple[_Chosen, ...]
    """A place must lie in one area of each of these lists."""
    outside: _Chosen

    @classmethod
    def named(cls, *inside: Sequence[str], outside: Sequence[str] = ()) -> "Within | None":
        """None where no area is named."""
        lists = tuple(tuple(map(_find, names)) for names in inside if names)
        return cls(lists, tuple(map(_find, outside))) if lists or outside else None

    def holds(self, area_of: Callable[[Areas], Ints]) -> Bools:
        """Whether each of some things is inside, given a way to find their areas at any level."""
        tests = [np.any([area_of(areas) == area for areas, area in chosen], axis=0) for chosen in self.inside]
        return np.asarray(np.all(tests + [area_of(areas) != area for areas, area in self.outside], axis=0))

    def cuts(self, areas: Areas) -> Bools:
        """Which of `areas` have a town outside."""
        return np.isin(range(len(areas)), areas.of_town[~self.holds(lambda outer: outer.of_town)])


def _find(text: str) -> tuple[Areas, int]:
    wanted = _plain(text)
    found = [
        (areas, area)
        for areas in map(boundaries, _LARGEST_FIRST)
        for area in range(len(areas))
        if wanted in _spellings(areas, area)
    ] or _geocoded(text)
    if not found:
        raise UsageError(
            f"{text!r} is no country, region, US metro area or US county. Give a name or a code, "
            "such as DE, Texas, US.TX, 'Travis County, TX' or 48453."
        )
    # Panama is the country, and not its province of that name.
    areas, area = found[0]
    others = [(its, at) for its, at in found[1:] if not _lies_in(its, at, areas, area)]
    if others:
        choices = [f"{_full_name(its, at)} ({_code(its, at)})" for its, at in [found[0], *others]]
        more = ", among others" * (len(choices) > _MOST_CHOICES)
        raise UsageError(f"{text!r} could be {' or '.join(choices[:_MOST_CHOICES])}{more}: give one in full.")
    return areas, area


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace(",", " ").replace("-", " ").replace(".", " ").split())


def _spellings(areas: Areas, area: int) -> list[str]:
    is_us = areas.country[area] >= 0 and boundaries("country").code[areas.country[area]] == "US"
    if areas.level == "county" and not is_us:
        return [_plain(areas.iso_code[area] or "")]
    spellings = [
        areas.name[area],
        areas.iso_code[area],
        _code(areas, area),
        _full_name(areas, area),
        f"{areas.level} {areas.code[area]}",
    ]
    return [_plain(text) for text in [*spellings, areas.code[area] if is_us else None] if text]


def _code(areas: Areas, area: int) -> str:
    """One that no other area has."""
    if areas.level == "region":
        return f"{boundaries('country').code[areas.country[area]]}.{areas.code[area]}"
    return f"{areas.level} {areas.code[area]}" if areas.level != "country" else str(areas.code[area])


def _full_name(areas: Areas, area: int) -> str:
    if areas.level == "county":
        return f"{areas.name[area]}, {boundaries('region').code[areas.region[area]]}"
    if areas.level == "region":
        return f"{areas.name[area]}, {boundaries('country').name[areas.country[area]]}"
    return str(areas.name[area])


def _lies_in(small: Areas, area: int, large: Areas, container: int) -> bool:
    above = {"country": small.country, "region": small.region}.get(large.level)
    return above is not None and small is not large and above[area] == container


def _geocoded(text: str) -> list[tuple[Areas, int]]:
    """Other names, such as USA or Bayern."""
    from geoloc.places.geocoder import geocode_strings

    place = geocode_strings([text]).iloc[0]
    if place["kind"] not in ("country", "region"):
        return []
    areas = boundaries(place["kind"])
    return [(areas, int(area)) for area in np.flatnonzero(areas.geonames_id == place["geonames_id"])[:1]]
