"""One block of a table: from its cells to facts, and the account of its lines."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from hashlib import sha256
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geoloc.arrays import Floats, Ints
from geoloc.errors import Refusal
from geoloc.etl.batch import Batch
from geoloc.etl.tables.cells import AN_OBJECT, Cells
from geoloc.etl.tables.fields import PUBLIC_FIELDS, Reading, Summary
from geoloc.etl.tables.flat_json import is_table
from geoloc.etl.tables.recognition import TablePlan, recognise
from geoloc.etl.tables.rows import Rows
from geoloc.etl.tables.sample import MOSTLY
from geoloc.etl.tables.storing import store
from geoloc.etl.tables.x_ids import agree, times_in
from geoloc.files.blocks import Block
from geoloc.files.inputs import Input
from geoloc.study.erased import NEVER
from geoloc.study.ids import NOBODY, handle_key
from geoloc.study.ledger import Tally
from geoloc.tables.chunk import hashes_of
from geoloc.tables.reading import TableBlock
from geoloc.tables.times import DAY_SECONDS, YEAR_LAST, as_times, day_comes_first, in_both_orders, respelled
from geoloc.tables.values import Text, is_given, is_missing, mapped, matches, naming_someone, without

_TOTAL = re.compile(r"\s*((grand |sub)?totals?|sum):?\s*", re.IGNORECASE)
_NOT_QUOTED = {"name", "text", "bio"}


class TableReader(TableBlock):
    """Asking for its `plan` refuses a table for its columns, and storing it refuses one for its values."""

    def __init__(self, block: Block, reading: Reading, file: Path | None = None, salt: str = "") -> None:
        """`file` is where the whole table can be read again. `salt` is for the hashes of display names."""
        super().__init__(block, reading.wanted())
        self._reading, self._file, self._salt = reading, file, salt

    @cached_property
    def plan(self) -> TablePlan:
        if not self.block.head:
            return recognise(self.head, self._reading)
        return _plan(Block("", 0, b"", self.block.syntax, self.block.head), self._reading)

    @cached_property
    def hashes(self) -> Ints:
        return self.chunk.hashes()

    def rows(self, plan: TablePlan, batch: Batch) -> Rows:
        """With those rejected that are not rows of the table at all."""
        chunk = self.chunk
        rows = Rows(Cells(chunk.cells), chunk.numbers, plan, plan.fields, batch)
        rows.reject(np.isin(chunk.numbers, list(chunk.faults)), "unreadable")
        if len(chunk.cells) > 1 and any(
            _TOTAL.fullmatch(str(cells[-1])) for cells in chunk.cells.columns[:2]
        ):
            rows.reject(chunk.numbers == chunk.numbers[-1], "a row of totals")
        return rows

    def users(self, rows: Rows) -> Text:
        if "source_id" in rows.fields:
            return rows.ids("source_id", required=True)
        if "name" in rows.fields:
            rows.reject(~is_given(naming_someone(rows.cells.at(rows.fields["name"][0].column))), "no name")
            names = pc.binary_join_element_wise(
                rows.prose("name"), respelled(rows.read("joined")).fill_null(""), ""
            )
            return mapped(names, lambda name: f"name-{sha256((self._salt + name).encode()).hexdigest()[:16]}")
        if "user_id" not in rows.fields:
            return self._one_for_each_row(rows)
        ids = rows.ids("user_id", required=True)
        ids = ids if rows.plan.knows_ids else pc.utf8_ltrim(ids, "@")
        if len(rows.batch.erased.hashes):  # A handle may bring back an account that was erased by its id.
            handles = ids.filter(matches(ids, r"\D")).unique().to_pylist()
            erased = rows.batch.erased.up_to(
                np.array([handle_key(each.lstrip("@")) for each in handles], np.int64)
            )
            for at in np.flatnonzero(erased != NEVER):
                rows.batch.erase(handles[at], up_to=erased[at])
        return ids

    def _one_for_each_row(self, rows: Rows) -> Text:
        """By what a row says, so that it keeps its user when other rows or columns are added."""
        said = [rows.read(name) for name in sorted(rows.fields)]
        is_telling = bool(rows.fields.keys() & {"post_id", "created_at"})
        earlier, users = Counter[int](), []
        for hash_ in hashes_of(said, len(rows.lines)).view(np.uint64).tolist():
            earlier[hash_] += 1
            users.append(f"row-{hash_:016x}-{0 if is_telling else self.block.number}-{earlier[hash_]}")
        return without(pa.array(users, pa.string()), ~np.any([is_given(text) for text in said], axis=0))

    def times(self, rows: Rows, name: str) -> Floats:
        """A stated time gives way to that in the post's id, where it is the same one in another zone."""
        in_ids = times_in(rows.ids("post_id") if name == "created_at" else rows.cells.empty)
        text, day_first = rows.read(name), None
        if (unclear := matches(text, YEAR_LAST)).any() and (day_first := day_comes_first(text)) is None:
            fits = (abs(in_both_orders(text) - in_ids) < 2 * DAY_SECONDS).mean(axis=1) > MOSTLY
            day_first = bool(fits[0]) if fits.any() else self._day_first()
            if day_first is None:
                raise Refusal(
                    f"the date {text[int(unclear.argmax())]} could have its day or its month first, so "
                    "write the year first, as in 2024-01-31, or leave the dates out by --field created_at=",
                    int(rows.lines[unclear][0]),
                )
        stated = rows.parsed(name, partial(as_times, day_first=bool(day_first)), "a time")
        is_wanted = rows.plan.is_of_x and ("created_at", "") not in self._reading.fields
        return np.where(agree(stated, in_ids) | (np.isnan(stated) & is_wanted), in_ids, stated)

    def _day_first(self) -> bool | None:
        if self._file is None:
            return day_comes_first(Cells(self.head.sample).read(self.plan.fields["created_at"][0]))
        return _day_first_in(self._file, self._file.stat().st_mtime_ns, self.block.member, self._reading)

    def store(self, batch: Batch) -> tuple[Tally, Summary, Ints]:
        """Also returns the key of each row's user, which is `NOBODY` where the row is rejected."""
        rows = self.rows(self.plan, batch)
        users = self.users(rows)
        rows.reject(~is_given(users), "no user_id")
        keys = store(rows, users, self.times, self.hashes)
        return self._tally(rows), self._summary(rows.cells), np.where(rows.good, keys, NOBODY)

    def _tally(self, rows: Rows) -> Tally:
        """Of a rejected row, only those fields are quoted that could be at fault."""
        loaded, bad = int(rows.good.sum()), Cells(self.chunk.cells.filter(~rows.good))
        tally = Tally(loaded, usable=loaded)
        quoted = {each.column for name in rows.fields.keys() - _NOT_QUOTED for each in rows.fields[name]}
        texts = [bad.at(name).to_pylist() for name in bad.header] if loaded < len(rows.lines) else []
        for line, reason, *row in zip(
            rows.lines[~rows.good].tolist(), rows.reasons[~rows.good], *texts, strict=True
        ):
            if any(row) or line in self.chunk.faults:
                shown = "\t".join(
                    cell or "" for name, cell in zip(bad.header, row, strict=True) if name in quoted
                )
                tally.keep(line, *self.chunk.faults.get(line, (reason, shown)))
        tally.rejected = len(tally.rejections)
        tally.blank = self.chunk.lines - loaded - tally.rejected
        return tally

    def _summary(self, cells: Cells) -> Summary:
        def described(name: str) -> str:
            if self.head.dialect.by_order:
                return f"column {cells.header.index(plan.fields[name][0].column) + 1}"
            return " or ".join({" + ".join(each.parts): None for each in plan.fields[name]})

        def has_values(text: Text) -> bool:
            return not (is_missing(text) | matches(text, AN_OBJECT)).all()

        plan = self.plan
        columns = {name: described(name) for name in (*PUBLIC_FIELDS, *plan.fields) if name in plan.fields}
        unused = {name: way for name, way in plan.unused.items() if has_values(cells.at(name))}
        return Summary(
            plan.layout.name, plan.kind, columns, unused, plan.notes, plan.passed_over, self.block.encoding
        )


@lru_cache(4)
def _plan(head: Block, reading: Reading) -> TablePlan:
    return recognise(TableReader(head, reading).head, reading)


def tables_in(source: Input, reading: Reading) -> Iterator[TableReader]:
    """Each block of it that loading takes for a table's."""
    for block, _ in source.blocks(reading.encoding):
        if block.refused:
            raise Refusal(str(block.problem))
        table = TableReader(block, reading)
        if not block.problem and is_table(block, table.data, reading):
            yield table


@lru_cache(4)
def _day_first_in(file: Path, changed_ns: int, member: str, reading: Reading) -> bool | None:
    """By the first block of a whole table whose dates leave no doubt."""
    for table in tables_in(Input(file), reading):
        for column in table.plan.fields.get("created_at", ()) if table.block.member == member else ():
            if (order := day_comes_first(Cells(table.chunk.cells).read(column))) is not None:
                return order
    return None
