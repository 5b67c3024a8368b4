"""Undoing what other programs did to a string, and removing what only looks like a place."""

import html
import re
from collections.abc import Callable, Sequence

import numpy as np

from geoloc.places.geocoder.spelling import MAX_CHARACTERS

# Each `HOLDS_` pattern opens with one class of characters, so that `re` can skip ahead.
HOLDS_LINK = re.compile(r"[.:](?i:com\b|org\b|net\b|ly/|//)")
_ADDRESS = re.compile(r"[\w.@/:+%?=&-]+")

# R writes <U+00E3> or <e3>, Python \u00e3, \xe3 or b'...', and a web page &atilde;.
_HOLDS_ESCAPE = re.compile(r"""[<\\&'"](?:(?<=<)\w[\w+]+>|(?<=\\)\w|(?<=&)#?\w+;|(?<=^[bu]['"]))""", re.M)
_ESCAPE = re.compile(
    r"<U\+([0-9A-F]{4,8})>|<([89a-f][0-9a-f])>|\\x([0-9a-f]{2})|\\u([0-9a-fA-F]{4})|\\U([0-9a-fA-F]{8})"
)
_PYTHON_LITERAL = re.compile(r"""^[bu](['"])(.*)\1$""")
_ESCAPED_SPACE = re.compile(r"\\[nrt](?![a-z])")
_LAST_CHARACTER = 0x10FFFF

# The first two bytes of a UTF-8 letter, as Windows-1252, Windows-1251 or Mac Roman shows them.
_HOLDS_MOJIBAKE = re.compile("[Â-ðРС√][\x80-\xbfŒœŠšŸŽžƒˆ˜–—‘’‚“”„†‡•…‰‹›€™ЂЃЉЊЌЋЏђѓљњќћџѕ≠≥≤∫]")

# "SC: jane_doe" is on Snapchat, and not in South Carolina.
_HOLDS_COLON = re.compile(":")
_ACCOUNT = re.compile(r"\b(?:sc|amosc|snap|snapchat|ig|insta|instagram|fb|yt|psn|kik) ?: ?\S+", re.IGNORECASE)

# "memphis10" is two words, though a handle stays whole. "〽️emphis" has a sign for its first letter.
_HOLDS_NUMBERED = re.compile(r"[0-9](?<=[a-z]{4}.)")
_NUMBERED = re.compile(r"(@\w+)|(?<=[a-z]{4})(?=[0-9]+\b)")
_SIGN_FOR_M = re.compile("〽\ufe0f?(?=[a-z])")

# Five digits could be any country's postcode, but these forms are American. Then "9 0 1" is an area code.
_HOLDS_DIGITS = re.compile(r"\d(?:\d{4}| +\d +\d)")
_ZIP_CODE = re.compile(r"\bzip ?(?:code)?\W{0,3}(\d{5})\b|^(\d{5})-\d{4}\b", re.IGNORECASE)
_SPACED_DIGITS = re.compile(r"^(\d) +(\d) +(\d)\b")

_LANGUAGE = (
    "(?:eng?|esp?|spa|pt|br|fra?|de|ger|ita?|nl|tr|gr|ru|rus|pl|sv|se|fi|ja|jpn?|ko|kor|kr|zh|cn|ara?|"
    "id|ina|ind|th|ph|fil|cat|ua)"
)
_HOLDS_LANGUAGES = re.compile(r"[Ee](?<!\w.)[Nn][Gg]?\b")
_LANGUAGES = re.compile(rf"\b{_LANGUAGE}(?:\W{{1,3}}{_LANGUAGE}\b)+", re.IGNORECASE)


def clean(texts: Sequence[str]) -> list[str]:
    """The start of each text, as its writer typed it, less links, account names and lists of languages."""
    texts = [text[:MAX_CHARACTERS] for text in texts]
    joined = Joined(texts)
    for is_needed, mend in _STEPS:
        rows = joined.rows_with(is_needed)
        for at in rows:
            texts[at] = mend(texts[at])
        # What was escaped may be garbled or a link in its turn.
        if rows and mend is _unescape:
            joined = Joined(texts)
    return texts


class Joined:
    """Texts as one string, which is searched several times as fast as each of them in turn."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._joined = "\n".join(texts)
        self._stops = np.cumsum(np.fromiter(map(len, texts), np.intp, len(texts)) + 1)

    def rows_with(self, pattern: re.Pattern[str]) -> list[int]:
        starts = [found.start() for found in pattern.finditer(self._joined)]
        return list(dict.fromkeys(np.searchsorted(self._stops, starts, "right").tolist()))


def _unescape(text: str) -> str:
    text = _ESCAPED_SPACE.sub("|", _PYTHON_LITERAL.sub(r"\2", text))
    text = _ESCAPE.sub(lambda code: chr(min(int(code[code.lastindex or 0], 16), _LAST_CHARACTER)), text)
    # A flag may have been written as surrogate pairs.
    return html.unescape(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _fix_encoding(text: str) -> str:
    import ftfy

    return ftfy.fix_encoding(text)


def _without_links(text: str) -> str:
    return _ADDRESS.sub(lambda word: "|" if HOLDS_LINK.search(word[0]) else word[0], text)


def _without_languages(text: str) -> str:
    """Only a list that has English, since "DE / NL" is more often two countries."""
    return _LANGUAGES.sub(lambda run: "|" if _HOLDS_LANGUAGES.search(run[0]) else run[0], text)


_STEPS: tuple[tuple[re.Pattern[str], Callable[[str], str]], ...] = (
    (_HOLDS_ESCAPE, _unescape),
    (_HOLDS_MOJIBAKE, _fix_encoding),
    (HOLDS_LINK, _without_links),
    (_HOLDS_COLON, lambda text: _ACCOUNT.sub("|", text)),
    (_HOLDS_LANGUAGES, _without_languages),
    (_HOLDS_NUMBERED, lambda text: _NUMBERED.sub(lambda found: found[1] or " ", text)),
    (_SIGN_FOR_M, lambda text: _SIGN_FOR_M.sub("M", text)),
    (_HOLDS_DIGITS, lambda text: _SPACED_DIGITS.sub(r"\1\2\3", _ZIP_CODE.sub(r"\1\2, USA", text))),
)
