"""Who counts as living where: known homes joined with the estimates that are sure enough."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.errors import UsageError
from geoloc.features.evidence import Evidence
from geoloc.places.gazetteer import gazetteer
from geoloc.schemas.corpus import HomeSource
from geoloc.schemas.rows import array_chunks
from geoloc.schemas.study import Study

DEFAULT_MIN_CONFIDENCE = 0.5
"""More likely than not to be within 25 miles."""


class Outcome(IntEnum):
    """What became of a user. The first that applies counts."""

    PROTECTED = 0
    NO_SINGLE_PLACE = 1
    KNOWN = 2
    ESTIMATED = 3
    UNSURE = 4
    UNRATED = 5
    UNSEEN = 6
    UNPLACED = 7


@dataclass(frozen=True)
class Located:
    """Arrays over all the users of a corpus."""

    outcome: Ints
    town: Ints
    """-1 for a user who is left out."""
    lat: Floats
    lon: Floats
    """The known home, or else the estimated town. Only for finding a county: never to be published."""

    def count(self, outcome: Outcome) -> int:
        return int(np.count_nonzero(self.outcome == outcome))


def locate(study: Study, evidence: Evidence, min_confidence: float) -> Located:
    """An estimate that states no confidence passes only a `min_confidence` of 0."""
    if not 0 <= min_confidence <= 1:
        raise UsageError(f"The minimum confidence runs from 0 to 1, not {min_confidence}.")
    corpus, places = evidence.corpus, gazetteer()
    town, confidence, placeless = _estimates(study, corpus.keys)
    known, estimated = corpus.home_source != HomeSource.NONE, town >= 0
    conditions = {
        Outcome.PROTECTED: corpus.protected,
        Outcome.NO_SINGLE_PLACE: placeless | (corpus.mover & ~known),
        Outcome.KNOWN: known,
        Outcome.ESTIMATED: estimated & (np.nan_to_num(confidence) >= min_confidence),
        Outcome.UNSURE: estimated & ~np.isnan(confidence),
        Outcome.UNRATED: estimated,
        Outcome.UNSEEN: ~corpus.estimable,
    }
    outcome = np.select(
        list(conditions.values()), list(map(np.uint8, conditions)), np.uint8(Outcome.UNPLACED)
    )
    town = np.select([outcome == Outcome.KNOWN, outcome == Outcome.ESTIMATED], [evidence.home_town, town], -1)
    lat, lon = (
        np.where(known, corpus.home_lat, places.lat[town]),
        np.where(known, corpus.home_lon, places.lon[town]),
    )
    return Located(outcome, town, lat, lon)


def _estimates(study: Study, keys: Ints) -> tuple[Ints, Floats, Bools]:
    town, confidence = np.full(len(keys), -1, np.int32), np.full(len(keys), np.nan)
    placeless = np.zeros(len(keys), bool)
    cursor = study.connection.execute(
        "SELECT user, ifnull(geonames_id, -1) AS place, confidence, ifnull(no_single_place, 0) AS placeless "
        "FROM estimate_rows"
    )
    for rows in array_chunks(cursor, "i8,i8,f8,?"):
        users = np.searchsorted(keys, rows["user"])
        town[users] = gazetteer().find(rows["place"])
        confidence[users], placeless[users] = rows["confidence"], rows["placeless"]
    return town, confidence, placeless
