"""Which place each spotted name means, given the others in its text. Figures are log10 odds."""

from typing import Any

import numpy as np

from geoloc.arrays import Floats, Ints
from geoloc.kernels import kernel
from geoloc.places.finder.spotting import NEVER, Tie
from geoloc.places.finder.words import Records
from geoloc.places.geocoder.kinds import QUALIFIER_ONLY, Form, Level

CHOICE = np.dtype([("spot", "i4"), ("sense", "i4"), ("confidence", "f4"), ("is_qualifier", "?")], align=True)
MIN_CONFIDENCE = 0.05
_MAX_CONFIDENCE = 0.99
_CODE = Form.CODE.value
# What a name gains when an area around it follows, by `Tie`, and the weight of a mere qualifier's code.
_QUALIFIED = np.array([0.0, 2.9, 3.8])
_QUALIFIER_WEIGHT = 4.5
_OUTSIDE_NEXT_AREA = -0.8
# "Oregon, Ohio" is more often a list than the town.
_LIST_OF_AREAS = 1.5
# What it gains when a likely name nearby lies in its county, region or country.
_SHARED = np.array([0.0, 1.7, 1.1, 0.5])
_NEARBY_NAMES = 4


@kernel
def choose(
    first: int, last: int, spots: Records, most: int, favour: Floats, senses: tuple[Any, ...], within: Ints
) -> Records:
    """Up to `most` `CHOICE`s for each of spots `first` to `last`. `favour` is added to each sense's odds.

    `within` has each place's town, county, region and country, which for an area includes itself.
    """
    first_sense, place, weight, form = senses
    # One spot's choice depends on those nearby, which may be outside the range.
    low, high = max(first - _NEARBY_NAMES - 1, 0), min(last + _NEARBY_NAMES + 1, len(spots))
    likely, best = np.full(high - low, -1), np.full(high - low, NEVER)
    # For a name and its qualifier, the area that is stated.
    stated, gain = np.full(high - low, -1), np.zeros(high - low)
    is_qualifier = np.zeros(high - low, np.bool_)
    most_senses = 0
    for at in range(low, high):
        spot, row = spots[at], at - low
        most_senses = max(most_senses, first_sense[spot.phrase + 1] - first_sense[spot.phrase])
        for sense in range(first_sense[spot.phrase], first_sense[spot.phrase + 1]):
            odds = _odds(spot, weight[sense], form[sense]) + favour[sense]
            if odds > best[row]:
                best[row], likely[row] = odds, place[sense]
        if row and spot.tie != Tie.NONE:
            area, odds = _stated_area(spots[at - 1], spot, favour, senses, within)
            is_area = best[row - 1] > 0 and within[likely[row - 1], Level.TOWN.value] < 0
            is_list = is_area and not _is_inside(likely[row - 1], area, within)
            if odds > max(best[row - 1], 0) + max(best[row], 0) + _LIST_OF_AREAS * is_list:
                if not is_qualifier[row - 1]:
                    stated[row - 1], gain[row - 1] = area, _QUALIFIED[spot.tie]
                stated[row], gain[row], is_qualifier[row] = area, min(odds, 2.0), True
                likely[row], best[row] = area, odds
            elif spot.tie == Tie.COMMA and best[row] > 0 and within[likely[row], Level.TOWN.value] < 0:
                gain[row - 1] += _OUTSIDE_NEXT_AREA * (stated[row - 1] < 0)

    choices, count, chances = np.empty((last - first) * most, CHOICE), 0, np.empty(most_senses)
    for at in range(first, last):
        spot, row, start = spots[at], at - low, first_sense[spots[at].phrase]
        meanings, total = first_sense[spot.phrase + 1] - start, 1.0
        for sense in range(start, start + meanings):
            odds, own = _odds(spot, weight[sense], form[sense]) + favour[sense], place[sense]
            if is_qualifier[row]:
                odds = gain[row] if own == stated[row] else NEVER
            elif stated[row] >= 0:
                odds += gain[row] if _is_inside(own, stated[row], within) else -gain[row]
            elif odds > -_QUALIFIED[-1]:
                shared = 0.0
                for near in range(max(at - _NEARBY_NAMES, low), min(at + _NEARBY_NAMES + 1, high)):
                    other = spots[near]
                    if other.text == spot.text and other.phrase != spot.phrase and best[near - low] > 0:
                        for level in range(1, len(_SHARED)):
                            if within[own, level] == within[likely[near - low], level] >= 0:
                                shared = max(shared, _SHARED[level])
                odds += shared + gain[row] * (within[own, Level.TOWN.value] >= 0)
            chances[sense - start] = 10.0**odds if odds > -_QUALIFIED[-1] else 0.0
            total += chances[sense - start]
        for _ in range(most if meanings else 0):
            top = np.argmax(chances[:meanings])
            chance, own = 0.0, place[start + top]
            # The town and the state of New York are not rivals.
            for sense in range(meanings):
                rival = place[start + sense]
                if chances[sense] and (_is_inside(own, rival, within) or _is_inside(rival, own, within)):
                    chance, chances[sense] = chance + chances[sense] / total, 0
            if chance * spot.share < MIN_CONFIDENCE:
                break
            choice, count = choices[count], count + 1
            choice.spot, choice.sense, choice.is_qualifier = at, start + top, is_qualifier[row]
            choice.confidence = min(chance, _MAX_CONFIDENCE) * (1 if stated[row] >= 0 else spot.share)
    return choices[:count].copy()


@kernel
def _odds(spot: Records, weight: float, form: int) -> float:
    return float(weight + (spot.code_odds if form & _CODE else spot.odds))


@kernel
def _is_inside(place: int, area: int, within: Ints) -> bool:
    return bool(area in (within[place, 0], within[place, 1], within[place, 2], within[place, 3]))


@kernel
def _stated_area(
    name: Records, qualifier: Records, favour: Floats, senses: tuple[Any, ...], within: Ints
) -> tuple[int, float]:
    """The likeliest area that `qualifier` names around a place that `name` does, and the odds of both."""
    first_sense, place, weight, form = senses
    area, best = -1, NEVER
    for outer in range(first_sense[qualifier.phrase], first_sense[qualifier.phrase + 1]):
        if within[place[outer], Level.TOWN.value] >= 0:
            continue
        outer_weight = _QUALIFIER_WEIGHT if weight[outer] <= QUALIFIER_ONLY else weight[outer]
        outer_odds = _odds(qualifier, outer_weight, form[outer]) + _QUALIFIED[qualifier.tie]
        for inner in range(first_sense[name.phrase], first_sense[name.phrase + 1]):
            if place[inner] != place[outer] and _is_inside(place[inner], place[outer], within):
                odds = outer_odds + _odds(name, weight[inner], form[inner]) + favour[inner]
                if odds > best:
                    area, best = place[outer], odds
    return area, best
