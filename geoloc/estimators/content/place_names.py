"""The towns, regions and countries that users name in their posts.

No homes are needed to tell Reading from reading. A name is trusted as far as the people who live there can
account for the users who wrote it: "mobile" has far too many, and "poughkeepsie" does not.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from geoloc.arrays import Bools, Floats, Ints
from geoloc.features.evidence import Evidence
from geoloc.features.words import WordCounts, count_words
from geoloc.kernels import across_cores, kernel
from geoloc.places.gazetteer import gazetteer

_MOST_TOWNS = 12_000
_TOWNS_FOR_AN_AREA = 12
# Roughly the share of a place's users who ever name it.
_NAMING_SHARE = 0.2


def named_towns(evidence: Evidence, users: Ints) -> sparse.csr_array:
    """Users × gazetteer towns. Each name that a user wrote adds at most 1, shared among its towns."""
    shape = (len(users), len(gazetteer()))
    if evidence.words is None:
        return sparse.csr_array(shape, dtype=np.float32)
    names = PlaceNames.of(evidence)
    weights = names.weights(users)
    return sparse.csr_array((weights.data, names.towns[weights.indices], weights.indptr), shape)


class PlaceNames:
    towns: Ints
    """The gazetteer towns that anybody named."""

    def __init__(self, words: WordCounts, homes: Ints) -> None:
        residents = expected_residents(homes) * words.has_words.sum()
        spellings, places = _names(residents)
        parts = count_words([(np.arange(len(spellings)), spellings)], len(spellings))
        columns = words.find(parts.vocabulary)
        written = np.flatnonzero(parts.has_words & (parts.matrix @ (columns < 0) == 0))
        rows = parts.matrix[written]
        self._wrote, together = _users_of_names(words, columns[rows.indices], rows.indptr)

        naming = _NAMING_SHARE * places[written] * together[:, None]
        weights = sparse.csr_array(naming / (self._wrote.sum(axis=0) + 1 + naming.sum(axis=1))[:, None])
        weights.eliminate_zeros()
        self.towns = np.unique(weights.indices)
        self._weights = weights[:, self.towns].astype(np.float32)

    @classmethod
    def of(cls, evidence: Evidence) -> "PlaceNames":
        words = evidence.words
        assert words is not None
        return evidence.shared("place names", lambda: cls(words, evidence.home_town[evidence.training]))

    def weights(self, users: Ints) -> sparse.csr_array:
        """Users × `towns`."""
        return self._wrote[users] @ self._weights

    def knows(self, users: Ints) -> Bools:
        return np.asarray(np.diff(self._wrote.indptr)[users] > 0)


def expected_residents(homes: Ints) -> Floats:
    """The share of users to expect in each town: a country's known homes, spread by population."""
    towns = gazetteer()
    people = np.bincount(towns.nation, towns.population) + 1
    share = (np.bincount(towns.nation[homes], minlength=len(people)) + people / people.sum()) / (
        len(homes) + 1
    )
    return np.asarray(towns.population * (share / people)[towns.nation])


def _names(residents: Floats) -> tuple[list[str], sparse.csr_array]:
    """The ways to name the likeliest places, and spellings × towns: the residents that each would mean."""
    towns = gazetteer()
    likely = np.argsort(-residents, kind="stable")[:_MOST_TOWNS]
    names = [towns.name[town] for town in likely.tolist()]
    places = [
        sparse.csr_array(
            (residents[likely], (np.arange(len(likely)), towns.city[likely])), (len(likely), len(towns))
        )
    ]
    for area, area_names in ((towns.region, towns.region_name), (towns.nation, towns.nation_name)):
        areas, row = np.unique(area[likely], return_inverse=True)
        order = np.argsort(row, kind="stable")
        largest = order[np.arange(len(order)) - np.searchsorted(row[order], row[order]) < _TOWNS_FOR_AN_AREA]
        names += [area_names[one] for one in areas.tolist()]
        cells = (row[largest], towns.city[likely[largest]])
        places.append(sparse.csr_array((residents[likely[largest]], cells), (len(areas), len(towns))))
    numbers: dict[str, int] = {}
    pairs = [
        (numbers.setdefault(form, len(numbers)), at) for at, name in enumerate(names) for form in _forms(name)
    ]
    meanings = sparse.csr_array((np.ones(len(pairs)), np.transpose(pairs)), (len(numbers), len(names)))
    return list(numbers), meanings @ sparse.vstack(places)


def _forms(name: str) -> Iterator[str]:
    name = name.lower()
    joined = name.replace(" ", "")
    yield from dict.fromkeys([name, joined, "#" + joined])


def _users_of_names(words: WordCounts, parts: Ints, starts: Ints) -> tuple[sparse.csr_array, Floats]:
    """Users × names: who wrote every word of a name. And what share they are of its rarest word's users."""
    name = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    rarest = parts[np.lexsort((words.writers[parts], name))[starts[:-1]]]
    by_word = sparse.csr_array(
        (np.ones(len(rarest)), (rarest, np.arange(len(rarest)))), (len(words.vocabulary), len(rarest))
    )
    written = (words.matrix.indptr, words.matrix.indices)
    found = across_cores(
        _find_names, words.matrix.shape[0], written, (by_word.indptr, by_word.indices), (starts, parts)
    )
    users, names = np.concatenate(found).T
    wrote = sparse.csr_array(
        (np.ones(len(users), np.float32), (users, names)), (words.matrix.shape[0], len(rarest))
    )
    return wrote, wrote.sum(axis=0) / np.maximum(words.writers[rarest], 1)


@kernel
def _find_names(
    start: int, stop: int, written: tuple[Ints, Ints], by_word: tuple[Ints, Ints], names: tuple[Ints, Ints]
) -> Ints:
    """Pairs of a user and a name. `by_word` lists the names whose rarest word is each word."""
    (user_starts, words), (word_starts, candidates), (name_starts, parts) = written, by_word, names
    found = []
    wrote = np.zeros(len(word_starts), np.bool_)
    for user in range(start, stop):
        own = words[user_starts[user] : user_starts[user + 1]]
        wrote[own] = True
        for word in own:
            for at in range(word_starts[word], word_starts[word + 1]):
                name = candidates[at]
                if wrote[parts[name_starts[name] : name_starts[name + 1]]].all():
                    found.extend([np.int32(user), np.int32(name)])
        wrote[own] = False
    return np.array(found, np.int32).reshape(-1, 2)
