"""Every place that a location string names or could mean, where the geocoder gives only the likeliest."""

from collections.abc import Sequence

import numpy as np

from geoloc.places.geocoder.batches import map_batches
from geoloc.places.geocoder.context import Mentions
from geoloc.places.geocoder.found import Cue, FoundPlaces
from geoloc.places.geocoder.leads import find_leads
from geoloc.places.geocoder.names import names
from geoloc.places.geocoder.readings import score_readings

_MIN_CONFIDENCE = 0.05


def location_places(texts: Sequence[str]) -> FoundPlaces:
    """With namesakes. `start` and `stop` are not characters here: both number the names of a text from 0."""
    parts = [vars(part).values() for part in map_batches(_found, list(texts), names())]
    return FoundPlaces(*map(np.concatenate, zip(*parts, strict=True)))


def _found(part: slice, mentions: Mentions) -> FoundPlaces:
    leads = find_leads(mentions, score_readings(mentions, names()), None, names())
    # The likeliest mention of each place in each text.
    order = np.argsort(-leads.confidence, kind="stable")
    order = order[leads.confidence[order] >= _MIN_CONFIDENCE]
    kept = np.sort(order[np.unique(leads.text[order] << 32 | leads.place[order], return_index=True)[1]])
    rival = np.flatnonzero(np.isin(leads.rival_lead, kept))
    of = leads.rival_lead[rival]
    lead, place = np.append(kept, of), np.append(leads.place[kept], leads.rival_place[rival])
    confidence = np.append(leads.confidence[kept], leads.chance_of_place[of] * leads.rival_share[rival])
    text = leads.text[lead]
    number = np.searchsorted(kept, lead) - np.searchsorted(leads.text[kept], text)
    cue = np.where(leads.recency[lead] < 0, Cue.FROM, Cue.LIVES).astype(np.uint8)
    found = FoundPlaces(text + part.start, number, number, place, confidence, cue, np.zeros(len(lead), bool))
    return found[np.lexsort((-confidence, lead))]
