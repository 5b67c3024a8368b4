"""The kinds of evidence that the first stage reads, each fitted on the labels."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from geoloc.arrays import Ints
from geoloc.estimators.hybrid.contacts import ContactVotes
from geoloc.estimators.hybrid.first_stage import Source
from geoloc.estimators.hybrid.labels import Labels
from geoloc.estimators.hybrid.place_names import NamedPlaces
from geoloc.estimators.hybrid.reaches import LabelSums
from geoloc.estimators.hybrid.resemblance import AreaClasses
from geoloc.estimators.hybrid.stated import Stated
from geoloc.estimators.hybrid.timelines import Timelines, long_writers
from geoloc.estimators.hybrid.writing import Bags, Clocks, Writing
from geoloc.kernels import in_threads, release_memory


def sources(
    labels: Labels,
    expected: LabelSums,
    areas: dict[int, AreaClasses],
    stated: Stated,
    kinds: Collection[str],
    labelled_by_bio: Ints,
) -> list[Source]:
    evidence, described, words = labels.evidence, stated.descriptions, labels.evidence.words
    names = None
    if described.named is not None and "place names" in kinds:
        names = NamedPlaces(described.named, expected, int(np.count_nonzero(evidence.corpus.posts)))
    fits: list[Callable[[], Source]] = [lambda: names] if names else []
    if words and "words" in kinds:
        fits.append(partial(Writing.of_prose, "words", words.matrix, labels.town, areas))
        if len(writers := long_writers(words, evidence)):
            fits.append(partial(Timelines, words, labels.town, writers))
    if "contacts" in kinds and len(evidence.ties.contact):
        fits.append(partial(ContactVotes, labels, expected, stated, "wider network" in kinds, names))
    bio = Bags.of_words(described.bio.hiding(np.isin(np.arange(len(evidence.corpus)), labelled_by_bio)))
    if "bio" in kinds and bio.nnz:
        fits.append(partial(Writing.of_prose, "bio", bio, labels.town, areas))
    for kind, setting in (("language", described.language), ("time zone", described.time_zone)):
        if kind in kinds and setting.row.any():
            fits.append(partial(Writing.of_setting, kind, setting, areas))
    if "time zone" in kinds and not np.isnan(described.utc_offset_hours).all():
        fits.append(partial(Clocks, described.utc_offset_hours))

    def fitted(fit: Callable[[], Source]) -> Source:
        release_memory()
        return fit()

    return list(in_threads(fitted, fits))
