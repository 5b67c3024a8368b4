"""Knowing an input again, wherever it has moved to, and deciding whether a table replaces another.

A dump only ever adds: platforms' records are not corrected, and a log may be rotated under one name. A table
replaces an earlier one only at the same path with most of its rows the same in every cell, or with --replace.
"""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from geoloc.arrays import Ints
from geoloc.errors import InputError, Refusal
from geoloc.etl.tables.fields import Reading, Summary
from geoloc.files.inputs import Input
from geoloc.study import inputs, ledger
from geoloc.study.erased import Erased
from geoloc.study.file import Study
from geoloc.study.inputs import Loaded
from geoloc.study.profiles import keep_protection

log = logging.getLogger(__name__)

Mode = Literal["replace", "add"] | None
"""What the user said of tables that may be new versions of loaded ones."""
_NO_OPTION = "dump"


@dataclass
class Loading:
    """An input of this run, and how far it has got."""

    source: Input
    reading: Reading
    input: int
    is_table: bool = False
    unchanged: bool = False
    """Since its blocks in the ledger were loaded, so they need no second look."""
    skipped: bool = False
    replaces: list[Loaded] = field(default_factory=list)
    """These go once it is loaded to its end."""
    tally: ledger.Tally = field(default_factory=ledger.Tally)
    seen: set[tuple[str, int]] = field(default_factory=set)
    lines: Counter[str] = field(default_factory=Counter)
    """Read so far, by member."""
    tables: dict[str, Summary] = field(default_factory=dict)
    """How each table in it was read, by that table's name."""
    problems: list[str] = field(default_factory=list)
    failure: str | None = None
    refused: bool = False
    """The failure is that it is past a limit or would be misread, and not that it holds nothing usable."""

    def name(self, member: str) -> str:
        return f"{member} in {self.source.name}" if member else self.source.name


def reading_of(row: Loaded) -> Reading:
    """How it was read."""
    fields, encoding = msgspec.json.decode(row.reading or "[[], null]")
    return Reading(
        None if row.option == _NO_OPTION else row.option, tuple(map(tuple, fields)), encoding, False
    )


def register(study: Study, named: Sequence[tuple[Input, Reading]], mode: Mode) -> list[Loading]:
    """Find each input in the ledger, or enter it. Those that are named together never replace each other."""
    erased, every, taken = Erased.of(study.connection), [], set[int]()
    for source, reading in named:
        every.append(_found(study, source, reading, erased, taken))
        taken.add(every[-1].input)
    taken |= {old.input for each in every for old in each.replaces}
    for each in every:
        if mode == "replace" or not (mode or each.skipped or each.replaces):
            each.replaces += _earlier_versions(study, each, erased, taken, is_told=mode == "replace")
        if each.skipped:
            retire_replaced(study, each)
    return every


def _found(study: Study, source: Input, reading: Reading, erased: Erased, taken: Collection[int]) -> Loading:
    def is_untouched(row: Loaded) -> bool:
        return (
            bool(source.file)
            and row in here
            and (row.bytes, row.changed_ns) == (source.size, source.changed_ns)
        )

    def is_twin(row: Loaded) -> bool:
        return is_untouched(row) or bool(row.bytes == source.size and row.hash and row.hash == source.hash)

    def known(row: Loaded, unchanged: bool) -> Loading:
        if row.input not in taken:
            inputs.update(study, row.input, **place, changed_ns=source.changed_ns if unchanged else None)
        return Loading(source, reading, row.input, row.is_table, unchanged, unchanged and bool(row.finished))

    place, option = inputs.place_of(study, source, erased), reading.option or _NO_OPTION
    here = [row for row in inputs.loaded_at(study, place) if row.option == option and row.input not in taken]
    as_large = inputs.loaded(study, "bytes IS ? AND option = ?", source.size, option)
    for row in here:  # A pipe is a new input each time, unless the last load from it was cut short.
        if not row.is_table and (source.file or not row.finished):
            return known(row, is_untouched(row))
    for row in as_large:
        if source.file and not row.is_table and _has_moved(study, row, place["path"]):
            return known(row, False)

    twin = next((row for row in here + as_large if row.is_table and is_twin(row)), None)
    if twin or (source.file and here):  # It is read as before, unless the user says otherwise.
        before = reading_of(twin or here[0])
        reading = reading if reading.fields else replace(reading, fields=before.fields, is_strict=False)
        reading = replace(reading, encoding=reading.encoding or (twin and before.encoding))
        # Where tables disagree the last one holds, also when a notebook goes back to an earlier DataFrame.
        is_current = (
            twin and not twin.read_again and (source.file or twin == inputs.loaded(study, "is_table")[0])
        )
        if twin and is_current and replace(reading, is_strict=False) == before:
            return known(twin, True)
    for row in here:
        if not row.finished:
            inputs.discard(study, row.input)
    said = msgspec.json.encode([reading.fields, reading.encoding]).decode()
    input_ = inputs.enter(
        study, **place, option=option, bytes=source.size, changed_ns=source.changed_ns, reading=said
    )
    return Loading(source, reading, input_, replaces=[twin] if twin and twin.finished else [])


def _has_moved(study: Study, row: Loaded, path: str) -> bool:
    return PurePath(row.path).name == PurePath(path).name and not any(map(Path.exists, row.files(study)))


def _earlier_versions(
    study: Study, new: Loading, erased: Erased, taken: Collection[int], is_told: bool
) -> list[Loaded]:
    """With --replace, those that share most of their rows with it, or else the last one in its place."""
    place = inputs.place_of(study, new.source, erased)
    here = inputs.loaded_at(study, place) if new.source.file or is_told else []
    others = [row for row in (inputs.loaded(study) if is_told else here) if row.is_table and row.finished]
    if not (others := [row for row in others if row.input not in taken]):
        return []
    (kind, hashes), option = _survey(new), new.reading.option or _NO_OPTION
    # One file may give two kinds of fact. Or it may be read as another kind, now that it has other columns.
    others = [
        row
        for row in others
        if kind and (kind == row.kind or (row.option == option and (row in here or not row.kind)))
    ]
    in_place = [row for row in others if row in here] or [
        row for row in others if _has_moved(study, row, place["path"])
    ]
    versions = []
    for row in in_place if in_place and new.source.file else others:
        old, count = ledger.row_hashes(study, row.input)
        if 2 * np.isin(old, hashes).sum() > (min(count, len(hashes)) if is_told else count):
            versions.append(row)
    if versions or not others or new.skipped or new.replaces:  # So running it again replaces no more.
        return versions
    if not is_told:
        raise InputError(
            f"{new.source.name} has changed since it was loaded, and few of its rows are the same: give "
            "--replace if it is a correction, or --add to keep the earlier rows too."
        )
    if len(in_place) > 1 and not new.source.file:
        raise InputError(
            f"Few rows of {new.source.name} are in any of the {len(in_place)} that are loaded, so it is "
            "unclear which to replace: load the right ones into a new study, or give --add to keep them all."
        )
    if not in_place:
        log.warning(f"No loaded table is like {new.source.name}, so it replaces none.")
    return in_place[:1]


def retire_replaced(study: Study, new: Loading) -> None:
    """Once the new version is loaded to its end."""
    for old in new.replaces:
        if old.hash != new.source.hash:
            log.warning(f"{new.source.name} replaces all that was loaded earlier from {old.path}.")
        keep_protection(study.connection, old.input, new.input)
        inputs.discard(study, old.input)


def _survey(new: Loading) -> tuple[str | None, Ints]:
    """What a table holds, and the hash of each row. If it cannot be read, loading will say why."""
    from geoloc.etl.tables.reading import tables_in

    kind, hashes = new.reading.option, list[Ints]()
    with suppress(Refusal):
        for table in () if new.source.is_pipe or kind == "geotext" else tables_in(new.source, new.reading):
            with suppress(Refusal):
                kind = kind or table.plan.kind
                hashes.append(table.hashes)
    return kind, np.concatenate([np.empty(0, np.int64), *hashes])
