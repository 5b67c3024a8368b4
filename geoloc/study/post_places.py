"""The tables behind the view `post_places`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from geoloc.arrays import Ints
from geoloc.study.columns import column_chunks
from geoloc.study.file import Study


def public_texts(study: Study) -> Iterator[tuple[Ints, tuple[str, ...]]]:
    """Posts' rows and their authors' own words, some at a time. Protected accounts are not read."""
    query = """SELECT row, text FROM post_facts
        WHERE text <> '' AND (user IS NULL OR user NOT IN (SELECT user FROM profiles WHERE protected))"""
    for rows, texts in column_chunks(study.connection.execute(query)):
        yield np.array(rows, np.int64), texts


def is_filled(study: Study) -> bool:
    return bool(study.value("SELECT 1 FROM mention_places"))


def save(study: Study, mentions: Mapping[str, Any], places: Mapping[str, Any]) -> None:
    """The columns of `mention_rows` and of `mention_places`. `Study.mark_changed` empties both."""
    with study.transaction():
        study.insert("mention_rows", mentions)
        study.insert("mention_places", places)
