"""Reading from a study the evidence that the chosen methods declare."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from geoloc.arrays import Bools
from geoloc.features.evidence import ANY_HOME, Evidence
from geoloc.features.reading import PostReader, read_guesses, read_profiles
from geoloc.features.ties import Ties
from geoloc.features.words import WordCounts
from geoloc.kernels import at_once, release_memory
from geoloc.schemas.corpus import Corpus, HomeSource
from geoloc.study.file import Study

_DESCRIBED = {"place names", "bio", "geotags", "language", "time zone", "guesses"}
_LABEL_SOURCES = {"geotags": (HomeSource.GEOTAGS, HomeSource.IMPORTED), "profiles": (HomeSource.PROFILE,)}


def read_evidence(
    study: Study,
    corpus: Corpus,
    reads: Collection[str],
    *,
    train_sources: Collection[HomeSource] = ANY_HOME,
    profiles_only: bool = False,
    seed: int = 0,
    every_post: bool = True,
) -> Evidence:
    """The kinds of evidence in `reads`, of every user, whoever will be asked about.

    Without `every_post`, the longest timelines of a very large study are sampled, which bounds memory.
    The corpus of the result has no edges, as its `ties` say the same.
    """
    ties, corpus = Ties(corpus), corpus.without_edges()
    posts, kinds = PostReader(study, corpus, np.ones(len(corpus), bool), every_post), set(reads)
    words = described = None
    if kinds & _DESCRIBED:
        profiles = partial(read_profiles, study, corpus, every_bio="profile" not in kinds)
        in_posts, described = at_once(posts.words_and_places, profiles)
        words, named = in_posts
        described = replace(
            described,
            named=named,
            language=posts.languages(),
            check_in=posts.check_ins(),
            guesses=read_guesses(study, corpus),
        )
    elif "words" in kinds:
        words = posts.words()
    release_memory()
    named_source = study.settings.home_rules.source or "both"
    return Evidence(
        corpus,
        words=words,
        post_texts=posts.texts() if "texts" in kinds else None,
        descriptions=described,
        train_sources=train_sources,
        label_sources=_LABEL_SOURCES.get(named_source, ANY_HOME) if train_sources == ANY_HOME else (),
        profiles_only=profiles_only,
        seed=seed,
        known_ties=ties,
    )


def read_words(
    study: Study, corpus: Corpus, wanted: Bools, max_posts: int | None = None
) -> WordCounts | None:
    """The word counts of the wanted users, or None where they wrote nothing."""
    return PostReader(study, corpus, wanted).words(max_posts)
