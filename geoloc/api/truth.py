"""`estimate --truth`: the study's places against a sample that a person coded."""

import logging
from os import PathLike

import msgspec
import pandas as pd

from geoloc.api.estimated import ensure_estimates
from geoloc.api.guesses import Sheet, of_known_users, read_sheet
from geoloc.api.opening import open_study
from geoloc.asking.truth import coded_scores
from geoloc.errors import InputError, NotEnoughDataError
from geoloc.places.geocoder import Geocoder
from geoloc.study.estimates import save_coded_scores
from geoloc.study.guesses import stored_guesses
from geoloc.study.places import user_place_table

log = logging.getLogger(__name__)

_CLEAR_CONFIDENCE = 0.5
_SHARE_THAT_SHOWS_A_COPY = 0.9


def score_truth(db: str | PathLike[str], sheet: Sheet) -> pd.DataFrame:
    """Only the scores are kept, so the truth can never become evidence."""
    rows = read_sheet(sheet, "truth")
    ensure_estimates(db)
    with open_study(db, write=True) as study:
        rows, guesses = of_known_users(study, rows, "truth"), stored_guesses(study)
        loaded = {(key, place) for key, place, *_, guesser in zip(*guesses, strict=True) if not guesser}
        coded = set(zip(rows["key"], rows["place"], strict=True))
        if len(coded & loaded) > _SHARE_THAT_SHOWS_A_COPY * len(rows):
            raise InputError("This sheet was loaded as --guesses, so it cannot test them: code a new sample.")
        truth = Geocoder(**study.settings.geocoder).table(rows["place"].tolist())
        is_clear = (truth["confidence"] >= _CLEAR_CONFIDENCE).to_numpy()
        if len(unclear := truth["text"][~is_clear]):
            log.warning(
                f"{len(unclear):,} coded place(s) are left out as unknown or ambiguous, such as "
                f"{', '.join(map(repr, unclear.unique()[:5]))}. Write them as Town, Region, Country."
            )
        places = user_place_table(study, rows["key"].to_numpy()[is_clear])
        if not (scores := coded_scores(places, truth[is_clear].reset_index(drop=True))):
            raise NotEnoughDataError("No author in the truth has both a coded place and an answer to score.")
        save_coded_scores(study, scores)
    return pd.DataFrame(msgspec.to_builtins(scores))
