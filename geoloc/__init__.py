"""Which town are the accounts in a social-media corpus in?

    import geoloc

    rows = geoloc.locate("tweets.csv", db="study.db")
    states = geoloc.export("study.db", by="state")

There is one function for each command. Each is imported on first use, so `import geoloc` is instant.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from geoloc.errors import GeolocError, NotEnoughDataError
from geoloc.progress import show_progress

if TYPE_CHECKING:
    from geoloc.api.ask import ask
    from geoloc.api.chances import chances
    from geoloc.api.check_estimator import check_estimator
    from geoloc.api.crawl import crawl
    from geoloc.api.demo import demo
    from geoloc.api.estimate import estimate
    from geoloc.api.export import export
    from geoloc.api.forget import forget
    from geoloc.api.geocode import geocode
    from geoloc.api.load import load
    from geoloc.api.locate import locate
    from geoloc.api.predict import predict
    from geoloc.api.report import report
    from geoloc.api.sample import sample
    from geoloc.api.simulate import simulate
    from geoloc.estimators.contract import Estimates, Estimator, Range
    from geoloc.features.evidence import Evidence

__all__ = [
    "Estimates",
    "Estimator",
    "Evidence",
    "GeolocError",
    "NotEnoughDataError",
    "Range",
    "ask",
    "chances",
    "check_estimator",
    "crawl",
    "demo",
    "estimate",
    "export",
    "forget",
    "geocode",
    "load",
    "locate",
    "predict",
    "report",
    "sample",
    "show_progress",
    "simulate",
]
_CLASSES = {
    "Estimates": "estimators.contract",
    "Estimator": "estimators.contract",
    "Evidence": "features.evidence",
    "Range": "estimators.contract",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'geoloc' has no attribute {name!r}")
    loaded = getattr(sys.modules.get("pandas"), "__version__", "3")
    if int(loaded.partition(".")[0]) < 3:
        raise GeolocError(
            f"geoloc needs pandas 3, and this session has loaded {loaded}: restart the notebook's kernel (on "
            "Colab, Runtime > Restart session) and run the cells again."
        )
    return getattr(import_module(f"geoloc.{_CLASSES.get(name, f'api.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__
