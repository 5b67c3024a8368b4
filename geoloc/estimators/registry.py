"""The methods by name."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any

from geoloc.errors import UsageError
from geoloc.estimators import content
from geoloc.estimators.baselines import Majority, Profile
from geoloc.estimators.contract import Estimator
from geoloc.estimators.hybrid.method import Hybrid
from geoloc.estimators.network.methods import FriendlyLocation, Medoid, Nearest

Factory = Callable[..., Estimator]

METHODS: dict[str, Factory] = {
    "majority": Majority,
    "profile": Profile,
    "medoid": Medoid,
    "facebook": partial(FriendlyLocation, 1),
    "nearest": Nearest,
    "friendly": FriendlyLocation,
    "friendly-no-strangers": partial(FriendlyLocation, strangers=False),
    "friendly-no-leafs": partial(FriendlyLocation, leafs=False),
    **content.METHODS,
    "hybrid": Hybrid,
}
READ_WORDS = {*content.METHODS, "hybrid"}


def configured(names: Sequence[str], parameters: Mapping[str, Any]) -> dict[str, Factory]:
    """Each named method, with those of the parameters that it takes."""
    factories: dict[str, Factory] = {}
    unused = set(parameters)
    for name in names:
        if name not in METHODS:
            raise UsageError(f"There is no method {name!r}; choose from {', '.join(METHODS)}.")
        taken = parameters.keys() & signature(METHODS[name]).parameters.keys()
        factories[name] = partial(METHODS[name], **{key: parameters[key] for key in taken})
        unused -= taken
    if unused:
        raise UsageError(f"No chosen method ({', '.join(names)}) takes the parameter {min(unused)!r}.")
    return factories
