"""Rows with too few or too many cells. One is mended if only one way makes it look like the sound rows."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from geoloc.tables.contents import NUMERIC, WORDS, Content, content_of

_MOST_LINES = 20
"""Of a row that line breaks have cut up."""
_SPACED = "starts with a space"
"""As the rest of a sentence does, after a comma that was taken for a separator."""


def _look(cell: str) -> str:
    content = content_of(cell)
    if content in WORDS:
        return _SPACED if cell[0] == " " else Content.PROSE
    return Content.NUMBERS if content in NUMERIC else content


def mend(
    broken: dict[int, tuple[list[str] | None, str]],
    sound_rows: Sequence[Sequence[str]],
    width: int,
    separator: str,
) -> tuple[dict[int, list[str]], dict[int, tuple[str, str]]]:
    """From each line's cells, if its quotes close, and its text: rows, and the faults that remain."""
    mender, rows, faults, done = _Mender(sound_rows, width, separator), {}, {}, 0
    for line, (cells, text) in broken.items():
        if line <= done:
            continue
        following = (broken[at][0] if at in broken else None for at in range(line + 1, line + _MOST_LINES))
        if cells and (rejoined := mender.rejoined(cells, following)):
            rows[line], done = rejoined[0], line + rejoined[1]
        elif cells and (row := mender.mended(cells)):
            rows[line] = row
        else:
            rows[line] = mender.sure_cells(cells or text.split(separator or "\n")[:-1])
            too = "few" if cells and len(cells) < width else "many"
            faults[line] = (f"too {too} cells" if cells else "a quote is never closed", text)
    return rows, faults


class _Mender:
    def __init__(self, sound_rows: Sequence[Sequence[str]], width: int, separator: str) -> None:
        self._separator, self._width = separator, width
        self._looks = [{_look(row[at]) for row in sound_rows} for at in range(width)]

    def _fits(self, at: int, cell: str) -> bool:
        return not self._looks[at] or _look(cell) in self._looks[at]

    def _fitting(self, rows: Iterable[list[str]]) -> set[tuple[str, ...]]:
        return {tuple(row) for row in rows if all(map(self._fits, range(self._width), row))}

    def mended(self, cells: list[str]) -> list[str] | None:
        """With its last cells, which some writers leave off, or with the separators of one cell put back."""
        if (extra := len(cells) - self._width) > 0:
            ways = self._fitting(
                [*cells[:at], self._separator.join(cells[at : at + extra + 1]), *cells[at + extra + 1 :]]
                for at in range(self._width)
                if Content.PROSE in self._looks[at]
            )
            return list(ways.pop()) if len(ways) == 1 else None
        padded = cells + [""] * -extra
        if 2 * len(cells) <= self._width or not self._fitting([cells]):
            return None
        gaps = ([*cells[:at], *[""] * -extra, *cells[at:]] for at in range(len(cells)) if self._looks[at])
        return None if self._fitting(gaps) - {tuple(padded)} else padded

    def rejoined(
        self, cells: list[str], following: Iterable[list[str] | None]
    ) -> tuple[list[str], int] | None:
        """A row whose text has line breaks and no quotes around it, and how many more lines it takes."""
        for taken, more in enumerate(following, 1):
            if not more or len(cells) >= self._width:
                break
            cells = [*cells[:-1], f"{cells[-1]}\n{more[0]}", *more[1:]]
            if len(cells) == self._width and self._fitting([cells]):
                return cells, taken
        return None

    def sure_cells(self, cells: list[str]) -> list[str]:
        """Of a row that cannot be mended: its cells up to the first that may be out of place."""
        sure = takewhile(lambda at: self._fits(at, cells[at]), range(min(len(cells), self._width)))
        kept = [cells[at] for at in takewhile(lambda at: not at or _look(cells[at]) != Content.PROSE, sure)]
        return kept + [""] * (self._width - len(kept))
