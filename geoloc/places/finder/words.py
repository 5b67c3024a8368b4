"""Cutting a text into terms: the longest phrases that the index knows, and single words between them.

Words get the keys that `spelling` gives them. Links and e-mail addresses are no words.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from geoloc.arrays import Ints
from geoloc.kernels import kernel
from geoloc.places.geocoder.spelling import MAX_LETTERS, POWERS, WORD_BASE, flag_word, word_keys
from geoloc.places.prose_index import HUNDREDTHS, MIXER, SPARE_ENTRIES, Does, Letter

Records = Any


class Case(IntEnum):
    NONE = 0
    NUMBER = 1
    LOWER = 2
    TITLE = 3
    UPPER = 4


class Tag(IntEnum):
    """What a word is part of."""

    NONE = 0
    HASHTAG = 1
    LONG_HASHTAG = 2  # of several words
    HANDLE = 3
    FLAG = 4


# `stem` is the key without a final "s" or number, if there is one. `gap` is what stands before the word.
TERM = np.dtype(
    [("key", "u8"), ("stem", "u8"), *((field, "i4") for field in ("start", "stop", "entry", "does"))]
    + [
        (field, "u1")
        for field in ("gap", "case", "tag", "words", "is_pinned", "has_apostrophe", "has_digits")
    ],
    align=True,
)
_DOT, _DASH, _HASH, _AT, _AMPERSAND, _SLASH, _UNDERSCORE, _SPACE, _S = map(ord, ".-#@&/_ s")
_FLAG_A, _FLAG_Z = map(ord, "🇦🇿")
_AND, _FLAG_AA, _HTTP, _HTTPS, _WWW, _AMP = word_keys(["and", flag_word("aa"), "http", "https", "www", "amp"])
_PINS, _APOSTROPHES = tuple(map(ord, "📍🏠🏡")), tuple(map(ord, "'’"))
_ABBREVIATION_LETTERS = 2
_FAMOUS_WEIGHT = 5.8 * HUNDREDTHS


@kernel
def look_up(entries: Records, key: np.uint64) -> int:
    """The entry of a key, or 0."""
    mixed, half = key * MIXER, np.uint64(32)
    at = 1 + np.int64((mixed >> half) * np.uint64(len(entries) - SPARE_ENTRIES) >> half)
    while entries[at].check:
        if entries[at].check == np.uint32(mixed | np.uint64(1)):
            return int(at)
        at += 1
    return 0


@kernel
def split(codes: Ints, at: int, end: int, characters: Records, entries: Records, words: Records) -> int:
    """Fill in the words of `codes[at:end]`, and return how many there are. Two line ends follow the text."""
    count, gap, is_pinned, tag_end = 0, Letter.STOP.value, False, 0
    while at < end:
        code, before, start, word = codes[at], codes[at - 1], at, words[count]
        character, tag, has_humps = characters[min(code, len(characters) - 1)], Tag.NONE, False
        word.stem = word.case = word.has_digits = 0
        if Letter.DIGIT <= character.kind <= Letter.CASELESS:
            tag = Tag.HANDLE if before == _AT else Tag.HASHTAG if before == _HASH else Tag.NONE
            if before == _UNDERSCORE and count and words[count - 1].tag == Tag.HANDLE:
                tag = Tag.HANDLE
            at, has_humps = _read_word(codes, at, at < tag_end, characters, word)
            is_address = codes[at] == _AT or (codes[at] == _DOT and _is_host(codes, at, characters))
            if is_address or word.key in (_HTTP, _HTTPS, _WWW):
                while codes[at] > _SPACE:
                    at += 1
                gap = Letter.STOP.value
                continue
            if word.key == _AMP and before == _AMPERSAND:
                at += at < end
                continue
        elif character.kind == Letter.UNSPACED or code == _AMPERSAND:
            word.key = _AND if code == _AMPERSAND else np.uint64(character.first)
            word.stop = at = at + 1
        elif _FLAG_A <= code <= _FLAG_Z and _FLAG_A <= codes[at + 1] <= _FLAG_Z:
            word.key = _FLAG_AA + np.uint64(code - _FLAG_A) * POWERS[5]
            word.key += np.uint64(codes[at + 1] - _FLAG_A) * POWERS[6]
            word.stop = at = at + 2
            tag, gap = Tag.FLAG, max(gap, Letter.LIST.value)
        else:
            kind = character.kind
            if code == _DOT:
                is_short = count > 0 and at - words[count - 1].start <= _ABBREVIATION_LETTERS
                kind = Letter.DOT.value if is_short else Letter.STOP.value
            elif code == _DASH and _SPACE in (before, codes[at + 1]):
                kind = Letter.LIST.value
            is_pinned |= code in _PINS
            gap, at = gap if kind == Letter.SILENT else max(gap, kind), at + 1
            continue
        word.entry = look_up(entries, word.key)
        if start < tag_end:
            tag = Tag.LONG_HASHTAG
        elif tag == Tag.HASHTAG and has_humps and not entries[word.entry].does & Does.NAME:
            at, tag_end = start, at  # Read it again, as several words.
            continue
        word.start, word.gap, word.tag, word.is_pinned = start, gap, tag.value, is_pinned
        count, is_pinned = count + 1, False
        gap = Letter.LIST.value if tag == Tag.FLAG else Letter.SPACE.value
    words[count].gap, words[count].is_pinned = Letter.STOP.value, is_pinned
    return count


@kernel
def _read_word(codes: Ints, at: int, to_hump: bool, characters: Records, word: Records) -> tuple[int, bool]:
    """Spell the word at `at` into `word`. Returns its end, and whether it has humps, as "NewYork" does."""
    key = stem = np.uint64(0)
    letters = capitals = small = digits = 0
    start, stop, has_humps, last = at, at, False, len(characters) - 1
    while True:
        character = characters[min(codes[at], last)]
        kind = character.kind
        if Letter.DIGIT <= kind <= Letter.CASELESS:
            if kind == Letter.LOWER:
                small += 1
            else:
                is_hump = (kind == Letter.UPPER and small + digits > 0) or (
                    kind == Letter.DIGIT and letters > digits
                )
                if kind == Letter.UPPER and capitals > 1:  # The "N" of "#USNews".
                    is_hump |= characters[min(codes[at + 1], last)].kind == Letter.LOWER
                if is_hump and to_hump:
                    break
                has_humps |= is_hump
                capitals, digits = capitals + (kind == Letter.UPPER), digits + (kind == Letter.DIGIT)
            if kind != Letter.DIGIT or digits == 1:
                stem = key if character.first == _S or kind == Letter.DIGIT else np.uint64(0)
            if letters < MAX_LETTERS - 1:
                key += np.uint64(character.first) * POWERS[letters]
                key += np.uint64(character.second) * POWERS[letters + 1]
            letters, stop = letters + 1 + (character.second > 0), at + 1
        elif kind != Letter.SILENT and not (  # The dots of "U.S." are inside a word.
            codes[at] == _DOT
            and at - start == 2 * letters - 1
            and Letter.LOWER <= characters[min(codes[at + 1], last)].kind <= Letter.UPPER
            and characters[min(codes[at + 2], last)].kind < Letter.DIGIT
        ):
            break
        at += 1
    word.has_apostrophe = letters > 1 and codes[stop - 2] in _APOSTROPHES
    is_initials = letters > 1 and codes[stop] == _DOT and codes[stop - 2] == _DOT
    word.key, word.stem, word.stop, word.has_digits = key, stem, stop + is_initials, digits > 0
    if capitals:
        word.case = Case.TITLE.value if small or letters == 1 else Case.UPPER.value
    else:
        word.case = Case.LOWER.value if small else Case.NUMBER.value if digits else Case.NONE.value
    return at, has_humps


@kernel
def _is_host(codes: Ints, dot: int, characters: Records) -> bool:
    """Whether two or three small letters follow a dot and end the word, as in "boston.com"."""
    at = dot + 1
    while codes[at] < len(characters) and characters[codes[at]].kind == Letter.LOWER:
        at += 1
    return 2 < at - dot <= 4 and (codes[at] == _SLASH or codes[dot + 1] in (ord("c"), ord("o"), ord("n")))


@kernel
def join(words: Records, count: int, entries: Records) -> int:
    """Replace the words by terms, and return how many there are. An empty term follows the last."""
    terms = first = 0
    while first < count:
        key, entry, last = words[first].key, words[first].entry, first
        best, best_last, ending = entry, first, 0
        stem = words[first].stem
        while True:
            word = words[last]
            if stem and word.has_digits:
                if entries[look_up(entries, stem)].does & Does.AFFILIATION:  # "UCF21"
                    best, best_last = look_up(entries, stem), last
            # "Florida's", and "Floridas" for a famous place.
            elif stem and (word.has_apostrophe or (word.case == Case.TITLE and not entries[entry].does)):
                owner = look_up(entries, stem)
                least = entries[entry].weight if word.has_apostrophe else _FAMOUS_WEIGHT
                if entries[owner].weight > least and not entries[entry].does & Does.NOT_A_PLACE:
                    best, best_last, ending = owner, last, 1 + word.has_apostrophe
            last += 1
            if not entries[entry].does & Does.CONTINUES or words[last].gap > Letter.DOT:
                break
            stem = key * WORD_BASE + words[last].stem if words[last].stem else np.uint64(0)
            key = key * WORD_BASE + words[last].key
            entry = look_up(entries, key)
            does = entries[entry].does
            # A village's name is written in one case, and "the state's" is not "the States".
            is_even = (words[first].case == Case.LOWER) == (words[last].case == Case.LOWER)
            is_name = does & Does.NAME and (is_even or entries[entry].weight >= _FAMOUS_WEIGHT)
            is_name = is_name and not (words[last].has_apostrophe and stem and words[last].case == Case.LOWER)
            if is_name or does & (Does.NAME - 1):
                best, best_last, ending = entry, last, 0
        stop, length = words[best_last].stop - ending, best_last - first + 1
        does = entries[best].does
        if not does & Does.NAME:  # "Based in" does what its words do.
            does |= entries[words[first].entry].does & Does.PRESENT
            does |= entries[words[best_last].entry].does & (Does.LOCATIVE | Does.PREPOSITION)
        words[terms] = words[first]
        term = words[terms]
        term.stop, term.entry, term.words = stop, best, length
        term.does = 0 if term.tag == Tag.HANDLE and not does & Does.AFFILIATION else does
        terms, first = terms + 1, best_last + 1
    words[terms] = words[count]
    words[terms].does = words[terms].entry = words[terms].case = words[terms].tag = 0
    return terms
