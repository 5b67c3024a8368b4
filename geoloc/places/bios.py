"""The stated location of a Bluesky or Mastodon account, which has no location field."""

import re
from collections.abc import Sequence

import numpy as np

from geoloc.places.gazetteer import gazetteer

_MAX_CHARACTERS = 100
_PINS = "📍🏠🏡"
_LABELS = (
    "location|loc|located|located in|based|based in|city|town|country|residence|lives in|living in|live in|"
    "current location|current city|home base|whereabouts|where|where i live|ort|standort|wohnort|stadt|"
    "lieu|localisation|ville|ubicaci[oó]n|localizaci[oó]n|ciudad|lugar|"
    "localiza[cç][aã]o|cidade|luogo|citt[aà]|"
    "posizione|locatie|woonplaats|plats|sted|sijainti|lokalizacja|miasto|konum|şehir|lokasi|domisili|"
    "город|місто|местоположение|場所|所在地|居住地|現在地|住所|位置|坐标|위치|거주지|الموقع"
)
_FIELD_NAME = re.compile(
    rf"\W*(?:{_LABELS}|home|hometown|place|region)\W*|\W*[{_PINS}🌍🌎🌏🗺]\W*", re.IGNORECASE
)
# What follows a pin or a label is a field too. It runs to the end of its line, sentence or list item, but the
# full stops of "St. Louis" and "D.C." stay.
_MARKED = re.compile(
    rf"(?:[{_PINS}]\ufe0f?[ :]*|(?<!\w)(?:{_LABELS}) ?[:：] *)(?!http)"
    r"([^\W\d_](?:[\w'’,/() \u0300-\u036f\u0900-\u0e7f-]|(?:(?<=\b\w)|(?<=\b[SFM]t))\.)*)",
    re.IGNORECASE,
)
# The ", IN" of "based in Peru, IN" is left for the geocoder to judge, which knows addresses better.
_REST_OF_ADDRESS = re.compile(r"(?:(?:, ?| - )\w+(?: \w+)?(?! ?\w))?")

# A list item is surely a town from here up, if it is a large town or has its region.
_SURE_CONFIDENCE, _LIKELY_CONFIDENCE = 0.94, 0.3
_WELL_KNOWN_PEOPLE = 50_000


def stated_location(bio: str, fields: Sequence[tuple[str, str]] = ()) -> str | None:
    """A field named as a location, what follows 📍 or a label, or a home that the finder finds.

    A place that the bio merely mentions does not count. Both arguments are plain text.
    """
    for name, value in fields:
        if _FIELD_NAME.fullmatch(name[:_MAX_CHARACTERS]) and value.strip() and "://" not in value:
            return value.strip()[:_MAX_CHARACTERS].rstrip()
    if marked := _MARKED.search(bio):
        return marked[1][:_MAX_CHARACTERS].rstrip(" ,-/(")
    return _home_in(bio) if bio else None


def _home_in(bio: str) -> str | None:
    """The "Leeds, UK" of "based in Leeds, UK", or the "NYC" of "she/her | NYC | cats"."""
    from geoloc.places.finder import Cue, Setting, find_places

    found = find_places([bio], Setting.BIO, together=False)
    own = np.flatnonzero((found.confidence >= _LIKELY_CONFIDENCE) & ~found.is_qualifier).tolist()
    homes = [at for at in own if found.cue[at] == Cue.LIVES]
    if not homes and (len(own) != 1 or found.cue[own[0]] != Cue.LISTED):
        return None
    first = last = (homes or own)[0]
    while found.is_qualifier[last + 1 : last + 2].any():
        last += 1
    rest = _REST_OF_ADDRESS.match(bio, found.stop[last]) if homes else None
    words, town = bio[found.start[first] : rest.end() if rest else found.stop[last]], found.town[first]
    is_known = town >= 0 and (last > first or gazetteer().population[town] >= _WELL_KNOWN_PEOPLE)
    is_sure = is_known and found.confidence[first] >= _SURE_CONFIDENCE and not any(map(str.isdigit, words))
    return words[:_MAX_CHARACTERS] if homes or is_sure else None
