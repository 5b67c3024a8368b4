"""The command line: options and printing only. Each command imports its heavy parts when it runs."""

import atexit
import gc
import io
import logging
import os
import sys
from importlib import import_module

import typer

from geoloc.errors import GeolocError, UsageError
from geoloc.progress import show_progress

COMMANDS = (
    "locate",
    "demo",
    "crawl",
    "etl",
    "geocode",
    "estimate",
    "predict",
    "ask",
    "sample",
    "report",
    "export",
    "chances",
    "forget",
    "simulate",
)

_OBJECTS_BETWEEN_COLLECTIONS = 200_000

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for _name in COMMANDS:
    app.command(_name)(getattr(import_module(f"geoloc.cli.{_name}"), _name))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("geoloc-toolkit"))
        raise typer.Exit


@app.callback()
def _geoloc(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version and exit."
    ),
) -> None:
    """Which town are the accounts in a social-media corpus in? Start with `locate`, or try `demo`."""


class _Messages(logging.Handler):
    """Looks standard error up for each message, because a progress bar swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


_MESSAGES = _Messages()


def main(arguments: list[str] | None = None) -> None:
    """Run a command. An expected failure is one sentence: exit 1, or 2 for misuse."""
    # A command makes millions of objects and few cycles, so looking for cycles often would only cost time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    log = logging.getLogger("geoloc")
    log.setLevel(logging.INFO)
    log.addHandler(_MESSAGES)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    show_progress(sys.stderr.isatty())
    try:
        app(arguments, prog_name="geoloc")
    except GeolocError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        where = f": {os.fsdecode(error.filename)}" if error.filename else ""
        print(f"Error: {error.strerror or error}{where}.", file=sys.stderr)
        sys.exit(1)
