"""A table's own rows, each beside the ids that loading gives it, so that results can be joined to them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from msgspec.structs import replace

from geoloc.errors import InputError
from geoloc.etl.read import blocks
from geoloc.etl.read.blocks import Block
from geoloc.etl.read.files import Input, blocks_of, find_inputs
from geoloc.etl.tables.columns import Columns
from geoloc.etl.tables.fields import SURE_POST_ID, Reading, make_reading
from geoloc.etl.tables.flat_json import is_flat, unstored_batch
from geoloc.etl.tables.ids import bare_id_fields, with_prefix
from geoloc.etl.tables.layouts import PLAIN
from geoloc.etl.tables.reading import TableBlock
from geoloc.etl.tables.recognition import Plan
from geoloc.etl.tables.sample import Sample
from geoloc.etl.tables.storing import store
from geoloc.tables.chunk import Refusal
from geoloc.tables.reading import Table

_IMPERSONAL = {
    *("text", "created_at", "seen_at", "lang", "visibility", "location", "time_zone", "utc_offset"),
    *("followers", "following", "protected", "place_type", "place_country", "kind", "direction", "count"),
}


class RowsWithIds(NamedTuple):
    cells: pd.DataFrame
    user_id: pd.Series
    post_id: pd.Series


def rows_with_users(
    table: Table,
    option: str | None = None,
    fields: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Iterator[tuple[pd.DataFrame, pd.Series]]:
    """Every row in order, some at a time, with its user, who is missing where loading rejects the row.

    Cells are as written, under their own header. Each table of a folder, archive or workbook comes in turn.
    Whatever loading does not take for a table, such as a dump, gives nothing.
    """
    reading = replace(make_reading(fields, encoding), option=option)
    for input_, block, part in _table_blocks(table, reading):
        try:
            plan = part.plan
        except Refusal:
            continue
        try:
            chunk = part.chunk()
            users = store(part.rows(chunk, plan), unstored_batch())
        except Refusal as refusal:
            raise InputError(refusal.about(input_.name)) from None
        cells = _own_cells(input_, block, part, chunk.frame)
        described = {name: columns[0].column for name, columns in plan.fields.items()}
        cells.attrs = {
            "user_column": described.get("user_id", described.get("name")),
            "text_column": described.get("text"),
            "time_column": None if plan.kind == "profiles" else described.get("created_at"),
            "location_column": described.get("location"),
            "kind": plan.kind,
            "identifying_columns": _identifying(plan, Columns(part.head.sample)),
        }
        yield cells, users.set_axis(cells.index)


def _identifying(plan: Plan, columns: Columns) -> list[str]:
    """The columns of each field that names a person or a post, or gives a point. The text is not one."""
    fields = (field for each in (plan.fields, *plan.originals) for field in each.items())
    personal = (column for name, given in fields if name not in _IMPERSONAL for column in given)
    return list(dict.fromkeys(found[0] for each in personal if (found := columns.locate(each.column))))


def ids_of_rows(
    table: Table,
    encoding: str | None = None,
    fields: Mapping[str, str] | None = None,
    by_content: bool = False,
) -> Iterator[RowsWithIds]:
    """Also of a table that could not be loaded, such as one of ids and labels. There, `id` gives both ids.

    `by_content`, a post without an id gets the one that loading makes of its author, time, point and text.
    Without a time, that holds only for the very table that was loaded.
    """
    for input_, block, part in _table_blocks(table, make_reading(fields, encoding), any_json=True):
        try:
            chunk, plan = part.chunk(), _plan_for_ids(part)
            rows = part.rows(chunk, plan)
            if by_content and "text" in plan.fields and not plan.fields.get("post_id"):
                users = store(rows, unstored_batch())
                posts = pd.Series([post.id for post in rows.posts], rows.index[rows.good], "str")
                ids = (users, posts.reindex(rows.index))
            else:
                users = rows.users() if rows.has("user_id", "name") else rows.ids("user_id")
                ids = (users, rows.ids("post_id", required=True))
        except Refusal as refusal:
            raise InputError(refusal.about(input_.name)) from None
        cells = _own_cells(input_, block, part, chunk.frame)
        is_sound = ~chunk.frame.index.isin(list(chunk.faults))
        yield RowsWithIds(cells, *(each.where(is_sound).set_axis(cells.index) for each in ids))


def _plan_for_ids(part: TableBlock) -> Plan:
    with suppress(Refusal):
        if part.plan.kind == "posts":
            return part.plan
    sample = Sample(part.head.sample)
    fields = bare_id_fields(sample)
    with suppress(Refusal):  # A table of users has no post's id, unless a column is plainly named so.
        fields = part.plan.fields | {"post_id": sample.first_of(*SURE_POST_ID)}
    return Plan("posts", fields, with_prefix(sample, PLAIN))


def _table_blocks(
    table: Table, reading: Reading, any_json: bool = False
) -> Iterator[tuple[Input, Block, TableBlock]]:
    for input_ in find_inputs([table if isinstance(table, pd.DataFrame) else Path(table)]):
        for block in blocks_of(input_, reading.encoding):
            if block.refused:
                raise InputError(f"{input_.name} {block.problem}.")
            data = block.read()
            if not block.problem and (
                any_json or reading.option or block.syntax != "json" or is_flat(data, reading)
            ):
                yield input_, block, TableBlock(block, data, reading, input_.file, alone=False)


def _own_cells(input_: Input, block: Block, part: TableBlock, frame: pd.DataFrame) -> pd.DataFrame:
    if isinstance(input_.content, Path):
        return frame.set_axis(part.head.header, axis="columns")
    start = block.number * blocks.BLOCK_ROWS
    return input_.content.iloc[start : start + len(frame)]
