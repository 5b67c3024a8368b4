"""Sentences on how far a study's towns can be trusted, which `locate`, `predict` and `estimate` share."""

from geoloc.features.own_clues import USUAL_AGREEMENT
from geoloc.schemas.scores import Travel

_ENOUGH_AUTHORS, _NOISE = 30, 0.05


def on_travel(travel: Travel) -> list[str]:
    """A sentence, where enough authors have both a geotag and a clear town."""
    if travel.authors < _ENOUGH_AUTHORS:
        return []
    measured = (
        f"Of the {travel.authors:,} authors with both a geotag and a clear town,"
        f" {travel.away / travel.authors:.0%} posted from more than 25 miles away"
    )
    if at_home(travel) == 1:
        return [f"{measured}, which is no more than usual."]
    return [f"{measured}. Usually that is about {1 - USUAL_AGREEMENT:.0%}, so geotags are trusted less here."]


def at_home(travel: Travel) -> float:
    """How often the study's geotags are at home, as a share of how often they usually are."""
    agreement = 1 - travel.away / max(travel.authors, 1)
    is_usual = travel.authors < _ENOUGH_AUTHORS or agreement >= USUAL_AGREEMENT - _NOISE
    return 1.0 if is_usual else agreement / USUAL_AGREEMENT


def on_accuracy(share: float) -> str:
    return f"about {share:.0%} of the towns that are named are within 25 miles of home"
