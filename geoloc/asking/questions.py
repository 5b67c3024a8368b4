"""Whom a language model is asked about, and what it may see of them."""

import re
from collections.abc import Container, Sequence
from typing import Any

import numpy as np
import pandas as pd

from geoloc.places.gazetteer import gazetteer
from geoloc.places.geocoder.spelling import fold
from geoloc.places.geometry import LOCAL_MILES, miles_between
from geoloc.schemas.scores import MIN_USERS_SHOWN
from geoloc.study.authors import Writing
from geoloc.study.guesses import Question
from geoloc.traces import TRACE

LEAST_CHECKS, MOST_CHECKS = 50, 300
_AUTHORS_A_CHECK = 2
_MOST_CHARACTERS = 400
_AREAS_NAMED = 8
_MASK = "…"
_NO_MARKUP = str.maketrans("<>[]", "‹›()")
"""A server may take <|im_end|> or [INST] in a message for the end of the author's turn."""
_PHRASES = re.compile(r"[^|•·/!;\n]+?(?:(?<=\w\w)(?<![SFM]t)\.(?=\s)|[|•·/!;\n]|$)")


def questions(authors: pd.DataFrame, answered: Sequence[Question]) -> list[Question]:
    """Those with no town, the most to read first, with checks among them so that any first part has some."""
    unplaced = authors[authors["town"].isna() & (authors["characters"] > 0)]
    unplaced = unplaced.sort_values("characters", ascending=False, kind="stable")
    known = authors[authors["town"].notna() & authors["is_known"] & authors["has_words"]]
    done = {(each.key, each.is_check) for each in answered}
    guesses = [Question(key) for key in unplaced.index.tolist() if (key, False) not in done]
    wanted = int(np.clip(len(guesses) // _AUTHORS_A_CHECK, LEAST_CHECKS, MOST_CHECKS)) if guesses else 0
    drawn = known.sample(frac=1, random_state=0)["geonames_id"]
    checks = [Question(key, True, int(town)) for key, town in drawn.items() if (key, True) not in done]
    checks = checks[: max(0, wanted - sum(each.is_check for each in answered))]
    turns = [*range(len(guesses)), *range(0, _AUTHORS_A_CHECK * len(checks), _AUTHORS_A_CHECK)]
    everyone = guesses + checks
    return [everyone[at] for at in np.argsort(turns, kind="stable")]


def where_others_live(authors: pd.DataFrame) -> str:
    parts = []
    for areas in (authors["country"], authors["region_name"] + ", " + authors["country"]):
        counts = areas.value_counts()
        named = counts[counts >= max(MIN_USERS_SHOWN, counts.sum() / 100)].head(_AREAS_NAMED)
        parts += [f"{area} {count / counts.sum():.0%}" for area, count in named.items()]
    return "; ".join(parts) or "unknown"


def shown(writing: Writing, hidden_town: int | None, handles: Container[str]) -> dict[str, Any]:
    """What is sent of an author. `handles` are those of the study's accounts, in lower case."""
    own = [writing.user_id, writing.handle, re.split("[.@]", writing.handle)[0]]
    spellings = "|".join(re.escape(name) for name in own if name)
    own_names = re.compile(rf"(?<![a-z0-9])(?:{spellings})(?![a-z0-9])", re.IGNORECASE)

    def masked(trace: re.Match[str]) -> str:
        """A mention of a school or a radio station is a clue, and names nobody in the study."""
        handle = (trace["handle"] or "").lower()
        is_clue = handle and handle not in handles and not TRACE.search(handle.replace("_", " "))
        return trace[0] if is_clue else _MASK

    def clean(text: str) -> str:
        return own_names.sub(_MASK, TRACE.sub(masked, text))[:_MOST_CHARACTERS].translate(_NO_MARKUP)

    location, bio = clean(writing.location), clean(writing.bio)
    if hidden_town is not None:
        location, bio = "", _without_town(bio, location, hidden_town)
    fields = {
        "location": location,
        "bio": bio,
        "language": clean(writing.language),
        "time_zone": clean(writing.time_zone),
        "posts": list(map(clean, writing.posts)),
    }
    return {name: value for name, value in fields.items() if value}


def _without_town(bio: str, location: str, geonames_id: int) -> str:
    """Without the phrases that repeat the location string, or that name the town or one near it."""
    from geoloc.places.finder import Setting, find_places

    towns, phrases = gazetteer(), _PHRASES.findall(bio)
    town = int(np.flatnonzero(towns.geonames_id == geonames_id)[0])
    found = find_places(phrases, Setting.BIO, together=False, namesakes=True)
    miles = miles_between(towns.lat[town], towns.lon[town], towns.lat[found.town], towns.lon[found.town])
    telling = set(found.text[(found.town >= 0) & (miles <= LOCAL_MILES)].tolist())
    # Also inside a hashtag or a handle.
    names = [name for text in (towns.name[town], location.partition(",")[0]) if (name := _squeezed(text))]
    telling |= {at for at, phrase in enumerate(phrases) if any(name in _squeezed(phrase) for name in names)}
    return "".join(phrase for at, phrase in enumerate(phrases) if at not in telling).strip()


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))
