"""Text to words, and words to keys. Names and profile strings go through the same steps."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from geoloc.arrays import Bools, Ints

Keys = NDArray[np.uint64]

# Four times the longest location field of any platform that has a limit. The rest of a text is not read.
MAX_CHARACTERS = 400
MAX_LETTERS = 32


class Gap(IntEnum):
    """What stands before a word."""

    SPACE = 0
    COMMA = 1
    LIST = 2
    ARROW = 3
    START = 4


_GAPS = {"": Gap.SPACE, ",": Gap.COMMA, "|": Gap.LIST, ">": Gap.ARROW, "^": Gap.START}
_PUNCTUATION = {
    **dict.fromkeys("'’‘`´ʻʼʿʾ′ـ", ""),
    **dict.fromkeys(" \t.-‐‑_#@", " "),
    **dict.fromkeys(",()[]:，、،（）：", " , "),
    **dict.fromkeys(">→➡➜➔➝➞➟➠➙➛➤➵➳⇒⇨⇢⇾⟶⟹↠↦»✈🛩🛫🛬🔜", " > "),
    # Letters that are used only as ornaments.
    **dict.fromkeys("ღʚɞ彡ෆೃ࿐ᰔꨄ𐙚୨୧ᥫઇଓᡣꕤꕥ", " | "),
    "&": " and ",
    "ー": "ー",
    "・": " ",
    "\n": " ^ ",
}
_UNSPACED = ("CJK", "HIRAGANA LETTER", "HANGUL SYLLABLE", "IDEOGRAPHIC ITERATION")
_ORNATE_LETTER = re.compile(r"(?:LATIN LETTER SMALL CAPITAL|(?:CIRCLED|SQUARED) LATIN \w+ LETTER) (\w)$")
# Opening with one character class lets `re` skip ahead, which is four times as fast.
_FLAG = re.compile("[🇦-🇿🏴](?:(?<!🏴)[🇦-🇿]|(?<=🏴)[\U000e0061-\U000e007a]{5})")
_CALLING_CODE = re.compile(r"\+(?<![\w+]\+)(\d{2,})")
_DOLLAR_FOR_S = re.compile(r"\$(?:(?<=[^\W\d]{2}\$)|(?=[^\W\d]{4}))")
_FULL_STOP = re.compile(r"\.(?<=\w{4}\.)")
_TURKISH_CASE = re.compile(r"['’](?<=\w{4}.)(?:[dt][ae]n?|l[iıuü])\b", re.IGNORECASE)
_INITIALS = re.compile(r" [A-Za-z](?: {1,2}[A-Za-z])+(?= )")
# Letters without a decomposition, and letters that writers of Arabic and Japanese interchange.
_PLAIN = str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th"} | dict(zip("øłđðıħəةىیکہヶ臺", "olddihaهييكهケ台", strict=True))
)
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u093c\u09bc\u0a3c\u0b3c]")

_LETTER_BASE = 0x9E3779B97F4A7C15
WORD_BASE = np.uint64(0xD1342543DE82EF95)
POWERS = np.array([pow(_LETTER_BASE, n, 1 << 64) for n in range(MAX_LETTERS)], np.uint64)
_INVERSE_POWERS = np.array([pow(_LETTER_BASE, -n, 1 << 64) for n in range(MAX_LETTERS)], np.uint64)


@cache
def spaced(character: str) -> str:
    """A character with spaces around it if it is a gap or a letter of an unspaced script."""
    if character in _PUNCTUATION:
        return _PUNCTUATION[character]
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if ornate := _ORNATE_LETTER.search(name):
        return ornate[1].lower()
    if category in ("Cf", "Me") or name.startswith(("VARIATION", "COMBINING")):
        return ""
    if category == "Zs":
        return " "
    if any(script in name for script in _UNSPACED) and category[0] == "L":
        return f" {unicodedata.normalize('NFKC', character)} "
    if category in ("Lu", "Ll", "Lt", "Lo", "Mn", "Mc", "Nd"):
        return unicodedata.normalize("NFKC", character)
    return " | "


def _with_spaces(text: str) -> str:
    """`spaced` for every character. Bytes are translated five times as fast as `str.translate` allows."""
    plain = text.encode(errors="surrogatepass").translate(_ASCII_SPACING, _ASCII_DROPPED)
    for mark in b",|>&\n":
        plain = plain.replace(bytes([mark]), spaced(chr(mark)).encode())
    pieces = _NOT_ASCII.split(plain.decode(errors="surrogatepass"))
    pieces[1::2] = map(spaced, pieces[1::2])
    return "".join(pieces)


_NOT_ASCII = re.compile("([^\0-\x7f])")
_ASCII_DROPPED = bytes(code for code in range(128) if not spaced(chr(code)))
_ASCII_SPACING = bytes(
    code if code > 127 or chr(code) in "&\n" else ord(spaced(chr(code)).strip() or " ") for code in range(256)
)


def fold(word: str) -> str:
    """A word without its case or accents."""
    if word.isascii():
        return word.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold()))
    return plain if plain.isascii() else unicodedata.normalize("NFC", plain).translate(_PLAIN)


def flag_word(code: str) -> str:
    """The word that stands for the flag of a country, or of a nation such as GBSCT."""
    return f"0flag{code.lower()}"


def calling_word(digits: str) -> str:
    """The word that stands for "+62". With more digits it is a telephone number, and no ZIP code."""
    return f"0call{digits}"


def _spell_flag(flag: re.Match[str]) -> str:
    tags = flag[0].removeprefix("🏴")
    first = 0x1F1E6 if len(tags) == 2 else 0xE0061
    return f"|{flag_word(''.join(chr(ord(tag) - first + ord('a')) for tag in tags))}|"


@dataclass(frozen=True)
class Words:
    """The words of many texts, in order. `spelling` points into `spellings`, the distinct words as typed."""

    text: Ints
    gap: Ints
    spelling: Ints
    spellings: list[str]

    @cached_property
    def folded(self) -> list[str]:
        return list(map(fold, self.spellings))

    @cached_property
    def is_accented(self) -> Bools:
        """For each spelling, whether it is in the Latin script and lost an accent in folding."""
        pairs = zip(self.spellings, self.folded, strict=True)
        return np.array([not a.isascii() and b.isascii() and _has_accent(a) for a, b in pairs], bool)


def _has_accent(word: str) -> bool:
    # The Turkish dot comes and goes with letter case, so it is no evidence.
    return bool(_ACCENTS.search(unicodedata.normalize("NFD", word).replace("\u0307", "")))


def split_words(texts: Sequence[str]) -> Words:
    """Split all the texts at once. "N.Y." is one word, and so is each Han, hiragana or Hangul letter."""
    texts = [unicodedata.normalize("NFC", text[:MAX_CHARACTERS].replace("\n", "|")) for text in texts]
    joined = _FLAG.sub(_spell_flag, "\n" + "\n".join(texts))
    joined = _CALLING_CODE.sub(lambda code: f"|{calling_word(code[1])}|", _DOLLAR_FOR_S.sub("s", joined))
    joined = _FULL_STOP.sub(",", _TURKISH_CASE.sub("", joined)).replace(" -", "|").replace("- ", "|")
    joined = _INITIALS.sub(lambda run: " " + run[0].replace(" ", "").upper(), _with_spaces(joined) + " ")
    pieces = joined.split()
    spellings = list(dict.fromkeys([*_GAPS, *pieces]))
    numbers = dict(zip(spellings, range(len(spellings)), strict=True))
    piece = np.fromiter(map(numbers.__getitem__, pieces), np.int32, len(pieces))
    # The gaps come first among the spellings, so a gap's number is its kind.
    is_word = piece >= len(_GAPS)
    at = np.flatnonzero(is_word)
    gaps = np.maximum.reduceat(np.where(is_word, 0, piece), np.append(0, at))[:-1]
    text = np.cumsum(piece == Gap.START)[at] - 1
    return Words(text, gaps, piece[at] - len(_GAPS), spellings[len(_GAPS) :])


def _terms(words: Sequence[str]) -> Keys:
    letters = np.array(words, f"U{MAX_LETTERS}").view(np.uint32).reshape(-1, MAX_LETTERS)
    return np.asarray(letters * POWERS)


def word_keys(words: Sequence[str]) -> Keys:
    """A polynomial hash of each folded word, from which the keys of its parts follow by arithmetic."""
    return np.asarray(_terms(words).sum(axis=1, dtype=np.uint64))


def extend_keys(phrases: Keys, next_words: Keys) -> Keys:
    """The keys of phrases that have grown by a word."""
    return phrases * WORD_BASE + next_words


class Cuts:
    """For each word and each position in it, the keys of what comes `before`, `after` and `without` it."""

    def __init__(self, words: Sequence[str]) -> None:
        terms = _terms(words)
        through = np.cumsum(terms, axis=1, dtype=np.uint64)
        whole = through[:, -1:]
        self.length: Ints = np.count_nonzero(terms, axis=1)
        self.before: Keys = through - terms
        self.after: Keys = (whole - self.before) * _INVERSE_POWERS
        self.without: Keys = self.before + (whole - through) * _INVERSE_POWERS[1]
