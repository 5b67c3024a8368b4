"""Names for the kinds of array that the package passes around, and ragged rows kept in one flat array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


def starts_of(counts: Ints | Bools) -> Ints:
    """Row i, which has `counts[i]` items, is `starts[i]:starts[i + 1]` of the flat array."""
    return np.append(0, np.cumsum(counts))


def expand_ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Every item of the ranges `start` to `start + count`, as the range's number and the item."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts - starts_of(counts)[:-1])[owner]


def rows_of(owners: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """Among the ascending `owners`, the rows of each of `wanted`: its position in `wanted`, and the row."""
    wanted = wanted.astype(owners.dtype)  # Or all of `owners` would be converted.
    first, end = np.searchsorted(owners, wanted, "left"), np.searchsorted(owners, wanted, "right")
    return expand_ranges(first, end - first)


def examples_of(groups: Ints) -> Ints:
    """The position of one item of each group. Groups are numbered from 0, with no gap."""
    examples = np.empty(groups.max(initial=-1) + 1, np.int64)
    examples[groups] = np.arange(len(groups))
    return examples


def in_parts(values: Ints, size: int) -> list[Ints]:
    """`size` at a time. No values make one empty part."""
    return np.split(values, range(size, len(values), size))
