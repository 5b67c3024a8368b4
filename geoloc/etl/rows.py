"""The inputs' own rows once more, after loading, each beside the id of its author."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from geoloc.arrays import Ints
from geoloc.etl.filters import Filters
from geoloc.etl.load.coordinator import load_inputs
from geoloc.etl.read.files import find_inputs
from geoloc.etl.tables.fields import Reading
from geoloc.etl.tables.matching import rows_with_users
from geoloc.study import posts
from geoloc.study.file import Study, open_study
from geoloc.study.temporary import temporary_study

Content: TypeAlias = Path | pd.DataFrame
_ARCHIVES = {".zip", ".tar", ".tgz"}
"""Such a file may hold both tables and dumps."""
_ONE_HEADER = (".csv", ".tsv", ".parquet")
"""The first rows of such a file show all its columns. Those of JSON or of an archive may not."""


class OwnRows:
    """Each table's rows and then the dumps' posts, some at a time. `headers` has the columns of each kind."""

    def __init__(
        self,
        study: Study,
        contents: Sequence[Content],
        fields: Mapping[str, str] | None,
        encoding: str | None,
    ) -> None:
        self._study, self._fields, self._encoding = study, fields, encoding
        self.headers: list[Sequence[str]] = []
        self._tables: list[Content] = []
        dumps = []
        for content in contents:
            if headers := self._headers(content):
                self._tables.append(content)
                self.headers += headers
            if isinstance(content, Path) and (not headers or _ARCHIVES.intersection(content.suffixes)):
                dumps.append(content)
        only_dumps = dumps and not self._tables and posts.all_come_from(study, dumps)
        self._posts = None if only_dumps else _post_keys(dumps)
        if self._posts is None or len(self._posts):
            self.headers.append(posts.COLUMNS)

    def _table_rows(self, content: Content) -> Iterator[tuple[pd.DataFrame, pd.Series]]:
        parts = rows_with_users(content, None, self._fields, self._encoding)
        return (part for part in parts if part[0].attrs.get("kind") != "edges")

    def _headers(self, content: Content) -> list[Sequence[str]]:
        headers = (tuple(cells.columns) for cells, _ in self._table_rows(content))
        if isinstance(content, pd.DataFrame) or content.suffix.lower() in _ONE_HEADER:
            return list(filter(None, [next(headers, None)]))
        return list(dict.fromkeys(headers))

    def __iter__(self) -> Iterator[tuple[pd.DataFrame, pd.Series]]:
        for table in self._tables:
            yield from self._table_rows(table)
        for rows in posts.post_rows(self._study, self._posts):
            rows.attrs = {"user_column": "user_id", "text_column": "text", "time_column": "created_at"}
            yield rows, rows["user_id"]


def _post_keys(dumps: Sequence[Path]) -> Ints:
    """A study keeps one copy of a post, whichever inputs had it, so the dumps are read again alone."""
    if not dumps:
        return np.empty(0, np.int64)
    with temporary_study() as path, open_study(path, create=True) as alone:
        load_inputs(
            alone, [(each, Reading(dumps_only=True)) for each in find_inputs(dumps)], Filters(text=False)
        )
        return posts.post_keys(alone)
