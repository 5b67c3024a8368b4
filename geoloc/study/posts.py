"""The posts that some inputs gave, as rows for `locate`."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from geoloc.arrays import Ints
from geoloc.study.columns import AMONG, as_list, column_chunks, read_array
from geoloc.study.file import Study
from geoloc.study.ids import NOBODY

COLUMNS = ("post_id", "user_id", "created_at", "text", "lang")
"""Those of the `posts` view, but for the geotag: no output holds anybody's coordinates."""


def all_come_from(study: Study, inputs: Sequence[int]) -> bool:
    """Whether no input but these has given the study a post."""
    return not study.value(f"SELECT 1 FROM post_facts WHERE input NOT {AMONG}", as_list(inputs))


def post_keys(study: Study) -> Ints:
    return read_array(study.connection.execute("SELECT post FROM post_facts"), "i8")["post"]


def post_rows(study: Study, only: Ints | None = None) -> Iterator[tuple[pd.DataFrame, Ints]]:
    """In the order of loading, with their authors' keys: all the posts, or `only` those with these keys."""
    query = f"SELECT ifnull(user, {NOBODY}), {', '.join(COLUMNS)} FROM keyed_posts"
    where, parameters = ("true", []) if only is None else (f"post {AMONG}", [as_list(only)])
    for users, *columns in column_chunks(study.connection.execute(f"{query} WHERE {where}", parameters)):
        yield (
            pa.table([pa.array(each, pa.large_string()) for each in columns], COLUMNS).to_pandas(),
            np.array(users),
        )
