"""Some rows of a table, read field by field. A row is rejected for the first fault found in it."""

import unicodedata
from collections.abc import Callable
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geoloc.arrays import Bools, Floats, Ints
from geoloc.etl.batch import Batch
from geoloc.etl.tables.cells import Cells
from geoloc.etl.tables.layouts import Fields
from geoloc.etl.tables.recognition import TablePlan
from geoloc.study.ids import NOBODY
from geoloc.tables import values
from geoloc.tables.values import Text, is_among, is_given, is_missing, without

_MAX_COUNT = 2**31 - 1
_NO_TEXT = ("NA", "NULL", "NaN", "nan", "None", "\\N")


class Rows:
    """A field that the table lacks reads as empty."""

    def __init__(self, cells: Cells, lines: Ints, plan: TablePlan, fields: Fields, batch: Batch) -> None:
        self.cells, self.lines, self.plan, self.fields, self.batch = cells, lines, plan, fields, batch
        self.good = np.ones(len(lines), bool)
        self.reasons = np.full(len(lines), None, object)
        """Why each row was rejected."""

    def reject(self, faulty: Bools, reason: str) -> None:
        newly = faulty & self.good
        self.reasons[newly] = reason
        self.good &= ~newly

    def doubt(self, faulty: Bools, reason: str) -> None:
        """A post or a profile can do without the cell at fault. A home, a check-in or a tie cannot."""
        if self.plan.kind not in ("posts", "profiles"):
            self.reject(faulty, reason)
        elif count := int((faulty & self.good).sum()):
            self.batch.details[f"cells left out, as {reason}"] += count

    def read(self, name: str, convert: Callable[[Text], Text] = lambda text: text) -> Text:
        """In each row, the first value that a column of this field gives."""
        texts = [
            convert(self.cells.read(column, ", " if name == "location" else " "))
            for column in self.fields.get(name, ())
        ]
        return reduce(pc.coalesce, texts) if texts else self.cells.empty

    def parsed(
        self, name: str, parse: Callable[[Text], Floats] = values.as_numbers, what: str = "a number"
    ) -> Floats:
        """NaN where there is no value, or none that can be read."""
        numbers = np.full(len(self.lines), np.nan)
        for column in self.fields.get(name, ()):
            gaps = np.isnan(numbers)
            numbers[gaps] = parse(self.cells.read(column).filter(gaps))
        if name in self.fields and np.isnan(numbers).any():
            self.doubt(np.isnan(numbers) & ~is_missing(self.read(name)), f"{name} is not {what}")
        return numbers

    def ids(self, name: str, *, required: bool = False) -> Text:
        """A rounded id refuses the table if it is `required`, and is otherwise unknown."""
        ids = self.read(name, lambda text: values.as_ids(text, self.lines if required else None))
        if self.plan.has_x_before_ids:
            ids = pc.replace_substring_regex(ids, r"^x(\d+)$", r"\1")
        if required:
            self.reject(~is_given(ids), f"no {name}")
        return ids

    def keys(self, ids: Text, are_handles: bool = False) -> Ints:
        """Of accounts, with `NOBODY` for an empty cell."""
        if not are_handles and (plain := plain_keys(ids)) is not None:
            return plain
        coded = ids.dictionary_encode()
        distinct = coded.dictionary.to_pylist()
        keys = self.batch.keys(list(map(self.batch.handle, distinct)) if are_handles else distinct)
        return np.append(keys, NOBODY)[coded.indices.fill_null(-1).to_numpy()]  # type: ignore[no-any-return]

    def word(self, name: str) -> Text:
        """A short text, which is missing where a program wrote its mark for no value."""
        return self.read(name, lambda text: without(text, is_among(text, _NO_TEXT)))

    def handles(self, name: str) -> Text:
        handles = values.mended(self.word(name), r"^b'\w+'$", lambda encoded: encoded[2:-1])
        return values.naming_someone(pc.utf8_ltrim(handles, "'@"))

    def codes(self, name: str) -> Text:
        """Such as a language's, however they were typed."""
        return values.mapped(
            self.word(name), lambda code: unicodedata.normalize("NFKC", code).lower().rstrip(".")
        )

    def prose(self, name: str) -> Text:
        text = values.as_prose(self.read(name) if name == "text" else self.word(name))
        if self.plan.layout.escaped_line_breaks:
            text = values.mended(
                text, r"\\[nr]", lambda words: words.replace("\\n", "\n").replace("\\r", "\r")
            )
        return text

    def counts(self, name: str) -> Floats:
        counts = self.parsed(name, lambda text: values.as_numbers(text, whole=True))
        self.doubt(counts < 0, f"{name} is negative")
        return np.where(counts < 0, np.nan, np.ceil(counts).clip(0, _MAX_COUNT))

    def flags(self, name: str) -> Floats:
        """0 for a plain no, NaN for no value, and 1 for all else."""
        flags = np.full(len(self.lines), np.nan)
        for text in map(self.cells.read, reversed(self.fields.get(name, ()))):
            flags = np.where(is_missing(text), flags, values.as_flags(text) != 0)
        return flags


def plain_keys(ids: Text) -> Ints | None:
    """The quick way, where each id is a number that is its own key."""
    if not pc.all(pc.and_not(pc.ascii_is_decimal(ids), pc.starts_with(ids, "0")), min_count=0).as_py():
        return None
    try:
        return ids.cast(pa.int64()).fill_null(NOBODY).to_numpy()  # type: ignore[no-any-return]
    except pa.ArrowInvalid:
        return None
