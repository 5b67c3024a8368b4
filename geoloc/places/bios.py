"""The stated location of a Bluesky or Mastodon account, which has no location field."""

import re
from collections.abc import Sequence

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
_LIVING = (
    r"(?:based|living|lives?|located|residing|resides?) in|vivo en|viviendo en|moro em|morando em|vivo a|"
    r"j['’]habite [àa]|bas[ée]e? [àa]|vit [àa]|"
    r"(?:wohne|wohnt|lebe|lebt|wohnhaft) in|woont? in|tinggal di|живу в"
)
# A value runs to the end of its line, sentence or list item. The full stops of "St. Louis" and "D.C." stay.
_VALUE = r"((?:[\w'’,/() \u0300-\u036f\u0900-\u0e7f-]|(?:(?<=\b\w)|(?<=\b[SFM]t))\.)+)"
_MARKERS = (
    re.compile(rf"[{_PINS}]\ufe0f?[ :]*(?:(?:{_LIVING}) )?{_VALUE}", re.IGNORECASE),
    re.compile(rf"(?<!\w)(?:{_LABELS}) ?[:：] *{_VALUE}", re.IGNORECASE),
    re.compile(rf"(?<!\w)(?:{_LIVING}) {_VALUE}", re.IGNORECASE),
    re.compile(r"(?<![\w.'’-])((?:[A-Z]\w{1,20} ){0,2}[A-Z][\w.]{1,20})[- ]based\b(?! (?:on|in)\b)"),
    re.compile(r"([一-鿿]{2,8})在住"),
)
# Before a marker, these make it about the past, a wish or other people.
_NOT_NOW = re.compile(
    r"\b(?:not|never|formerly|previously|once|to|was|were|who|people|those|"
    r"women|children|families|refugees) $",
    re.IGNORECASE,
)
_REST_OF_SENTENCE = re.compile(
    r" (?:with|since|where|who|but|for|and (?=[a-z])|mit|seit|con|com|avec|depuis|- ).*"
)

# A list item is surely a town from here up, if it is a large town or has its region.
_SURE_CONFIDENCE, _LIKELY_CONFIDENCE = 0.94, 0.3
_WELL_KNOWN_PEOPLE = 50_000


def stated_location(bio: str, fields: Sequence[tuple[str, str]] = ()) -> str | None:
    """A field named as a location, what follows a marker such as 📍, or a town that is an item of a list.

    A place that the bio merely mentions does not count. Both arguments are plain text.
    """
    for name, value in fields:
        if _FIELD_NAME.fullmatch(name[:_MAX_CHARACTERS]) and value.strip() and "://" not in value:
            return value.strip()[:_MAX_CHARACTERS].rstrip()
    for marker in _MARKERS:
        for found in marker.finditer(bio):
            before = bio[max(found.start() - 20, 0) : found.start()]
            value = _REST_OF_SENTENCE.sub("", found[1][:_MAX_CHARACTERS]).strip(" ,-/(")
            if any(map(str.isalpha, value)) and not value.startswith("http") and not _NOT_NOW.search(before):
                return value
    return _listed_town(bio)


def _listed_town(bio: str) -> str | None:
    """The "NYC" of "she/her | NYC | cats", unless the bio names another place too."""
    if not bio:
        return None
    from geoloc.places.finder import Cue, Setting, find_places

    found = find_places([bio], Setting.BIO, together=False)
    found = found[found.confidence >= _LIKELY_CONFIDENCE]
    if not len(found.text):
        return None
    town = found.town[0]
    is_known = len(found.text) > 1 or gazetteer().population[town] >= _WELL_KNOWN_PEOPLE
    is_sure = town >= 0 and is_known and found.confidence[0] >= _SURE_CONFIDENCE
    is_only = found.cue[0] == Cue.LISTED and found.is_qualifier[1:].all()
    item = bio[found.start[0] : found.stop[-1]]
    return item if is_sure and is_only and not any(map(str.isdigit, item)) else None
