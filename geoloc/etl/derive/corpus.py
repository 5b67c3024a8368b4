"""Working out every derived table from the facts."""

from itertools import pairwise

import numpy as np

from geoloc.answers.stored_places import refresh_places
from geoloc.etl.derive.graph import Graph, Handles
from geoloc.etl.derive.homes import Homes
from geoloc.features.evidence import Evidence
from geoloc.places.gazetteer import gazetteer
from geoloc.progress import progress
from geoloc.schemas.corpus import KINDS_OF_PLACE, Corpus
from geoloc.study import derived
from geoloc.study.columns import collector_paused
from geoloc.study.facts import FollowList
from geoloc.study.file import Study

_ROWS_AT_A_TIME = 1 << 18


def derive(study: Study, places: bool = True) -> None:
    """Into empty tables, inside the caller's transaction. Without `places`, `user_places` comes later."""
    with progress("Deriving users and homes", 4) as advance:
        with collector_paused():
            handles = Handles(study)
            profiles, locations = derived.profiles(study)
            advance(1)
            graph = Graph(study, handles, profiles["user"])
        advance(1)
        corpus = Corpus.of(
            len(graph.keys),
            **graph.arrays,
            **_profile_fields(graph, profiles, handles),
            **_profile_places(study, graph, profiles, locations),
            **_capped_lists(study, graph, handles),
        )
        del profiles, locations
        advance(1)
        _name_tagged_towns(study)
        homes = Homes(study, graph, corpus)
        homes.store(study)
        corpus = homes.corpus
        study.settings.home_source = homes.source
        study.settings.totals = {
            "users": len(corpus),
            "posts": derived.post_count(study),
            "edges": len(corpus.edge_kind),
            "unresolved_handles": int(np.count_nonzero(graph.positions(handles.strangers) >= 0)),
            "far_from_towns": int(np.count_nonzero(homes.remote)),
            "homes": int(np.count_nonzero(corpus.home_source)),
        }
        del graph, handles, homes
    with progress("Storing users"):
        study.save_corpus(corpus)
        study.insert("user_rows", {"user": corpus.keys, "estimable": corpus.estimable})
    study.settings.needs_places = True
    if places:
        refresh_places(study, corpus)
    if not study.settings.is_temporary:
        evidence = Evidence(corpus)
        study.append_rows("place_errors", evidence.place_errors.table())
        with progress("Storing edges"):
            ends = {"source": corpus.keys[corpus.edge_source], "target": corpus.keys[corpus.edge_target]}
            study.insert("edge_rows", ends | {"kind": corpus.edge_kind, "count": corpus.edge_count})
        _store_contacts(study, evidence)


def _spread(graph: Graph, keys: np.ndarray, values: np.ndarray, otherwise: float) -> np.ndarray:
    """A value for every user, from those of some. Keys that are nobody's are passed over."""
    column, users = np.full(len(graph.keys), otherwise, values.dtype), graph.positions(keys)
    column[users[users >= 0]] = values[users >= 0]
    return column


def _among(graph: Graph, keys: np.ndarray) -> np.ndarray:
    return _spread(graph, keys, np.ones(len(keys), bool), False)


def _profile_fields(graph: Graph, profiles: np.ndarray, handles: Handles) -> dict[str, np.ndarray]:
    users = profiles["user"]
    protected = _spread(graph, users, profiles["protected"], False)
    return {
        "followers": _spread(graph, users, profiles["followers"], np.nan),
        "following": _spread(graph, users, profiles["following"], np.nan),
        "protected": protected,
        "estimable": _among(graph, np.concatenate([users, handles.new_users])) & ~protected,
    }


def _profile_places(
    study: Study, graph: Graph, profiles: np.ndarray, locations: list[str]
) -> dict[str, np.ndarray]:
    if len(locations) == 1:
        return {}
    from geoloc.places.geocoder import Geocoder

    places = Geocoder(**study.settings.geocoder).table(locations[1:])
    study.append_rows("geocoded", places.sort_values("text"))
    stating = profiles[profiles["location"] > 0]
    columns = {
        "kind": (places["kind"].map(KINDS_OF_PLACE).to_numpy(np.uint8), 0),
        "place": (places["geonames_id"].to_numpy(np.int32, na_value=0), 0),
        "is_point": (places["is_point"].to_numpy(bool), False),
        **{
            name: (places[name].to_numpy(np.float32, na_value=np.nan), np.nan)
            for name in ("lat", "lon", "confidence")
        },
    }
    return {
        f"profile_{name}": _spread(graph, stating["user"], values[stating["location"] - 1], otherwise)
        for name, (values, otherwise) in columns.items()
    }


def _capped_lists(study: Study, graph: Graph, handles: Handles) -> dict[str, np.ndarray]:
    return {
        f"{which.name.lower()}_capped": _among(
            graph, handles.resolve(derived.owners_of_capped_lists(study, which))
        )
        for which in FollowList
    }


def _name_tagged_towns(study: Study) -> None:
    tags = derived.place_tags(study)
    if tags.empty:
        return
    from geoloc.places.tags import tagged_towns

    towns = tagged_towns(tags["place"].tolist(), tags["country"].tolist(), tags["lat"], tags["lon"])
    tags = tags.assign(town_lat=gazetteer().lat[towns], town_lon=gazetteer().lon[towns])
    study.append_rows("place_tags", tags[towns >= 0])


def _store_contacts(study: Study, evidence: Evidence) -> None:
    """Of the users with a home."""
    corpus = evidence.corpus
    housed = np.flatnonzero(corpus.home_source)
    if not (len(housed) and len(corpus.edge_kind)):
        return
    with progress("Describing contacts", len(housed), "users") as advance:
        rows = np.cumsum(np.diff(evidence.ties.starts)[housed])
        cuts = np.unique(np.searchsorted(rows, np.arange(0, rows[-1], _ROWS_AT_A_TIME)))
        for start, stop in pairwise([*cuts, len(housed)]):
            table = evidence.contacts(housed[start:stop])
            table["contact_type"] = table["contact_type"].cat.codes
            columns = {name: table[name].to_numpy() for name in table}
            columns |= {name: corpus.keys[columns[name]] for name in ("user", "contact")}
            study.insert("contact_rows", columns)
            advance(stop - start)
