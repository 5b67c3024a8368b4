"""Cells into text, ids, numbers and flags.

Text is an Arrow array, with null for an empty cell. Arrow reads what a program wrote. The cells that people
typed or that tools respelled go to a plain function, once for each distinct value.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from geoloc.arrays import Bools, Floats, Ints
from geoloc.errors import Refusal
from geoloc.files.json_text import parsed
from geoloc.files.typed import as_array, text_of

Text: TypeAlias = pa.Array
Cells: TypeAlias = pa.Array | pa.ChunkedArray | pd.Series | list[Any]

MISSING = ("na", "n/a", "#n/a", "nan", "<na>", "nat", "null", "none", "\\n", "-", "–", "—", ".", "?")
NOBODY = (
    "redacted",
    "[redacted]",
    "[deleted]",
    "[removed]",
    "deleted",
    "deleted user",
    "anonymous",
    "unknown",
    "undefined",
)
"""What tools write in place of an author, in any letter case."""
_MISSING_ID = ("NA", "N/A", "#N/A", "NaN", "nan", "<NA>", "NULL", "\\N", "n/a", "None", "null", "-")
_SPREADSHEET_ERRORS = ("#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!")
# A spreadsheet saves TRUE and FALSE in its user's language.
_YES = """1 1.0 1,0 true t yes y protected private locked wahr vrai verdadero verdadeiro vero waar sant
    sann sand tosi prawda pravda igaz doğru истина ja oui sí si sim ✓ ✔ ☑"""
_NO = """0 0.0 0,0 false f no n public unprotected falsch faux falso onwaar falskt usann falsk epätosi fałsz
    nepravda hamis yanliş yanlış ложь nein non não nao nee nej ✗ ✘ ☐"""
_FLAGS = {**dict.fromkeys(_YES.split(), 1.0), **dict.fromkeys(_NO.split(), 0.0)}
_FLOATING_ID = r"^(\d([.,]\d+[eE]\+?|[eE]\+)\d\d?|\d{16,}[.,]0+)$"
# 12.0 is from a column of numbers with gaps; ="12" and '12 are how spreadsheets are told to keep text; and
# b'ann' is a name that Python encoded before it wrote it.
_WRAPPED_ID = r"""^(?:(-?\d+)\.0|=?"(.*)"|'(\d+|[-+=@].*)|b?'(@?\w+)')$"""
_AN_OBJECT = r"""(?s)^(\{\s*(["'].*)?\}|\[.*\])$"""
_UNUSUAL_PROSE = "^b['\"]|<U\\+|<[c-f][0-9a-f]><|\\\\u|[\u00a0\u0300-\u036f\u1100-\u11ff\u3099\u309a]"
"""Text that was respelled, or that has a no-break space or a loose accent."""
_R_ESCAPE = re.compile(r"<U\+(00(?:0[0-9A-F]|10)[0-9A-F]{4}|(?!D[89A-F])[0-9A-F]{4})>")
_R_BYTES = re.compile(r"(<[c-f][0-9a-f]>(<(U\+00)?[89abAB][0-9a-fA-F]>)+)+")
"""UTF-8 that R could not read, often with an emoji in two halves: <ed><U+00A0><U+00BC><ed>..."""
_JSON_ESCAPES = re.compile(r"(\\u[0-9a-fA-F]{4})+")
_THOUSANDS = r"^[1-9]\d{0,2}([,.' \x{a0}\x{202f}]\d{3})+$"
_GROUPED_ID = _THOUSANDS.replace(")+$", "){2,}$")
"""A spreadsheet shows a long id as 9,100,000,002."""
_TYPED_NUMBER = re.compile(r"'?(\()?([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*°?\s*([-)SWNEKkM]?)")
_UNITS = {"-": -1, ")": -1, "S": -1, "W": -1, "K": 1e3, "k": 1e3, "M": 1e6}
_DEGREES = r"[-−+]?\d+(?:[.,]\d+)?(?:[eE]-\d+)?(?:\s*°)?(?:\s*[NSEW]\b)?"
_PAIR = rf"^\D*?(?P<first>{_DEGREES})['\"]?\s*[,;/|\s]\s*['\"]?(?P<second>{_DEGREES})\D*$"


def spelled(cells: Cells) -> Text:
    """Cells of any type as text."""
    if isinstance(cells, list):
        return pa.array(list(map(text_of, cells)), pa.string())
    cells = as_array(cells) if isinstance(cells, pd.Series) else cells
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    if cells.type == pa.float32():  # From 2^24 on it shows digits that it has not kept.
        return spelled([f"{cell:E}" if cell and cell >= 2**24 else cell for cell in _floats(cells)])
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return cells.cast(pa.string())
    return spelled(cells.to_pylist())


def _floats(cells: pa.Array) -> list[float | None]:
    return cells.cast(pa.string()).cast(pa.float64()).to_pylist()  # type: ignore[no-any-return]


def as_text(cells: Cells) -> Text:
    """With no space around it."""
    text = pc.utf8_trim_whitespace(spelled(cells))
    return without(text, pc.equal(text, ""))


def without(text: Text, unwanted: Bools | pa.Array) -> Text:
    return pc.if_else(unwanted, None, text) if pc.any(unwanted).as_py() else text


def to_mask(flags: pa.Array) -> Bools:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]


def is_given(text: Text) -> Bools:
    return to_mask(text.is_valid())


def is_among(text: Text, words: Sequence[str] | Text) -> Bools:
    return to_mask(pc.is_in(text, pa.array(words, pa.string())))


def matches(cells: Cells, pattern: str) -> Bools:
    """Whether each cell holds the pattern, in RE2's syntax."""
    text = spelled(cells)
    if text.null_count == len(text):  # Most of a wide table's columns, and compiling a pattern takes time.
        return np.zeros(len(text), bool)
    return to_mask(pc.match_substring_regex(text, pattern))


def extracted(text: Text, pattern: str) -> Text:
    """What the pattern's one group matches."""
    named = re.sub(r"(?<!\\)\((?!\?)", "(?P<value>", pattern, count=1)
    return as_text(pc.extract_regex(text, named).flatten()[0])


def mapped(text: Text, function: Callable[[str], Any], kind: pa.DataType | None = None) -> pa.Array:
    """The function's value, by default a text, for each cell that is not empty."""
    coded = text.dictionary_encode()
    return pa.array(list(map(function, coded.dictionary.to_pylist())), kind or pa.string()).take(
        coded.indices
    )


def numbers_by(text: Text, function: Callable[[str], float | None]) -> Floats:
    return np.array(mapped(text, function, pa.float64()))


def mended(text: Text, pattern: str, mend: Callable[[str], str | None]) -> Text:
    """Those cells that hold the pattern."""
    odd = matches(text, pattern)
    return pc.replace_with_mask(text, pa.array(odd), mapped(text.filter(odd), mend)) if odd.any() else text


def is_missing(cells: Cells) -> Bools:
    """Whether each cell is empty, or one of the marks that programs write for no value."""
    text = as_text(cells)
    return ~is_given(text) | is_among(pc.ascii_lower(text), MISSING)


def as_prose(text: Text) -> Text:
    """With composed accents and ordinary spaces, whichever program saved it."""
    return mended(text, _UNUSUAL_PROSE, _prose)


def _prose(text: str) -> str:
    """Python writes text that was encoded as b'caf\\xc3\\xa9', and R on Windows writes caf<U+00E9>."""
    if text.isascii():  # Whatever wrote JSON's escapes would have left no other accent.
        text = _JSON_ESCAPES.sub(_unescaped, text)
    if text.startswith(("b'", 'b"')) and isinstance(encoded := parsed(text), bytes):
        text = encoded.decode(errors="replace")
    text = _R_ESCAPE.sub(lambda match: chr(int(match[1], 16)), _R_BYTES.sub(_decoded, text))
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def _decoded(run: re.Match[str]) -> str:
    with suppress(UnicodeError):
        halves = bytes.fromhex(re.sub(r"U\+00|[<>]", "", run[0])).decode(errors="surrogatepass")
        return halves.encode("utf-16", "surrogatepass").decode("utf-16")
    return "\ufffd"


def _unescaped(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", "replace").replace("\0", "")


def naming_someone(text: Text) -> Text:
    return without(text, is_among(pc.ascii_lower(text), NOBODY))


def as_ids(text: Text, lines: Ints | None = None) -> Text:
    """An object or a list is no id. Nor is one that has lost digits, which with `lines` is refused."""
    if pc.all(pc.ascii_is_decimal(text), min_count=0).as_py():
        return text
    ids = _whole_ids(text)
    if lines is not None and ids.null_count > text.null_count:
        at = int(np.argmax(is_given(text) & ~is_given(ids)))
        raise Refusal(
            f"the id {text[at]} was rounded by a spreadsheet or by floating point and has lost digits, so "
            "export the table again with its ids as text",
            int(lines[at]),
        )
    ids = mended(ids, _GROUPED_ID, lambda digits: re.sub(r"\D", "", digits))
    # Accents come composed or not, and digits in full width.
    ids = mended(
        ids, r"[^\x00-\x7f]", lambda id_: unicodedata.normalize("NFKC" if id_.isdecimal() else "NFC", id_)
    )
    ids = naming_someone(as_text(pc.replace_substring_regex(ids, _WRAPPED_ID, r"\1\2\3\4")))
    return without(ids, matches(ids, _AN_OBJECT) | is_among(ids, _MISSING_ID + _SPREADSHEET_ERRORS))


def _whole_ids(text: Text) -> Text:
    """One id that no float can hold, and that is not padded with zeros, shows that `.0` was only added."""
    long = extracted(text, r"^(\d{15,}[1-9])[.,]0+$").drop_null().to_pylist()
    if any(float(each) != int(each) for each in long):
        text = pc.replace_substring_regex(text, r"[.,]0+$", "")
    return mended(text, _FLOATING_ID, _whole_id)


def _whole_id(text: str) -> str | None:
    """R writes 100000 as 1e+05, which loses nothing. A spreadsheet's 1.3E+18 has lost nearly everything."""
    number = Decimal(text.replace(",", "."))
    has_every_digit = number.adjusted() < len(number.as_tuple().digits)
    is_exact = number < 2**53 if has_every_digit else number < 10**15 and "e" in text
    return str(int(number)) if is_exact and not number % 1 else None


def has_rounded_ids(text: Text) -> bool:
    """Also where every digit is shown, but the last ones have become zeros, as no chance would make them."""
    long = text.filter(matches(text, r"^'?\d{18,19}$")).unique()
    lost_digits = _whole_ids(text).null_count > text.null_count
    return lost_digits or (len(long) > 2 and bool(matches(long, "0$" if len(long) > 8 else "00$").all()))


def as_numbers(cells: Cells, *, whole: bool = False) -> Floats:
    """Finite floats, and NaN for the rest. In `whole` numbers 1,234 and 1.234 are thousands."""
    text = as_text(cells)
    if whole:
        text = mended(text, _THOUSANDS, lambda digits: re.sub(r"\D", "", digits))
    try:
        numbers = np.array(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        numbers = numbers_by(text, _number)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _number(text: str) -> float | None:
    """Such as -87,25, 87.25° W, (87.25) and 1.2K."""
    plain = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-").replace(",", ".")
    with suppress(ValueError):
        if typed := _TYPED_NUMBER.fullmatch(plain):
            number, unit = float(typed[2]), _UNITS.get(typed[3], 1)
            return -abs(number) if unit < 0 else round(number * unit) if unit > 1 else number
    return None


def as_pairs(text: Text) -> tuple[Floats, Floats]:
    """The two numbers of cells such as `[53.8, -1.55]` and `POINT (-1.55 53.8)`."""
    first, second = pc.extract_regex(text, _PAIR).flatten()
    return as_numbers(first), as_numbers(second)


def as_flags(cells: Cells) -> Floats:
    """1 for yes, 0 for no, and NaN for the rest."""
    words = pc.index_in(pc.utf8_lower(as_text(cells)), pa.array(list(_FLAGS)))
    return np.array(pa.array(list(_FLAGS.values())).take(words))
