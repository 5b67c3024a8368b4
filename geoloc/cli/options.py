"""Declaring options. A command's parameters are named as the keywords of its Python function."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any

from typer import Option

from geoloc.errors import UsageError

Command = Callable[..., None]
Keywords = dict[str, Any]
Texts = list[str] | None
Files = list[Path] | None


def option(metavar: str, help: str, *spellings: str, default: Any = None, **limits: Any) -> Any:
    return Option(default, *spellings, metavar=metavar, help=help, **limits)


def required(metavar: str, help: str, *spellings: str) -> Any:
    return option(metavar, help, *spellings, default=...)


def flag(spelling: str, help: str) -> Any:
    return Option(False, spelling, help=help)


def given(options: Mapping[str, Any], *but: str) -> Keywords:
    """The options that have a value. The function's own defaults stand for the others."""
    return {name: value for name, value in options.items() if value is not None and name not in but}


def also_takes(group: Callable[..., Keywords]) -> Callable[[Command], Command]:
    """Add the options of `group` to a command, which gets the keywords that it returns as `**shared`."""
    added = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**options: Any) -> None:
            shared = group(**{name: options.pop(name) for name in added})
            command(**options, **shared)

        *own, _ = inspect.signature(command).parameters.values()
        run.__signature__ = inspect.Signature([*own, *added.values()])  # type: ignore[attr-defined]
        run.__annotations__ = command.__annotations__ | group.__annotations__
        return run

    return decorate


def pairs(texts: Iterable[str] | None, form: str) -> dict[str, str]:
    """From an option that is repeated as NAME=VALUE. `form` says how it should be written."""
    parts = [text.partition("=") for text in texts or ()]
    if wrong := [name for name, equals, _ in parts if not equals]:
        raise UsageError(f"{form}, not {wrong[0]!r}.")
    return {name.strip(): value for name, _, value in parts}


DB = required("FILE", "The study file.", "--db")
JSON = flag("--json", "Print the result as JSON.")
SEED = Option(0, min=0, help="The same seed gives the same result.")
WORKERS = option("N", "Processes to use. Default: one a core.", min=1)
SCHEDULER = option("ADDRESS", "Run on this Dask cluster.")
