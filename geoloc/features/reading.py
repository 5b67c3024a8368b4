"""From a study's posts and profiles to word counts and descriptions. Protected accounts are not read."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from zlib import crc32

import numpy as np
import pandas as pd

from geoloc.arrays import Bools, Ints
from geoloc.features.check_ins import split_check_in
from geoloc.features.descriptions import Descriptions, Distinct, Field, Guesses
from geoloc.features.own_clues import towns_of_places
from geoloc.features.words import WordCounter, WordCounts
from geoloc.places.finder import FoundPlaces, Setting, find_places
from geoloc.places.geocoder import Geocoder
from geoloc.progress import progress
from geoloc.schemas.corpus import KINDS_OF_PLACE, Corpus, PlaceKind
from geoloc.study import evidence
from geoloc.study.file import Study
from geoloc.study.guesses import stored_guesses

MOST_POSTS, _LEAST_QUOTA = 5_000_000, 20
MOST_TEACHING_BIOS = 500_000
_MOST_CHECK_INS = 3
_SURE_CONFIDENCE = 0.97
_SECONDS_AN_HOUR = 3600
# X's codes for a post of links, hashtags, mentions or emoji alone.
_NO_LANGUAGE = ("", "und", "zxx", "art", "qam", "qct", "qht", "qme", "qst")


class PostReader:
    """The posts of the `wanted` users. Reading them sets their check-ins and their languages aside.

    Without `every_post`, a study of over `MOST_POSTS` gives only a sample of its longest timelines.
    """

    def __init__(self, study: Study, corpus: Corpus, wanted: Bools, every_post: bool = True) -> None:
        self._quota = None if every_post else _quota(corpus.posts[wanted & (corpus.posts > 0)])
        self._study, self._corpus, self._wanted = study, corpus, wanted & ~corpus.protected
        self._check_ins: dict[int, list[str]] = {}
        self._languages = _Numbers(_NO_LANGUAGE)
        self._languages_used: list[Ints] = [np.empty(0, np.int64)]
        self._has_posts = bool(corpus.posts[self._wanted].any())

    def words(self, max_posts: int | None = None) -> WordCounts | None:
        """None where they wrote nothing."""
        counter = WordCounter(len(self._corpus), max_posts)
        for authors, texts in self._batches(newest_first=max_posts is not None):
            counter.add(authors, texts)
        return counter.counts() if self._has_posts else None

    def words_and_places(self) -> tuple[WordCounts | None, FoundPlaces]:
        """In one reading. Each place has its author for its `text`."""
        counter, authors = WordCounter(len(self._corpus)), [np.empty(0, np.int32)]

        def counted() -> Iterator[str]:
            for users, texts in self._batches(newest_first=False):
                counter.add(users, texts)
                authors.append(users.astype(np.int32))
                yield from texts

        named = _own_places(find_places(counted(), Setting.POST))
        named = replace(named, text=np.concatenate(authors)[named.text])
        named = named[np.lexsort((named.confidence, named.place, named.text))]
        return counter.counts() if self._has_posts else None, named

    def texts(self) -> Field:
        """Each user's posts from the newest, a line each."""
        posts: defaultdict[int, list[str]] = defaultdict(list)
        for authors, texts in self._batches(newest_first=True):
            for author, text in zip(authors.tolist(), texts, strict=True):
                posts[author].append(text)
        return Field.of(len(self._corpus), list(posts), map("\n".join, posts.values()))

    def check_ins(self) -> Field:
        """Those met so far."""
        field = Field.of(len(self._corpus), list(self._check_ins), map(" | ".join, self._check_ins.values()))
        places = find_places(field.distinct.texts, Setting.CHECK_IN, together=False, namesakes=True)
        return replace(field, distinct=Distinct(field.distinct.texts, _own_places(places)))

    def languages(self) -> Field:
        """Each user's commonest, among the posts met so far."""
        # In sorted order, so that a draw does not depend on the order of loading.
        names, rank = np.unique(self._languages.texts, return_inverse=True)
        used = np.concatenate(self._languages_used)
        used, posts = np.unique(used >> 32 << 32 | rank[used & 0xFFFFFFFF], return_counts=True)
        # The last to be written stands.
        used, row = (
            used[np.argsort(posts, kind="stable")],
            np.zeros(len(self._corpus), np.min_scalar_type(len(names))),
        )
        row[used >> 32] = used & 0xFFFFFFFF
        return Field(row, Distinct(names.tolist()))

    def _batches(self, newest_first: bool) -> Iterator[tuple[Ints, list[str]]]:
        with progress("Reading words", int(self._corpus.posts.sum()), "posts") as advance:
            for keys, posts, languages in evidence.posts(self._study, newest_first):
                authors = np.searchsorted(self._corpus.keys, keys)
                wanted = self._wanted[authors] & self._sampled(authors, posts)
                language = self._languages.of(languages)
                self._languages_used.append((authors << 32 | language)[wanted & (language > 0)])
                authors, texts = authors[wanted], list(compress(posts, wanted.tolist()))
                for at, (text, place) in enumerate(map(split_check_in, texts)):
                    if place:
                        texts[at] = text
                        self._keep_check_in(int(authors[at]), place)
                yield authors, texts
                advance(len(posts))

    def _sampled(self, authors: Ints, texts: list[str]) -> Bools | bool:
        """About `_quota` of each user's posts, by a hash, which does not depend on the order of loading."""
        if self._quota is None:
            return True
        hashes = np.array([crc32(text.encode(errors="replace")) for text in texts]) / 2**32
        return np.asarray(hashes * self._corpus.posts[authors] < self._quota)

    def _keep_check_in(self, author: int, place: str) -> None:
        """The first few in sorted order, which does not depend on the order of loading."""
        self._check_ins[author] = sorted({place, *self._check_ins.get(author, ())})[:_MOST_CHECK_INS]


class _Numbers:
    """Numbers texts from 1 as they are first met. The `blank` ones are 0."""

    def __init__(self, blank: tuple[str, ...] = ("",)) -> None:
        self._numbers, self.texts = dict.fromkeys(blank, 0), [""]

    def of(self, texts: list[str]) -> Ints:
        codes, distinct = pd.factorize(np.array(texts, object))
        new = [text for text in distinct if text not in self._numbers]
        self._numbers.update(zip(new, range(len(self.texts), len(self.texts) + len(new)), strict=True))
        self.texts += new
        return np.asarray(
            np.fromiter(map(self._numbers.__getitem__, distinct), np.int32, len(distinct))[codes]
        )


def _quota(posts: Ints) -> int | None:
    """The most posts a user that keep the total within `MOST_POSTS`, or None where all of them do."""
    if posts.sum() <= MOST_POSTS:
        return None
    quota = bisect(range(int(posts.max())), MOST_POSTS, key=lambda most: np.minimum(posts, most).sum()) - 1
    return max(quota, _LEAST_QUOTA)


def _joined(parts: list[FoundPlaces]) -> FoundPlaces:
    return FoundPlaces(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def _own_places(found: FoundPlaces) -> FoundPlaces:
    """Without the "TX" of "Paris, TX"."""
    return found[~found.is_qualifier]


def _bios_worth_reading(corpus: Corpus) -> Bools:
    """Those who state a clear town only teach the model, which a sample of them does as well."""
    teaching = corpus.states_a_town & ~corpus.has_observed_home
    teaching[np.flatnonzero(teaching)[:: np.count_nonzero(teaching) // MOST_TEACHING_BIOS + 1]] = False
    return np.asarray(~teaching & ~corpus.protected)


def read_profiles(study: Study, corpus: Corpus, every_bio: bool) -> Descriptions:
    """Bios hardly repeat, and would be most of a large study's memory. So only what they say is kept."""
    with_bio = ~corpus.protected if every_bio else _bios_worth_reading(corpus)
    offsets = np.full(len(corpus), np.nan, np.float32)
    location, time_zone, bio = np.zeros((3, len(corpus)), np.int32)
    locations, time_zones = _Numbers(), _Numbers()
    words, places = WordCounter(len(corpus) + 1), [find_places([])]
    for keys, seconds, stated in evidence.profiles(study):
        users = np.searchsorted(corpus.keys, keys)
        public = ~corpus.protected[users]
        offsets[users[public]] = seconds[public] / _SECONDS_AN_HOUR
        # Coordinates are a geotag, which the corpus holds as one.
        kept = public & ~corpus.profile_is_point[users]
        location[users[kept]] = locations.of(list(compress(stated["location"], kept.tolist())))
        time_zone[users[public]] = time_zones.of(list(compress(stated["time_zone"], public.tolist())))
        # A profile's town is a label. The bio, from which Bluesky's is cut, must not repeat it.
        bios = stated["bio"]
        for at in np.flatnonzero(corpus.profile_kind[users] == PlaceKind.TOWN).tolist():
            bios[at] = bios[at].replace(stated["location"][at], " | ")
        kept = with_bio[users] & np.fromiter(map(bool, bios), bool, len(bios))
        users, bios = users[kept], list(compress(bios, kept.tolist()))
        bio[users] = users + 1
        words.add(users + 1, bios)
        # Each is read alone, so that a hidden user's bio cannot reach anyone else.
        found = _own_places(find_places(bios, Setting.BIO, together=False, namesakes=True))
        places.append(replace(found, text=users[found.text] + 1))

    # Location strings are already geocoded, so only the doubtful ones are read again for their namesakes.
    doubtful = np.unique(location[corpus.profile_confidence < _SURE_CONFIDENCE])
    strings = [locations.texts[row] for row in doubtful]
    namesakes = _own_places(find_places(strings, Setting.CHECK_IN, together=False, namesakes=True))
    return replace(
        Descriptions.blank(len(corpus)),
        location=Field(
            location, Distinct(locations.texts, replace(namesakes, text=doubtful[namesakes.text]))
        ),
        bio=Field(bio, Distinct([], _joined(places), words.counts().without_counts())),
        time_zone=Field(time_zone, Distinct(time_zones.texts)),
        utc_offset_hours=offsets,
    )


def read_guesses(study: Study, corpus: Corpus) -> Guesses | None:
    """With each place as the study's geocoder reads it. Those that it cannot read are left out."""
    stored = stored_guesses(study)
    if not stored.place:
        return None
    places = Geocoder(**study.settings.geocoder).table(stored.place)
    read = (places["kind"] != "none").to_numpy()
    places = places[read]
    return Guesses(
        np.searchsorted(corpus.keys, stored.keys[read]),
        places["kind"].map(KINDS_OF_PLACE).to_numpy(np.uint8),
        towns_of_places(
            *(places[name].to_numpy(float, na_value=0) for name in ("geonames_id", "lat", "lon"))
        ),
        stored.confidence[read],
        stored.is_check[read],
        stored.guesser[read],
    )
