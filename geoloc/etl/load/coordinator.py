"""Handing blocks of the inputs to workers, and appending what they return, a transaction at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from hashlib import sha256

from geoloc.etl.filters import Filters
from geoloc.etl.load import worker
from geoloc.etl.load.spool import Spool
from geoloc.etl.load.versions import Loading, Mode, register, retire_replaced
from geoloc.etl.load.worker import Done, Known, Piece, Task
from geoloc.etl.tables.fields import Reading
from geoloc.files import blocks
from geoloc.files.blocks import PROBLEM
from geoloc.files.inputs import Input
from geoloc.parallel import executor
from geoloc.progress import progress
from geoloc.study import inputs, ledger
from geoloc.study.appending import appending, batch_schema
from geoloc.study.erased import Erased
from geoloc.study.file import Study

_PIECES_A_TASK = 200


def load_inputs(
    study: Study,
    named: Sequence[tuple[Input, Reading]],
    filters: Filters,
    workers: int | None = None,
    scheduler: str | None = None,
    mode: Mode = None,
) -> list[Loading]:
    with study.transaction():
        every = register(study, named, mode)
    waiting = [each for each in every if not each.skipped]
    sizes = [each.source.weight for each in waiting]
    total = None if None in sizes else sum(filter(None, sizes))
    if workers is None and total is not None and total <= blocks.BLOCK_BYTES // min(len(sizes) or 1, 2):
        workers = 1
    if waiting:
        with executor(workers, scheduler) as pool, progress("Loading", total, "bytes") as advance:
            with closing(Spool(pool.local and pool.width > 1)) as spool:
                loader = _Loader(study, waiting, spool)
                for task, done in pool.in_order(worker.run, loader.tasks(filters)):
                    loader.store(task, done)
                    advance(sum(piece.weight for piece in task.pieces))
            loader.finish_before(None)
    return every


class _Loader:
    """Results are stored in the order of their tasks, so nothing depends on how many workers there are."""

    def __init__(self, study: Study, waiting: list[Loading], spool: Spool) -> None:
        self._study, self._spool, self._erased = study, spool, Erased.of(study.connection)
        self._loading = {each.input: each for each in waiting}

    def tasks(self, filters: Filters) -> Iterator[Task]:
        """Small files share a task."""
        empty = Task([], batch_schema(self._study), filters, self._erased, self._study.settings.name_salt)
        pieces, size = [], 0
        for each in list(self._loading.values()):
            for piece in self._pieces(each):
                pieces.append(piece)
                size += piece.block.size
                if size >= blocks.BLOCK_BYTES // 4 or len(pieces) == _PIECES_A_TASK:
                    yield empty._replace(pieces=pieces)
                    pieces, size = [], 0
        if pieces:
            yield empty._replace(pieces=pieces)

    def _pieces(self, each: Loading) -> Iterator[Piece]:
        known: dict[str, Known] = defaultdict(dict)
        for member, number, size, digest in ledger.loaded_blocks(self._study, each.input):
            known[member][member, number] = known[""][member, number] = (size, digest)
        reached = 0
        for block, position in each.source.blocks(each.reading.encoding, share=True):
            member = self._erased.masked(block.member)
            is_passed_over = block.head and (member, PROBLEM) in each.seen  # Its columns were not understood.
            if each.refused or (is_passed_over and not member):
                return
            before = known[member]
            if block.syntax != "unopened":
                before = {key: before[key] for key in [(member, block.number)] if key in before}
            if each.unchanged and before:
                each.seen.update(before)
            elif not is_passed_over:
                weight, reached = max(0, position - reached), max(position, reached)
                yield Piece(
                    each.input, self._spool.put(block), each.source.file, each.reading, before, weight
                )

    def store(self, task: Task, done: Done) -> None:
        study = self._study
        for piece in task.pieces:
            self._spool.release(piece.block)
        # Work that was under way when its input was refused. The rest of such a task is redone.
        if late := {piece.input for piece in task.pieces if self._loading[piece.input].refused}:
            done = worker.run(
                task._replace(pieces=[piece for piece in task.pieces if piece.input not in late])
            )
        with appending(study, done.database):
            if done.database and done.simulated:
                study.settings.simulated = True
            for entry, summary, refusal in done.blocks:
                each = self._loading[entry.input]
                name = each.name(entry.member)
                if summary:
                    each.tables[name] = each.tables.get(name, summary).joined(summary)
                    each.is_table = True
                    inputs.update(study, each.input, is_table=True, kind=summary.kind)
                if refusal:
                    each.refused, each.failure = True, refusal.about(name, each.lines[entry.member])
                if (
                    entry.tally and (entry.member, entry.block) not in each.seen
                ):  # A first problem is the cause.
                    ledger.record(study, entry, entry.tally)
                    each.tally.add(entry.tally)
                    each.lines[entry.member] += entry.tally.lines
                each.seen.add((entry.member, entry.block))
            self.finish_before(task.pieces[-1].input)

    def finish_before(self, input_: int | None) -> None:
        """Close the account of every input that comes before this one."""
        with self._study.transaction():
            while (first := next(iter(self._loading), input_)) != input_:
                _finish(self._study, self._loading.pop(first))  # type: ignore[arg-type]


def _finish(study: Study, each: Loading) -> None:
    digest, usable, problems = sha256(), set(), {}
    for member, number, block_hash, problem, count in ledger.all_blocks(study, each.input):
        if not each.unchanged and (member, number) not in each.seen:
            ledger.remove_block(study, each.input, member, number)
        elif number == PROBLEM:
            problems[member] = problem
        else:
            digest.update(f"{block_hash}".encode())
            usable |= {member} if count else set()
    for member, problem in problems.items():
        result = "What could be read is kept" if member in usable or not member else "It is passed over"
        each.problems.append(f"{each.name(member)} {problem}. {result}.")
    if not (usable or each.failure):
        each.failure = f"{each.source.name} has nothing usable: {_why_unusable(study, each, problems)}."
    hash_ = each.source.hash if each.is_table and not each.failure else f"blocks:{digest.hexdigest()}"
    if not each.failure:
        source = each.source
        inputs.update(
            study, each.input, bytes=source.size, changed_ns=source.changed_ns, hash=hash_, finished=True
        )
        retire_replaced(study, each)
    elif each.is_table or not inputs.has_facts(study, each.input):
        inputs.discard(study, each.input)
    else:  # A dump's facts stay, and it is looked at afresh next time.
        inputs.update(study, each.input, changed_ns=None, hash=hash_, finished=False)


def _why_unusable(study: Study, each: Loading, problems: dict[str, str | None]) -> str:
    if each.tally.details and not each.is_table:
        return f"it holds only {each.tally.details.most_common(1)[0][0]}"
    if rejection := ledger.first_rejection(study, each.input):
        line, reason, text = rejection
        return f"line {line}{f' starts {text[:60]!r} and' if text else ''} was rejected ({reason})"
    first = (f"{member or 'it'} {problem}" for member, problem in problems.items())
    return next(first, "it has no rows" if each.is_table else "it is empty")
