"""What to expect of each country's users before any is seen: how many they are, and what they write in."""

import tomllib
from functools import cache

import numpy as np

from geoloc.arrays import Floats
from geoloc.places import sources
from geoloc.places.gazetteer import gazetteer

_ONLINE = sources.DATA / "online.toml"
_LANGUAGES = sources.DATA / "languages.tsv.gz"


@cache
def _countries() -> dict[str, int]:
    codes = gazetteer().country_code
    return {codes[at]: at for at in range(len(codes))}


@cache
def share_online() -> Floats:
    """For each country of the gazetteer, its users per head as a share of those in the keenest countries."""
    table = tomllib.loads(_ONLINE.read_text("utf-8"))
    shares = np.full(len(_countries()), table["others"])
    for share, codes in table["countries"].items():
        shares[[_countries()[code] for code in codes.split()]] = float(share)
    return shares


@cache
def _languages() -> dict[str, Floats]:
    shares: dict[str, Floats] = {}
    for names, *countries in sources.read_rows(_LANGUAGES):
        by_country = np.zeros(len(_countries()), np.float32)
        for code, share in zip(countries[::2], countries[1::2], strict=True):
            if code in _countries():
                by_country[_countries()[code]] = share
        shares |= dict.fromkeys(names.split(","), by_country)
    return shares


def share_writing(language: str) -> Floats | None:
    """For each country, the share of its users who write in "fr", "fr-CA" or "French", if known."""
    return _languages().get(language.strip().lower().replace("_", "-").partition("-")[0])
