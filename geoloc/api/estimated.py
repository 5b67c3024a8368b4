"""For commands that go by the study's places, and so need its estimates first."""

from contextlib import suppress
from os import PathLike

from geoloc.api.opening import open_study
from geoloc.errors import NotEnoughDataError
from geoloc.study.estimates import stored_predictions


def ensure_estimates(db: str | PathLike[str]) -> None:
    with open_study(db) as study:
        if stored_predictions(study):
            return
    from geoloc.api.predict import predict

    with suppress(NotEnoughDataError):
        predict(db, return_rows=False)
