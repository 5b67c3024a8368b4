"""Coordinates in a location field: "ÜT: 40.71,-74.0", or degrees and minutes."""

import re

from geoloc.places.geocoder.spelling import MAX_CHARACTERS

_DECIMALS = re.compile(
    r"(?<![\w.$€£])([-+]?\d{1,2}\.\d+)\s*(?:[,;/|]|\s)\s*(?:lo?ng?\w*\W{0,2}?)?([-+]?\d{1,3}\.\d+)(?!\.?\w)",
    re.I | re.A,
)
_DECIMAL_COMMAS = re.compile(r"(?<![\w,])([-+]?\d{1,2},\d{3,})[,;\s]+([-+]?\d{1,3},\d{3,})(?!,?\d)", re.A)
_NUMBER = r"\d{1,3}(?:\.\d+)?"
_ANGLE = rf"({_NUMBER})\s?(°)?\s?(?:(?<![\d.])({_NUMBER})\s?'?\s?(?:(?<=['\s])({_NUMBER})\s?(?:\"|'')?\s?)?)?"
_COMPASS = (
    re.compile(rf"(?<![\w.])(){_ANGLE}([NS])[\s,;/|]*(){_ANGLE}([EWO])\b", re.I | re.A),
    re.compile(rf"\b([NS])\s?{_ANGLE}()[\s,;/|]*([EWO])\s?{_ANGLE}()", re.I | re.A),
    re.compile(rf"(?<![\w.])(-?){_ANGLE}()[\s,;/|]+(-?){_ANGLE}()"),
)
_SHORT_DECIMAL = re.compile(r"\d+\.\d\d?")
_LABEL = re.compile(r"📍|\b(?:[üu]t|iphone|gps|lat|latitude)\b", re.I)
_MARKS = str.maketrans("−–º˚′’´″”“", "--°°'''\"\"\"")


def read_point(text: str) -> tuple[float, float] | None:
    """The latitude and longitude in `text`, if it has them. They may be off the globe."""
    text = text[:MAX_CHARACTERS] if text.isascii() else text[:MAX_CHARACTERS].translate(_MARKS)
    if pair := _DECIMALS.search(text) or _DECIMAL_COMMAS.search(text):
        return float(pair[1].replace(",", ".")), float(pair[2].replace(",", "."))
    for pattern in _COMPASS:
        if (found := pattern.search(text)) and (point := _read_angles(found.groups())):
            return point
    return None


def is_doubtful(text: str) -> bool:
    """Whether the pair in `text` could as well be heights, dates or versions: short, unsigned, unlabelled."""
    text = text[:MAX_CHARACTERS].translate(_MARKS)
    pair = _DECIMALS.search(text)
    return bool(pair and all(map(_SHORT_DECIMAL.fullmatch, pair.groups())) and not _LABEL.search(text))


def _read_angles(parts: tuple[str | None, ...]) -> tuple[float, float] | None:
    """By arithmetic, because importing geopy for it takes as long as geocoding 10,000 strings."""
    angles = []
    has_fraction = "." in f"{parts[1]}{parts[7]}"
    for before, degrees, mark, minutes, seconds, after in (parts[:6], parts[6:]):
        side = f"{before}{after}".upper().replace("O", "W")
        # "100 N 200 E" is a street corner, and "5 10" is nothing.
        if not (mark or (side.isalpha() and has_fraction and not minutes)):
            return None
        if max(float(minutes or 0), float(seconds or 0)) >= 60:
            return None
        size = float(degrees or 0) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
        angles.append(-size if side in ("S", "W", "-") else size)
    return angles[0], angles[1]
