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
_PIN, _HOUSE, _GARDEN, _FLAG_A, _FLAG_Z = map(ord, "📍🏠🏡🇦🇿")
_AND, _FLAG_AA, _HTTP, _HTTPS, _WWW, _AMP = word_keys(["and", flag_word("aa"), "http", "https", "www", "amp"])
_APOSTROPHES = tuple(map(ord, "'’"))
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
    count, gap, is_pinned, tag_end, last = 0, Letter.STOP.value, False, 0, len(characters) - 1
    while at < end:
        code, start = codes[at], at
        kind = characters[min(code, last)].kind
        key = stem = np.uint64(0)
        letters = capitals = small = digits = stop = 0
        tag, has_apostrophe, has_humps = Tag.NONE, False, False
        if code == _AMPERSAND:
            key, at = _AND, at + 1
        elif _FLAG_A <= code <= _FLAG_Z and _FLAG_A <= codes[at + 1] <= _FLAG_Z:
            key = _FLAG_AA + np.uint64(code - _FLAG_A) * POWERS[5]
            key += np.uint64(codes[at + 1] - _FLAG_A) * POWERS[6]
            tag, at, gap = Tag.FLAG, at + 2, max(gap, Letter.LIST.value)
        elif kind == Letter.UNSPACED:
            key, at = np.uint64(characters[code].first), at + 1
        elif kind < Letter.DIGIT:
            if code == _DOT:
                is_short = count > 0 and at - words[count - 1].start <= _ABBREVIATION_LETTERS
                kind = Letter.DOT.value if is_short else Letter.STOP.value
            elif code == _DASH and (codes[at + 1] == _SPACE or codes[at - 1] == _SPACE):
                kind = Letter.LIST.value
            is_pinned |= code in (_PIN, _HOUSE, _GARDEN)
            gap, at = gap if kind == Letter.SILENT else max(gap, kind), at + 1
            continue
        else:
            before = codes[at - 1]
            tag = Tag.HANDLE if before == _AT else Tag.HASHTAG if before == _HASH else Tag.NONE
            if before == _UNDERSCORE and count and words[count - 1].stop == at - 1:
                tag = Tag.HANDLE if words[count - 1].tag == Tag.HANDLE else tag
            while True:
                character = characters[min(codes[at], last)]
                if Letter.DIGIT <= character.kind <= Letter.CASELESS:
                    is_hump = (character.kind == Letter.UPPER and small + digits > 0) or (
                        character.kind == Letter.DIGIT and letters > digits
                    )
                    if capitals > 1 and character.kind == Letter.UPPER:
                        is_hump |= characters[min(codes[at + 1], last)].kind == Letter.LOWER
                    if is_hump and at < tag_end:
                        break
                    has_humps |= is_hump
                    if character.kind != Letter.DIGIT or not digits:
                        stem = (
                            key if character.first == _S or character.kind == Letter.DIGIT else np.uint64(0)
                        )
                    if letters < MAX_LETTERS - 1:
                        key += np.uint64(character.first) * POWERS[letters]
                        key += np.uint64(character.second) * POWERS[letters + 1]
                    letters += 1 + (character.second > 0)
                    capitals += character.kind == Letter.UPPER
                    small += character.kind == Letter.LOWER
                    digits += character.kind == Letter.DIGIT
                    has_apostrophe, stop = codes[at - 1] in _APOSTROPHES and at > start, at + 1
                elif character.kind != Letter.SILENT and not (  # The dots of "U.S." are inside a word.
                    codes[at] == _DOT
                    and at - start == 2 * letters - 1
                    and Letter.LOWER <= characters[min(codes[at + 1], last)].kind <= Letter.UPPER
                    and characters[min(codes[at + 2], last)].kind < Letter.DIGIT
                ):
                    break
                at += 1
            is_address = codes[at] == _AT or (codes[at] == _DOT and _is_host(codes, at, characters))
            if is_address or key in (_HTTP, _HTTPS, _WWW):
                while codes[at] > _SPACE:
                    at += 1
                gap = Letter.STOP.value
                continue
            if key == _AMP and before == _AMPERSAND:
                at += at < end
                continue
        entry = look_up(entries, key)
        if start < tag_end:
            tag = Tag.LONG_HASHTAG
        elif tag == Tag.HASHTAG and has_humps and not entries[entry].does & Does.NAME:
            at, tag_end = start, at
            continue
        word = words[count]
        word.key, word.stem, word.start, word.stop, word.entry = (
            key,
            stem,
            start,
            stop if letters else at,
            entry,
        )
        word.gap, word.tag, word.is_pinned, word.has_apostrophe = gap, tag.value, is_pinned, has_apostrophe
        word.has_digits = digits > 0
        if capitals:
            is_title = small > 0 or letters == 1
            word.case = Case.TITLE.value if is_title else Case.UPPER.value
        else:
            word.case = Case.LOWER.value if small else Case.NUMBER.value if digits else Case.NONE.value
        count, is_pinned = count + 1, False
        gap = Letter.LIST.value if tag == Tag.FLAG else Letter.SPACE.value
    words[count].gap, words[count].is_pinned = Letter.STOP.value, is_pinned
    return count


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
                if entries[look_up(entries, stem)].does & Does.COLLEGE:  # "UCF21"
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
        term.does = 0 if term.tag == Tag.HANDLE and not does & Does.COLLEGE else does
        terms, first = terms + 1, best_last + 1
    words[terms] = words[count]
    words[terms].does = words[terms].entry = words[terms].case = words[terms].tag = 0
    return terms
