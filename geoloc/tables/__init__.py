"""Tables in and out, whatever they hold.

In: `reading` turns a block of a file into a `chunk` of cells, with `header` and `delimited` for text.
`columns` finds a column by its names, and `values` and `times` read its cells. Out: `writing`.

The readers are imported on first use, because pandas is slow to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from geoloc.tables.writing import check_writable, replacing, write_parts, write_table

if TYPE_CHECKING:
    from geoloc.tables.reading import read_ids, read_table

__all__ = ["check_writable", "read_ids", "read_table", "replacing", "write_parts", "write_table"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("geoloc.tables.reading"), name)
