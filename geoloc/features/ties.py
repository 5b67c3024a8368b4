"""Who is in contact with whom, and how. Nothing here depends on a home."""

from enum import IntFlag
from functools import cached_property

import numpy as np
from scipy import sparse

from geoloc.arrays import Bools, Floats, Ints
from geoloc.kernels import across_cores, kernel
from geoloc.schemas.corpus import Corpus, EdgeKind

# One word describes a tie from one end: a bit for each kind of edge out and in, then two counts of posts.
_INWARD = len(EdgeKind)
_SENT_AT, _RECEIVED_AT, _COUNT_MASK = 10, 20, 1023
_MOST_POSTS_OF_A_KIND, _MOST_SHARED = 255, 32_767


class Link(IntFlag):
    """What a user does to a contact, and what the contact does back."""

    FOLLOWS = 1 << EdgeKind.FOLLOW
    MENTIONS = 1 << EdgeKind.MENTION | 1 << EdgeKind.REPLY
    REPOSTS = 1 << EdgeKind.REPOST | 1 << EdgeKind.QUOTE
    FOLLOWED = FOLLOWS << _INWARD
    MENTIONED = MENTIONS << _INWARD
    REPOSTED = REPOSTS << _INWARD


class Ties:
    """Every pair joined by any edge, listed from both ends.

    A tie is a position in `contact`. The ties of user u are `starts[u]:starts[u + 1]`, in order of contact.
    """

    def __init__(self, corpus: Corpus) -> None:
        source, target, kind = corpus.edge_source, corpus.edge_target, corpus.edge_kind
        follows = kind == EdgeKind.FOLLOW
        # Where nobody's follows are known, those who write to an account stand for its audience.
        audience = follows if follows.any() else ~follows
        self.followers = _stated_or_seen(corpus.followers, target[audience])
        self.following = _stated_or_seen(corpus.following, source[audience])
        self.is_reposted = np.zeros(len(corpus), bool)
        """Such an account may be in the study only for that, whatever the sample was meant to cover."""
        self.is_reposted[target[(kind == EdgeKind.REPOST) | (kind == EdgeKind.QUOTE)]] = True
        bit = np.left_shift(1, kind, dtype=np.int32)
        posts = np.minimum(corpus.edge_count, _MOST_POSTS_OF_A_KIND) * ~follows
        shape = (len(corpus), len(corpus))
        words = sparse.csr_array((bit | posts << _SENT_AT, (source, target)), shape)
        words += sparse.csr_array((bit << _INWARD | posts << _RECEIVED_AT, (target, source)), shape)
        self.starts: Ints = words.indptr.astype(np.int32, copy=False)
        self.contact: Ints = words.indices.astype(np.int32, copy=False)
        self.degree: Ints = np.diff(self.starts)
        self._words: Ints = words.data

    def has(self, ties: Ints, link: Link) -> Bools:
        return np.asarray(self._words[ties] & int(link) != 0)

    def posts_sent(self, ties: Ints) -> Ints:
        return self._words[ties] >> _SENT_AT & _COUNT_MASK

    def posts_received(self, ties: Ints) -> Ints:
        return self._words[ties] >> _RECEIVED_AT & _COUNT_MASK

    @cached_property
    def _shared(self) -> Ints:
        return np.full(len(self.contact), -1, np.int16)

    def shared_contacts(self, users: Ints, ties: Ints) -> Ints:
        """How many triangles stand on each tie. Each is counted when first asked for, and kept."""
        across_cores(_count_shared, len(ties), users, ties, self.starts, self.contact, self._shared)
        return self._shared[ties].astype(np.int32)


def _stated_or_seen(stated: Floats, ends: Ints) -> Floats:
    """Each user's count as the profile states it, else as the graph shows it."""
    unstated = np.isnan(stated)
    if not unstated.any():
        return stated
    return np.where(unstated, np.bincount(ends, minlength=len(stated)).astype(np.float32), stated)


@kernel
def _count_shared(
    start: int, stop: int, users: Ints, ties: Ints, starts: Ints, contact: Ints, shared: Ints
) -> None:
    for row in range(start, stop):
        tie = ties[row]
        if shared[tie] >= 0:
            continue
        few = contact[starts[users[row]] : starts[users[row] + 1]]
        many = contact[starts[contact[tie]] : starts[contact[tie] + 1]]
        if len(few) > len(many):
            few, many = many, few
        count = i = j = 0
        if len(many) > 16 * len(few):
            for other in few:
                count += many[min(np.searchsorted(many, other), len(many) - 1)] == other
        else:
            while i < len(few) and j < len(many):
                a, b = few[i], many[j]
                count += a == b
                i += a <= b
                j += b <= a
        shared[tie] = min(count, _MOST_SHARED)
