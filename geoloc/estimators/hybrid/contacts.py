"""Votes from a user's contacts, and from what lies beyond them."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

from geoloc.arrays import Floats, Ints, in_parts
from geoloc.estimators.hybrid.findings import Findings
from geoloc.estimators.hybrid.labels import Labels
from geoloc.estimators.hybrid.neural import Minibatch, Network, as_matrix
from geoloc.estimators.hybrid.place_names import NamedPlaces
from geoloc.estimators.hybrid.reaches import NEAR, TOWN, LabelSums, squared_chords
from geoloc.estimators.hybrid.stated import Stated
from geoloc.estimators.hybrid.statements import Statements
from geoloc.estimators.hybrid.thinning import Subjects
from geoloc.estimators.hybrid.votes import Candidates, Features, Votes
from geoloc.estimators.hybrid.walk import walk
from geoloc.features.contacts import Contacts
from geoloc.features.evidence import Evidence
from geoloc.features.ties import Link
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import LOCAL_MILES, miles_to_chord

_TRAINING_TIES, _MIN_TRAINING_TIES, _TIES_A_BATCH, _EPOCHS = 150_000, 30, 256, 3
_LAYERS = (24, 16)
LOCAL_SHARE = 0.3
"""The default chance that a contact lives within 25 miles."""
_WIDE_AUDIENCE = 5000
"""That many followers halve those odds, and so does a profile that is wrong by `_VAGUE_MILES`."""
_VAGUE_MILES = 50

_WALKS = 200
_LEAST_PASSED_ON = 0.002
_RAREST_SHARE = 0.0005
_HUBS, _LEAST_HUB_LABELS, _HUB_WEIGHT = 1000, 3, 0.3
"""Hubs are the towns with most labels, and then the world's largest."""
_HUB_CHORD = float(miles_to_chord(30))
_TOWNS_AT_ONCE = 4096


class LocalChance:
    """The chance that a contact is local: FriendlyLocation's features and more, correcting a default.

    `located` says whether it may use what is known only of a contact with a location.
    """

    def __init__(self, evidence: Evidence, ties: Contacts, located: bool) -> None:
        self._ties, self._located, self._network = evidence.ties, located, None
        if len(ties) < _MIN_TRAINING_TIES:
            return
        features = as_matrix(self._features(ties))
        network = Network([features], _LAYERS, 1, evidence.seed)
        inputs = np.ascontiguousarray(network.scaled(features))
        default, local = self._default_log_odds(ties)[:, None], (ties.miles <= LOCAL_MILES)[:, None]
        rng, parts = np.random.default_rng(evidence.seed), -(-len(ties) // _TIES_A_BATCH)

        def gradient(rows: Ints, outputs: Floats) -> Floats:
            return np.asarray((_chance(default[rows] + outputs) - local[rows]) / len(rows))

        def batches() -> Iterator[Minibatch]:
            for _ in range(_EPOCHS):
                for rows in np.array_split(rng.permutation(len(ties)), parts):
                    yield inputs[rows], partial(gradient, rows)

        network.train(batches(), _EPOCHS * parts)
        self._network = network

    def __call__(self, contacts: Contacts) -> Floats:
        log_odds = self._default_log_odds(contacts)
        if self._network:
            log_odds += self._network(as_matrix(self._features(contacts)))[:, 0]
        return np.asarray(np.clip(_chance(log_odds), 0.002, 0.99))

    def _default_log_odds(self, contacts: Contacts) -> Floats:
        log_odds = np.log(LOCAL_SHARE / (1 - LOCAL_SHARE)) - np.log1p(contacts.followers / _WIDE_AUDIENCE)
        if self._located:
            log_odds -= np.log1p(contacts.location_error_miles / _VAGUE_MILES)
        return np.asarray(log_odds, np.float32)

    def _features(self, contacts: Contacts) -> Features:
        ties, shared = self._ties, contacts.shared_contacts
        own, theirs = contacts.degree[contacts.owner], ties.degree[contacts.contact]
        follows, followed = contacts.follows
        counts = {
            "followers": contacts.followers,
            "following": contacts.following,
            "contacts of the user": own,
            "contacts of the contact": theirs,
            "shared contacts": shared,
            "posts sent": ties.posts_sent(contacts.tie),
            "posts received": ties.posts_received(contacts.tie),
        }
        features = {
            "user follows contact": follows,
            "contact follows user": followed,
            "mentions": contacts.has(Link.MENTIONS),
            "mentioned": contacts.has(Link.MENTIONED),
            "reposts": contacts.has(Link.REPOSTS),
            "reposted": contacts.has(Link.REPOSTED),
            "protected": contacts.protected,
        }
        if self._located:
            local, located = contacts.leafs
            counts |= {"local leafs": local, "other leafs": located - local}
            counts["median location error"] = contacts.location_error_miles
        return features | {
            name: np.log1p(np.maximum(count, 0), dtype=np.float32) for name, count in counts.items()
        }


def _chance(log_odds: Floats) -> Floats:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


class ContactVotes:
    def __init__(
        self, labels: Labels, expected: LabelSums, stated: Stated, walks: bool, names: NamedPlaces | None
    ) -> None:
        self._evidence = evidence = labels.evidence
        self._expected, self._walks, self._names, self._stated = expected, walks, names, stated
        ties = evidence.sample_of_edges(evidence.training, _TRAINING_TIES)
        self._strength = {located: LocalChance(evidence, ties, located) for located in (True, False)}
        self._hub = np.full(len(gazetteer()), -1, np.int32)
        # A town of one or two labels would lead those users back to their own.
        towns, counts = np.unique(labels.town[labels.users], return_counts=True)
        busiest = towns[np.argsort(-counts, kind="stable")][: np.count_nonzero(counts >= _LEAST_HUB_LABELS)]
        self._large = np.append(busiest, np.arange(_HUBS))[:_HUBS]
        self._users_of_large = expected.around(self._large)[:, NEAR]

    def __call__(self, subjects: Subjects) -> list[Findings]:
        evidence, expected = self._evidence, self._expected
        located, every = subjects.contacts(evidence, _WALKS)
        towns, strength = evidence.located_town[located.contact], self._strength[True](located)
        odds, (local_leafs, leafs) = strength / (1 - strength), located.leafs
        share_nearby = expected.around(towns, located.user)[:, NEAR] / expected.total
        channels = {
            "contacts": strength,
            "contacts, counted": np.ones(len(towns)),
            "strong contacts": strength**3,
            # A local contact says more in a place where few users live.
            "surprising contacts": np.log1p(odds / (share_nearby + _RAREST_SHARE)),
            # The contact's local contact ratio, with one imagined leaf that is a quarter local.
            "rooted contacts": strength * (local_leafs + 0.25) / (leafs + 1),
        }

        def describe(candidates: Candidates) -> Features:
            return {"ties": np.log1p(every.degree)[candidates.user]}

        hint = Votes.of(located.starts, self._hubs(towns), {"hubs": _HUB_WEIGHT * strength})
        direct = Votes.of(located.starts, towns, channels)
        any_strength = self._strength[False](every)
        passed_on = self._passed_on(every, any_strength)
        found = (direct.counts > 0) | (passed_on.counts > 0)
        findings = [Findings("contacts", found, [direct, passed_on], [hint], describe=describe)]
        if self._walks:
            wider = walk(evidence, every, any_strength)
            findings.append(Findings("wider network", wider.counts > 0, [wider]))
        return findings

    def _passed_on(self, contacts: Contacts, strength: Floats) -> Votes:
        """From contacts with no label, whom a first pass places by their bios and the places that they name.

        That pass reads no label, because a training user's own would come back to them through the contact.
        """
        rows = np.flatnonzero(~self._evidence.locations.known[contacts.contact])
        others, which = np.unique(contacts.contact[rows], return_inverse=True)
        said = Statements.joined(
            self._stated.in_bios(others), *([self._names.of(others)] if self._names else [])
        )
        said = said[said.level == TOWN]
        placed = sparse.csr_array((said.confidence, (said.user, said.town)), (len(others), len(gazetteer())))
        ties = sparse.csr_array(
            (strength[rows], (contacts.owner[rows], which)), (len(contacts.counts), len(others))
        )
        votes = ties @ placed
        votes.data[votes.data < _LEAST_PASSED_ON] = 0
        votes.eliminate_zeros()
        return Votes.of_matrix("contacts' own places", votes)

    def _hubs(self, towns: Ints) -> Ints:
        """The large town that pulls hardest on each town, by the gravity law: users / (miles + 30)²."""
        new, large, users = np.unique(towns[self._hub[towns] < 0]), self._large, self._users_of_large
        for some in in_parts(new, _TOWNS_AT_ONCE):
            chords = np.sqrt(squared_chords(some, large), dtype=np.float32)
            self._hub[some] = large[np.argmax(users / (chords + np.float32(_HUB_CHORD)) ** 2, axis=1)]
        return self._hub[towns]
