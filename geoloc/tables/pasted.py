"""Headers among the rows, where files were joined end to end."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from geoloc.errors import Refusal
from geoloc.tables.chunk import Chunk
from geoloc.tables.columns import Wanted, key, keys_in, listed, plain_names
from geoloc.tables.header import NAMES_OF_A_HEADER
from geoloc.tables.values import MISSING, is_among, matches, spelled

_A_VALUE = re.compile(r"""["'(\[ ]*[-+]?\d""")
"""How a number, an id or a time starts."""
_ROWS_JUDGED = 200


def without_headers(chunk: Chunk, header: list[str], wanted: Wanted) -> Chunk:
    """A repeat of the header is dropped. After another header, cells would be read as the wrong fields."""
    is_repeat = np.full(len(chunk.cells), len(header) > 1)
    for name, cells in reversed(list(zip(header, chunk.cells.columns, strict=False))):
        if name and is_repeat.any():
            is_repeat &= matches(cells, rf'(?i)^[ \x{{feff}}"]*\Q{name}\E[ "]*$')
    if is_repeat.any():
        chunk.cells, chunk.numbers = chunk.cells.filter(~is_repeat), chunk.numbers[~is_repeat]
    first = chunk.cells[:_ROWS_JUDGED].columns
    numeric = [at for at, cells in enumerate(first) if _are_mostly_values(cells.to_pylist())]
    names = keys_in(wanted.keys, header, *plain_names("hints").values()) - {""}
    for line, cells in _suspects(chunk, numeric, names) if len(first) > 1 else ():
        if _is_a_header(cells, numeric, names):
            raise Refusal(
                f"a second table starts here, with the columns {listed(cells)}, so save each table as a "
                "file of its own and name both",
                line,
            )
    return chunk


def _are_mostly_values(cells: list[str | None]) -> bool:
    return 2 * sum(bool(_A_VALUE.match(cell or "")) for cell in cells) >= len(cells)


def _suspects(chunk: Chunk, numeric: list[int], names: frozenset[str]) -> Iterator[tuple[int, list[str]]]:
    """The lines that are no rows, and the few rows that a quick look does not clear."""
    yield from ((line, re.split("[\t;,|]", text)) for line, (_, text) in chunk.faults.items())
    cells, lines = chunk.cells, chunk.numbers
    for at in numeric:
        if not (is_left := ~matches(cells.column(at), f"^{_A_VALUE.pattern}")).any():
            return
        cells, lines = cells.filter(is_left), lines[is_left]
    texts = map(spelled, cells.columns if numeric else cells.columns[:1])
    keys = (pc.replace_substring_regex(pc.utf8_lower(text), r"[^\pL\d]", "") for text in texts)
    has_a_name = np.any([is_among(each, [*names]) for each in keys], axis=0)
    for line, row in zip(lines[has_a_name].tolist(), cells.filter(has_a_name).to_pylist(), strict=True):
        yield line, [cell or "" for cell in row.values()]


def _is_a_header(cells: list[str], numeric: list[int], names: frozenset[str]) -> bool:
    """Labels such as "home" and "comment" are names too, so something more must set it apart from a row."""
    known = {key(cell) for cell in cells if not cell.startswith(" ")} & names
    if len(known) < NAMES_OF_A_HEADER or any(map(_A_VALUE.match, cells)):
        return False
    has_word_for_number = any(
        cell.lower() not in ("", *MISSING) for at in numeric for cell in cells[at : at + 1]
    )
    return has_word_for_number or (key(cells[0]) in known and 2 * len(known) > len(cells))
