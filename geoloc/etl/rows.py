"""Rows beside their authors: the inputs' own once more after loading, and those of any other table."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from xxhash import xxh3_128_hexdigest

from geoloc.arrays import Ints
from geoloc.errors import InputError, Refusal, StudyError
from geoloc.etl.filters import Filters
from geoloc.etl.load.coordinator import load_inputs
from geoloc.etl.load.versions import reading_of
from geoloc.etl.tables.cells import Cells
from geoloc.etl.tables.fields import Reading, make_reading
from geoloc.etl.tables.flat_json import trial_batch
from geoloc.etl.tables.geotags import geotags
from geoloc.etl.tables.links import reposts
from geoloc.etl.tables.reading import TableReader, tables_in
from geoloc.etl.tables.recognition import recognise_ids
from geoloc.etl.tables.storing import post_ids, text_of
from geoloc.files import typed
from geoloc.files.inputs import Input, find_inputs
from geoloc.files.temporary import temporary_folder
from geoloc.study import inputs, ledger, posts
from geoloc.study.derived import holders
from geoloc.study.erased import Erased
from geoloc.study.file import Study, open_study
from geoloc.study.inputs import Loaded

_IMPERSONAL = {
    *("text", "created_at", "seen_at", "lang", "visibility", "location", "time_zone", "utc_offset"),
    *("followers", "following", "protected", "place_type", "place_country", "kind", "direction", "count"),
    *("is_reply", "is_repost"),
}


class OwnRows:
    """Each table's rows and then the dumps' posts, some at a time, with the key of each one's author."""

    def __init__(self, study: Study, sources: Sequence[Input], numbers: Sequence[int]) -> None:
        """`numbers` are those that the study gave the `sources`."""
        pairs = zip(sources, numbers, strict=True)
        loaded = [
            (source, row) for source, number in pairs for row in inputs.loaded(study, "input = ?", number)
        ]
        self._study, self._tables = study, [(source, row) for source, row in loaded if row.is_table]
        self.headers: list[Sequence[str]] = []
        """The columns of each kind of row."""
        for source, row in self._tables:
            if row.kind is None:
                raise StudyError(
                    f"An earlier version loaded {source.name} and kept too little: use a new study."
                )
            members = {member for member, *_ in ledger.all_blocks(study, row.input)}
            for table, _ in self._blocks(source, row):
                self.headers.append(_header(source, table))
                if table.block.head and len(members) == 1:
                    break
        dumps = {row.input: source for source, row in loaded if ledger.has_records(study, row.input)}
        only_dumps = dumps and not self._tables and posts.all_come_from(study, list(dumps))
        self._posts = None if only_dumps else _post_keys(list(dumps.values()))
        self._has_posts = self._posts is None or len(self._posts) > 0
        if self._has_posts:
            self.headers.append(posts.COLUMNS)

    def _blocks(self, source: Input, row: Loaded) -> Iterator[tuple[TableReader, Ints]]:
        study, reading, masked = self._study, reading_of(row), Erased.of(self._study.connection).masked
        for block, _ in source.blocks(reading.encoding):
            if stored := ledger.row_users(study, row.input, masked(block.member), block.number):
                table = TableReader(block, reading)
                if xxh3_128_hexdigest(table.data) != stored[0]:
                    raise InputError(f"{source.name} has changed since it was loaded; run this again.")
                if table.plan.kind != "edges":
                    yield table, study.accounts(stored[1])

    def __iter__(self) -> Iterator[tuple[pd.DataFrame, Ints]]:
        for source, row in self._tables:
            for table, users in self._blocks(source, row):
                cells = _own_cells(source, table)
                cells.attrs = roles(table)
                yield cells, users
        for cells, users in posts.post_rows(self._study, self._posts) if self._has_posts else ():
            cells.attrs = {"user_column": "user_id", "text_column": "text", "time_column": "created_at"}
            yield cells, users


def _header(source: Input, table: TableReader) -> Sequence[str]:
    dialect = table.head.dialect
    return (
        dialect.header or dialect.names if isinstance(source.content, Path) else list(source.content.columns)
    )


def _own_cells(source: Input, table: TableReader) -> pd.DataFrame:
    if isinstance(source.content, Path):
        return table.chunk.frame().set_axis(_header(source, table), axis="columns")
    return source.content.iloc[table.block.number * typed.BLOCK_ROWS :].iloc[: typed.BLOCK_ROWS]


def roles(table: TableReader) -> dict[str, Any]:
    """What pseudonyms need to know of the columns."""
    plan, cells = table.plan, Cells(table.head.sample)
    first = {name: columns[0].column for name, columns in plan.fields.items()}
    fields = (field for each in (plan.fields, *plan.originals) for field in each.items())
    personal = (
        cells.locate(each.column) for name, given in fields if name not in _IMPERSONAL for each in given
    )
    return {
        "user_column": first.get("user_id", first.get("name")),
        "text_column": first.get("text"),
        "time_column": None if plan.kind == "profiles" else first.get("created_at"),
        "location_column": first.get("location"),
        "identifying_columns": list(dict.fromkeys(found[0] for found in personal if found)),
    }


def _post_keys(dumps: Sequence[Input]) -> Ints:
    """A study keeps one copy of a post, whichever inputs had it, so the dumps are read again alone."""
    if not dumps:
        return np.empty(0, np.int64)
    with temporary_folder() as folder, open_study(folder / "study.db", create=True) as alone:
        load_inputs(alone, [(each, Reading("dump")) for each in dumps], Filters(text=False))
        return posts.post_keys(alone)


class RowsWithIds(NamedTuple):
    cells: pd.DataFrame
    user_id: pd.Series
    post_id: pd.Series


def rows_with_ids(
    study: Study, given: Path | pd.DataFrame, encoding: str | None = None
) -> Iterator[RowsWithIds]:
    """With the ids that loading would give them, also in a table that has nothing but ids and labels.

    A table that has the columns which an input's `--field` options named is read with those options.
    """
    earlier = [reading_of(row).fields for row in inputs.loaded(study, "is_table")]
    reading = make_reading(None, encoding)
    for source in find_inputs([given]):
        try:
            for block, _ in source.blocks(reading.encoding):
                if block.refused:
                    raise Refusal(str(block.problem))
                if not block.problem:
                    cells = Cells(TableReader(block, reading).head.sample)
                    fitting = (
                        each
                        for each in earlier
                        if each and all(cells.locate(name) for _, name in each if name)
                    )
                    its_reading = Reading(None, next(fitting, ()), reading.encoding)
                    table = TableReader(block, its_reading, source.file, study.settings.name_salt)
                    yield _with_ids(study, _own_cells(source, table), table, its_reading)
        except Refusal as refusal:
            raise InputError(refusal.about(source.name)) from None


def _with_ids(study: Study, cells: pd.DataFrame, table: TableReader, reading: Reading) -> RowsWithIds:
    plan = recognise_ids(table.head, reading)
    rows = table.rows(plan, trial_batch())
    is_sound = rows.good.copy()
    users = (
        table.users(rows)
        if plan.fields.keys() & {"user_id", "name", "text", "location"}
        else rows.cells.empty
    )
    ids = rows.ids("post_id", required=True).to_pylist()
    if "text" in plan.fields and "post_id" not in plan.fields:
        said = geotags(rows, reposts(rows, text := text_of(rows))) | {
            "created_at": table.times(rows, "created_at")
        }
        ids = post_ids(rows, users, said, text)
    user_ids, post_id = (
        pd.Series(each, cells.index, "str").where(is_sound) for each in (users.to_pylist(), ids)
    )
    if "handle" in plan.fields and not plan.knows_ids:
        found = holders(study, user_ids.dropna().unique())
        accounts = dict(zip(found, study.user_ids(np.fromiter(found.values(), np.int64)), strict=True))
        user_ids = user_ids.str.casefold().map(accounts).fillna(user_ids).astype("str")
    return RowsWithIds(cells, user_ids, post_id)


def authors_in(given: Path | pd.DataFrame, fields: Mapping[str, str] | None) -> list[str]:
    """Their distinct ids, if it is a table of posts or of users that could be loaded."""
    authors = dict[str, None]()
    for source in find_inputs([given]):
        with suppress(Refusal):
            for table in tables_in(source, make_reading(fields, None)):
                if table.plan.kind != "edges":
                    authors |= dict.fromkeys(
                        table.users(table.rows(table.plan, trial_batch())).drop_null().to_pylist()
                    )
    return list(authors)
