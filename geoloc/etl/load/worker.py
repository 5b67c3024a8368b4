"""What a worker does: turn blocks of inputs into a small database of facts, and an account of their lines."""

import codecs
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from geoloc.errors import Refusal
from geoloc.etl.batch import Batch
from geoloc.etl.filters import Filters
from geoloc.etl.formats.companions import companion_of
from geoloc.etl.formats.geotext import read_geotext
from geoloc.etl.formats.lines import LineReader
from geoloc.etl.packing import Packer
from geoloc.etl.tables.fields import Reading, Summary
from geoloc.etl.tables.flat_json import is_table
from geoloc.files.blocks import PROBLEM, Block
from geoloc.files.inputs import read_sibling
from geoloc.study.appending import batch_database
from geoloc.study.columns import collector_paused
from geoloc.study.erased import Erased
from geoloc.study.ledger import Entry, Tally

Known = dict[tuple[str, int], tuple[int, str]]
"""The size and the hash of each block, by member and number, when it was last loaded."""

# The simulator marks every line. Inside a string the quotes would be escaped.
_SIMULATED = re.compile(rb'[{,]\s*"simulated":\s*true')
_BYTES_SEARCHED = 1 << 20
_LINE_END = re.compile(rb"(?<=\n)|\r?\n")


class Piece(NamedTuple):
    input: int
    block: Block
    file: Path | None
    """Where its input can be read again."""
    reading: Reading
    known: Known
    weight: int
    """The bytes of its input that it stands for."""


class Task(NamedTuple):
    pieces: list[Piece]
    schema: str
    """The SQL that creates the tables to which a batch writes."""
    filters: Filters
    erased: Erased
    name_salt: str


@dataclass
class Done:
    blocks: list[tuple[Entry, Summary | None, Refusal | None]] = field(default_factory=list)
    """Each with how it was read, if it is a table's, and with why its input is to be read no further."""
    database: bytes | None = None
    """None if there are no new facts."""
    simulated: bool = False

    def note_problem(self, entry: Entry, problem: str, *, refused: bool) -> None:
        noted = Entry(entry.input, entry.member, PROBLEM, problem=problem, tally=Tally())
        self.blocks.append((noted, None, Refusal(problem) if refused else None))


@collector_paused()
def run(task: Task) -> Done:
    done = Done()
    with closing(batch_database(task.schema)) as connection:
        for piece in task.pieces:
            for block in piece.block.opened(piece.reading.encoding):
                if done.blocks and done.blocks[-1][2] and done.blocks[-1][0].input == piece.input:
                    break
                _read_block(task, piece, replace(block, data=block.read()), connection, done)
        connection.commit()
        done.database = connection.serialize() if connection.total_changes else None
    return done


def _read_block(task: Task, piece: Piece, block: Block, connection: sqlite3.Connection, done: Done) -> None:
    data, batch, option = block.read(), Batch(task.filters, task.erased), piece.reading.option
    entry = Entry(
        piece.input, task.erased.masked(block.member), block.number, len(data), xxh3_128_hexdigest(data)
    )
    if block.problem:
        done.note_problem(entry, block.problem, refused=block.refused)
    elif piece.known.get((entry.member, entry.block), (0, ""))[1] == entry.hash:
        done.blocks.append((entry, None, None))
    elif option == "geotext":
        entry.tally = read_geotext(batch, block)
        done.blocks.append((entry, Summary("GeoText", option, {}, {}, []), None))
    elif not is_table(block, data, piece.reading):
        _read_dump(piece, block, batch, entry, done)
    elif option != "dump":
        _read_table(task, piece, block, batch, entry, done)
    if entry.tally:
        entry.tally.details.update(+batch.details)
        (packer := Packer(batch, connection, piece.input)).pack()
        if entry.row_users is not None and entry.row_hashes is not None:
            users = packer.without_erased(entry.row_users)
            entry.row_users, entry.row_hashes = users, entry.row_hashes * (users == entry.row_users)


def _read_table(task: Task, piece: Piece, block: Block, batch: Batch, entry: Entry, done: Done) -> None:

    from geoloc.etl.tables.reading import TableReader  # Dumps need no pandas, which is slow to import.

    table = TableReader(block, piece.reading, piece.file, task.name_salt)
    try:
        plan = table.plan
    except Refusal as refusal:  # It may be only the notes beside the data, so the rest of its input goes on.
        where = f"cannot be read at line {refusal.line}: " if refusal.line else ""
        done.note_problem(entry, where + refusal.problem, refused=False)
        return
    try:
        entry.tally, summary, entry.row_users = table.store(batch)
    except Refusal as refusal:
        done.blocks.append((entry, Summary(plan.layout.name, plan.kind, {}, {}, []), refusal))
        return
    entry.row_hashes = table.hashes
    done.blocks.append((entry, summary, None))
    done.simulated |= "simulated" in table.head.dialect.header


def _read_dump(piece: Piece, block: Block, batch: Batch, entry: Entry, done: Done) -> None:
    data, is_document = block.read(), block.syntax == "document"
    size, digest = piece.known.get((entry.member, entry.block), (0, ""))
    # Where the last line was cut short, the block is read afresh, so that the line counts once.
    line_end = size and not is_document and _LINE_END.match(data, size)
    if line_end and xxh3_128_hexdigest(memoryview(data)[:size]) == digest:
        data, entry.continued = data[line_end.end() :], True
    companion = piece.file and companion_of(PurePath(block.member or piece.file).name)
    reader = LineReader(
        batch, read_sibling(piece.file, block.member, companion) if piece.file and companion else None
    )
    entry.tally = reader.tally
    done.blocks.append((entry, None, None))
    try:
        reader.read(data.removeprefix(codecs.BOM_UTF8), is_document)
    except Refusal as refusal:
        entry.hash = None
        done.note_problem(entry, refusal.problem, refused=True)
    done.simulated |= data.find(b'"simulated"', 0, _BYTES_SEARCHED) >= 0 and bool(_SIMULATED.search(data))
