"""From a study file to what the methods see."""

from collections.abc import Iterable, Iterator
from itertools import compress
from os import PathLike

import numpy as np

from geoloc.arrays import Bools, Ints
from geoloc.errors import InputError, UsageError
from geoloc.features.words import WordCounts, count_words
from geoloc.progress import progress
from geoloc.schemas.corpus import Corpus
from geoloc.schemas.study import Study
from geoloc.tables import read_ids

UserList = str | PathLike[str] | Iterable[str]


def read_words(
    study: Study, corpus: Corpus, wanted: Bools, max_posts: int | None = None
) -> WordCounts | None:
    """The word counts of the wanted users, or None where they wrote nothing."""
    if not corpus.posts[wanted].any():
        return None

    def batches() -> Iterator[tuple[Ints, list[str]]]:
        with progress("Reading words", int(corpus.posts.sum()), "posts") as advance:
            for keys, texts in study.texts(newest_first=max_posts is not None):
                authors = np.searchsorted(corpus.keys, keys)
                yield authors[wanted[authors]], list(compress(texts, wanted[authors].tolist()))
                advance(len(texts))

    return count_words(batches(), len(corpus), max_posts)


def listed_users(study: Study, corpus: Corpus, listed: UserList) -> tuple[Bools, int]:
    """Which users the list names, and how many distinct ids it holds."""
    ids = set(read_ids(listed))
    named = np.isin(corpus.keys, study.user_keys(list(ids)))
    if not named.any():
        raise InputError(f"None of the {len(ids):,} listed user ids is in the study.")
    return named, len(ids)


def uses_profiles_only(locate_contacts: str) -> bool:
    if locate_contacts not in ("homes", "profiles"):
        raise UsageError(f"Contacts are located by 'homes' or 'profiles', not {locate_contacts!r}.")
    return locate_contacts == "profiles"
