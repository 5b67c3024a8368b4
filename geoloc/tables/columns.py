"""The one way to find a column by its name. columns.toml has the names."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import chain
from typing import NamedTuple

Names = Mapping[str, Sequence[str]]
"""For each field, the names that its column may have, with the best first."""

_WHOSE = ("user_", "author_", "profile_", "account_", "twitter_", "x_", "")
_COLUMNS_LISTED = 200
_LETTERS_THAT_MAY_BE_CHANCE = 4
"""So short a hint must be a whole word: "lat" is also in "translated"."""


class Wanted(NamedTuple):
    """What shows a table's header, and what to do without one."""

    keys: frozenset[str] = frozenset()
    """Of the names that a header may have."""
    required: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    """The columns of a table without a header. If empty, there must be a header."""
    expects_header: bool = False
    """The first line is a row only if its cells are plainly values."""


@lru_cache(1 << 12)
def key(name: str) -> str:
    """A column's name without its case, punctuation and bracketed unit."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", name[:200].casefold())


def hint_in(name: str, group: str, field: str) -> float:
    """The place in columns.toml of the first such word that a name has, or else infinity."""
    words = re.findall(r"[^\W_\d]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name[:200]).casefold())
    for at, hint in enumerate(plain_names(group).get(field, ())):
        is_telling = len(hint) > _LETTERS_THAT_MAY_BE_CHANCE or not hint.isascii()
        if hint in key(name) if is_telling else hint in words and (len(hint) > 1 or len(words) == 1):
            return at
    return float("inf")


def keys_in(*names: Iterable[str]) -> frozenset[str]:
    return frozenset(map(key, chain(*names)))


@cache
def plain_names(*groups: str) -> Names:
    """Those of some of the groups in columns.toml, together."""
    names: dict[str, tuple[str, ...]] = {}
    for field, spaced in chain.from_iterable(_groups()[group].items() for group in groups):
        own, *others = spaced.split()
        starred = [whose + name[1:] for whose in _WHOSE for name in others if name[0] == "*"]
        names[field] = (*names.get(field, ()), own, *starred, *(name for name in others if name[0] != "*"))
    return names


@cache
def _groups() -> dict[str, dict[str, str]]:
    return tomllib.loads((files(__package__) / "columns.toml").read_text("utf-8"))


def find(
    names: Names, header: Iterable[str], suits: Callable[[str, str], bool] = lambda field, column: True
) -> dict[str, str]:
    """The column of each field that has one which `suits` it. No column serves two fields."""
    by_key: dict[str, list[str]] = {}
    for written in header:
        by_key.setdefault(key(written), []).append(written)
    found: dict[str, str] = {}
    for field, spellings in names.items():
        named = (each for name in spellings for each in sorted(by_key.get(key(name), ()), key=name.__ne__))
        if column := next(
            (each for each in named if each not in found.values() and suits(field, each)), None
        ):
            found[field] = column
    return found


def distinct(header: Iterable[str]) -> list[str]:
    """The names, with each repeat numbered as pandas does."""
    names, repeats = dict[str, None](), Counter[str]()
    for name in header:
        own = name
        while own in names:
            repeats[name] += 1
            own = f"{name}.{repeats[name]}"
        names[own] = None
    return list(names)


def listed(header: Sequence[str]) -> str:
    """For a message."""
    more = f" and {len(header) - _COLUMNS_LISTED:,} more" if len(header) > _COLUMNS_LISTED else ""
    return ", ".join(repr(name[:50]) for name in header[:_COLUMNS_LISTED]) + more
