"""Progress bars on standard error. The library shows none until `show_progress` is called."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_wanted = False
_display: "Progress | None" = None


def show_progress(wanted: bool = True) -> None:
    """Show a bar for each long step, where standard error is a terminal or a notebook."""
    global _wanted
    _wanted = wanted


@contextmanager
def progress(step: str, total: float | None = None, unit: str = "") -> Iterator[Callable[[float], None]]:
    """Show `step` while the block runs, and yield a function that advances it. Steps may nest."""
    if not _wanted:
        yield lambda amount: None
        return
    with ExitStack() as stack:
        display = _display or stack.enter_context(_new_display())
        task = display.add_task(step, total=total, rate="")
        stack.callback(display.remove_task, task)
        state = display.tasks[-1]

        def advance(amount: float) -> None:
            display.update(task, advance=amount, rate=_rate(state.speed, unit))

        yield advance


def _rate(per_second: float | None, unit: str) -> str:
    if not (per_second and unit):
        return ""
    return f"{per_second / 1e6:,.1f} MB/s" if unit == "bytes" else f"{per_second:,.0f} {unit}/s"


@contextmanager
def _new_display() -> Iterator["Progress"]:
    global _display
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[rate]}"),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (console.is_terminal or console.is_jupyter),
    ) as _display:
        try:
            yield _display
        finally:
            _display = None
