"""The one finder of places in running text: posts, bios and check-ins.

Compiled loops cut each text into `words`, and `spotting` keeps those that may be names, with what their
capitals and neighbours say. `choice` picks a place for each. What it picks across the `corpus` then favours
some namesakes and some words, and it picks again.
"""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from geoloc.arrays import Floats, starts_of
from geoloc.kernels import across_cores
from geoloc.places.finder.choice import choose
from geoloc.places.finder.corpus import favour_of
from geoloc.places.finder.found import Cue, FoundPlaces
from geoloc.places.finder.spotting import SPOT, Setting, spot
from geoloc.places.finder.words import Records
from geoloc.places.geocoder.names import names
from geoloc.places.prose_index import index

__all__ = ["Cue", "FoundPlaces", "Setting", "find_places", "named_places"]

_TEXTS_AT_ONCE = 20_000
_WORTH_THREADS = 5_000
_MAX_NAMESAKES = 4
_LIKELY = 0.5


def find_places(
    texts: Iterable[str],
    setting: Setting = Setting.POST,
    *,
    together: bool = True,
    namesakes: bool = False,
    preferred: Floats | None = None,
) -> FoundPlaces:
    """The places that each text names.

    `together`, the texts settle each other's namesakes and ordinary words. With `namesakes`, a name also
    gives the other places that it may mean. `preferred` is log10 of how much likelier each place is.
    """
    known, spots = names(), _spot(texts, setting)
    senses = (known.first_sense, known.place, index()["weight"], known.form)

    def choices(most: int, favour: Floats) -> Records:
        return _run(choose, len(spots), spots, most, favour, senses, known.areas)

    favour = _no_favour()
    if together and len(spots):
        favour = favour_of(spots, choices(1, favour), known)
    if preferred is not None:
        favour = favour + preferred[known.place].astype(np.float32)
    chosen = choices(_MAX_NAMESAKES if namesakes else 1, favour)
    named = spots[chosen["spot"]]
    text, start, stop = (named[field].astype(np.intp) for field in ("text", "start", "stop"))
    return FoundPlaces(
        text,
        start,
        stop,
        known.place[chosen["sense"]],
        chosen["confidence"].copy(),
        named["cue"].copy(),
        chosen["is_qualifier"].copy(),
    )


def named_places(posts: Iterable[str], preferred: Floats | None = None) -> FoundPlaces:
    """The first mention of each place that each post more likely than not names."""
    found = find_places(posts, preferred=preferred)
    found = found[found.confidence >= _LIKELY]
    return found[np.sort(np.unique(found.text << 32 | found.place, return_index=True)[1])]


@cache
def _no_favour() -> Floats:
    """Making this would be half the time of reading one bio."""
    return np.zeros(len(names().place), np.float32)


def _spot(texts: Iterable[str], setting: Setting) -> Records:
    parts, done, remaining = [np.empty(0, SPOT)], 0, iter(texts)
    while batch := list(islice(remaining, _TEXTS_AT_ONCE)):
        codes = np.frombuffer("\n\n".join([*batch, ""]).encode("utf-32-le", "surrogatepass"), np.uint32)
        starts = starts_of(np.fromiter(map(len, batch), np.intp, len(batch)) + 2)
        parts.append(
            _run(spot, len(batch), codes, starts, setting.value, index()["characters"], index()["entries"])
        )
        parts[-1]["text"] += done
        done += len(batch)
    return np.concatenate(parts, dtype=SPOT)


def _run(loop: Callable[..., Records], count: int, *arguments: Any) -> Records:
    if count < _WORTH_THREADS:
        return loop(0, count, *arguments)
    parts = across_cores(loop, count, *arguments)
    return np.concatenate(parts, dtype=parts[0].dtype)
