"""Reading what users wrote, in their posts and their profiles. Everything comes in batches of columns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geoloc.arrays import Floats, Ints
from geoloc.study.columns import column_chunks, integers, joined_chunks, texts
from geoloc.study.file import Study

_WITH_WORDS = "user NOT NULL AND text <> ''"
_NO_OFFSET = 10**6


def posts(study: Study, newest_first: bool = False) -> Iterator[tuple[Ints, list[str], list[str]]]:
    """Each post's author, own words, and language or "".

    `newest_first` costs a sort, and makes the order independent of the order of loading.
    """
    columns = ("user", "text", "ifnull(lang, '')")
    if newest_first:
        query = (
            f"SELECT {', '.join(columns)} FROM post_facts WHERE {_WITH_WORDS} ORDER BY created_at DESC, post"
        )
        for users, words, languages in column_chunks(study.connection.execute(query)):
            yield np.array(users, np.int64), list(words), list(languages)
    else:
        for keys, *written in joined_chunks(study.connection, "post_facts", *columns, where=_WITH_WORDS):
            yield integers(keys), texts(written[0]), texts(written[1])


def profiles(study: Study) -> Iterator[tuple[Ints, Floats, dict[str, list[str]]]]:
    """Users' ascending keys, offsets from UTC in seconds, and by name the texts that they state or ""."""
    names = ("location", "bio", "time_zone")
    columns = "user", f"ifnull(utc_offset, {_NO_OFFSET})", *(f"ifnull({name}, '')" for name in names)
    for keys, offsets, *stated in joined_chunks(study.connection, "profiles", *columns):
        seconds = integers(offsets)
        yield (
            integers(keys),
            np.where(seconds == _NO_OFFSET, np.nan, seconds),
            dict(zip(names, map(texts, stated), strict=True)),
        )


class WhatIsKnown(NamedTuple):
    """Counts of the accounts that may be estimated."""

    accounts: int
    with_location: int
    with_bio: int
    on_bluesky: int
    on_mastodon: int


def what_is_known(study: Study) -> WhatIsKnown:
    query = """
        SELECT count(*), total(location <> ''), total(bio <> ''),
            total(name LIKE 'did:%' OR ifnull(handle, name) LIKE '%.bsky.social'),
            total(name LIKE 'https://%/users/%' OR name LIKE 'https://%/@%'
                OR ifnull(handle, name) LIKE '_%@_%._%')
        FROM user_rows LEFT JOIN profiles USING (user) LEFT JOIN names USING (user) WHERE estimable
    """
    return WhatIsKnown(*map(int, study.connection.execute(query).fetchone()))
