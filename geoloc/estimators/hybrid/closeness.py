"""The chance that a contact is local: FriendlyLocation's tree, boosted and given more to go on."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from geoloc.arrays import Floats
from geoloc.estimators.network.tie_strength import tie_features
from geoloc.features.contacts import Contacts
from geoloc.features.evidence import Evidence
from geoloc.features.ties import Link
from geoloc.places.geometry import LOCAL_MILES

_OF_A_LOCATED_CONTACT = ("local contact ratio", "median location error", "local leafs", "located leafs")


class Closeness:
    """`located` says whether the model may use what is known only of a contact with a location."""

    def __init__(self, evidence: Evidence, edges: Contacts, located: bool) -> None:
        self._ties = evidence.ties
        features = self._features(edges)
        self._names = [
            name
            for name, values in features.items()
            if (located or name not in _OF_A_LOCATED_CONTACT) and (values != values[0]).any()
        ] or ["contacts of the user"]
        self._model = HistGradientBoostingRegressor(
            max_iter=40,
            learning_rate=0.15,
            max_leaf_nodes=int(np.clip(len(edges) // 1000, 4, 31)),
            min_samples_leaf=100,
            max_bins=63,
            early_stopping=False,
            random_state=evidence.seed,
        ).fit(self._matrix(features), edges.miles <= LOCAL_MILES)

    def __call__(self, contacts: Contacts) -> Floats:
        if not len(contacts):
            return np.empty(0)
        return np.asarray(np.clip(self._model.predict(self._matrix(self._features(contacts))), 0.01, 0.99))

    def _matrix(self, features: dict[str, np.ndarray]) -> Floats:
        return np.stack([features[name] for name in self._names], 1, dtype=float)

    def _features(self, contacts: Contacts) -> dict[str, np.ndarray]:
        ties, shared = self._ties, contacts.shared_contacts
        own, theirs = contacts.degree[contacts.owner], ties.degree[contacts.contact]
        return tie_features(contacts, leafs=True, triangles=True) | {
            "local leafs": contacts.leafs[0],
            "located leafs": contacts.leafs[1],
            "contacts of the user": own,
            "contacts of the contact": theirs,
            "shared of the user's": shared / own,
            "shared of the contact's": shared / theirs,
            "posts sent": ties.posts_sent(contacts.tie),
            "posts received": ties.posts_received(contacts.tie),
            "user reposts": contacts.has(Link.REPOSTS),
            "contact reposts": contacts.has(Link.REPOSTED),
        }
