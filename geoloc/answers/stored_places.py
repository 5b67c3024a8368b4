"""Keeping a study's `user_places` in step with its homes, profiles and estimates."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from geoloc.answers.user_places import Placer
from geoloc.arrays import Bools, Ints, examples_of, starts_of
from geoloc.features.zones import no_zones
from geoloc.kernels import in_threads
from geoloc.places.boundaries import boundaries, look_up
from geoloc.places.gazetteer import gazetteer
from geoloc.progress import progress
from geoloc.schemas.chances import Chances
from geoloc.schemas.corpus import Corpus
from geoloc.schemas.user_places import LEVELS, Estimated, UserPlaces
from geoloc.study import places as tables
from geoloc.study.file import Study


def save_estimated(study: Study, corpus: Corpus, estimated: Estimated) -> None:
    """Add to what `predict` has said. `refresh_places` then makes the answers."""
    count, ids = len(estimated.users), gazetteer().geonames_id
    chances = estimated.chances or no_zones(count)

    def given(values: np.ndarray | None, otherwise: float) -> np.ndarray:
        return np.full(count, otherwise) if values is None else values

    arrays = {
        "user": corpus.keys[estimated.users],
        "town": look_up(ids, estimated.town),
        "confidence": given(estimated.confidence, np.nan),
        "no_single_place": given(estimated.no_single_place, False),
        "unsure": given(estimated.unsure, False),
        "zones": np.diff(chances.starts),
        "zone_town": ids[chances.town],
        "reach": chances.reach,
        "chance": chances.chance,
    }
    tables.save_chances(study, arrays)


def read_estimated(study: Study, corpus: Corpus) -> Iterator[Estimated]:
    """What `predict` said, part by part."""
    for part in tables.read_chances(study):
        starts = starts_of(part["zones"])
        chances = Chances(starts, np.maximum(_towns(part["zone_town"]), 0), part["reach"], part["chance"])
        users, town = np.searchsorted(corpus.keys, part["user"]), _towns(part["town"])
        yield Estimated(users, town, part["confidence"], chances, part["no_single_place"], part["unsure"])


def _towns(geonames_ids: Ints) -> Ints:
    codes, distinct = pd.factorize(geonames_ids)
    return np.asarray(gazetteer().find(distinct).astype(np.int32)[codes])


def all_estimated(study: Study, corpus: Corpus) -> Iterator[Estimated]:
    """Everyone who may have a place, each once. Those whom `predict` did not see have no chances."""
    seen = np.zeros(len(corpus), bool)
    for estimated in read_estimated(study, corpus):
        seen[estimated.users] = True
        yield estimated
    yield from _others(corpus, seen)


def _others(corpus: Corpus, seen: Bools) -> Iterator[Estimated]:
    has_clue = (corpus.home_source > 0) | (corpus.profile_kind > 0)
    has_clue[corpus.geotag_user] = True
    users = np.flatnonzero(has_clue & ~seen)
    for start in range(0, len(users), tables.USERS_AT_ONCE):
        some = users[start : start + tables.USERS_AT_ONCE]
        yield Estimated(some, np.full(len(some), -1))


class PlaceWriter:
    """Writes `user_places` afresh, inside the caller's transaction. The stored estimates go in first."""

    def __init__(self, study: Study, corpus: Corpus) -> None:
        self._study, self._corpus, self.placer = study, corpus, Placer(corpus)
        self._seen, self._numbers = np.zeros(len(corpus), bool), dict[tuple[int, ...], int]()
        tables.clear_answers(study)
        self._place(read_estimated(study, corpus))

    def add(self, users: Ints, places: UserPlaces) -> None:
        self._seen[users], placed = True, places.source > 0
        areas = [places.area[level][placed] for level in LEVELS]
        group = np.zeros(np.count_nonzero(placed), np.int64)
        for area in areas:
            group = pd.factorize(group << 32 | area + 1)[0]
        example = examples_of(group)
        distinct = zip(*(area[example].tolist() for area in areas), strict=True)
        place = np.array([self._numbers.setdefault(row, len(self._numbers)) for row in distinct], np.int32)[
            group
        ]
        confidence = {level: values[placed] for level, values in places.confidence.items()}
        tables.save_answers(
            self._study, self._corpus.keys[users[placed]], places.source[placed], place, confidence
        )

    def finish(self) -> None:
        """Adds the users who have no estimate."""
        self._place(_others(self._corpus, self._seen))
        if self._numbers:
            tables.save_place_names(self._study, _names(*np.array(list(self._numbers)).T))
        self._study.settings.needs_places = False

    def _place(self, parts: Iterable[Estimated]) -> None:
        for users, places in in_threads(lambda part: (part.users, self.placer.places(part)), parts):
            self.add(users, places)


def refresh_places(study: Study, corpus: Corpus | None = None) -> None:
    """Rebuild `user_places` from what the study holds."""
    corpus = study.corpus() if corpus is None else corpus
    with study.transaction(), progress("Finding users' places"):
        PlaceWriter(study, corpus).finish()


def _names(town: Ints, county: Ints, metro: Ints, region: Ints, country: Ints) -> dict[str, Any]:
    places = gazetteer()

    def of(values: np.ndarray, areas: Ints) -> list[Any]:
        return np.where(areas >= 0, values[areas].astype(object), None).tolist()  # type: ignore

    return {
        "place": np.arange(len(town)),
        "town": list(places.name.take(town)),
        "geonames_id": of(places.geonames_id, town),
        "lat": of(places.lat, town),
        "lon": of(places.lon, town),
        "county": of(boundaries("county").code, county),
        "metro": of(boundaries("metro").code, metro),
        "admin1": of(boundaries("region").code, region),
        "region_name": of(boundaries("region").name, region),
        "country": of(boundaries("country").code, country),
        "county_key": of(boundaries("county").key, county),
        "region_key": of(boundaries("region").key, region),
    }


def read_places(study: Study, corpus: Corpus) -> UserPlaces:
    """The stored answers, for every user of the corpus."""
    keys = tables.read_place_keys(study)
    areas = {"town": _towns(keys["town"])}
    for level in LEVELS[1:]:
        position = {key: area for area, key in enumerate(boundaries(level).key)}
        areas[level] = np.array([position.get(key, -1) if key else -1 for key in keys[level]], np.int32)
    places = UserPlaces(
        np.zeros(len(corpus), np.uint8),
        {level: np.full(len(corpus), -1, np.int32) for level in LEVELS},
        {level: np.full(len(corpus), np.nan, np.float32) for level in LEVELS},
    )
    for user_keys, source, place, confidence in tables.read_answers(study):
        users = np.searchsorted(corpus.keys, user_keys)
        places.source[users] = source
        for level in LEVELS:
            places.area[level][users] = areas[level][place]
            places.confidence[level][users] = confidence[level]
    return places
