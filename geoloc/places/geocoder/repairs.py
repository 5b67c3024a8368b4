"""Mending words that no dictionary has: "Phoneix" is a slip, and "austintx" is two words."""

import re
from typing import NamedTuple

import numpy as np

from geoloc.arrays import Ints
from geoloc.places.geocoder.kinds import Form, Level
from geoloc.places.geocoder.names import Names
from geoloc.places.geocoder.spelling import MAX_LETTERS, Cuts, word_keys

_MIN_LETTERS = 5
_STRETCHED = re.compile(r"(\w)\1\1+")
# Weights that a name needs in order to be cut out of a longer word.
_NOTABLE = 5.2
_NOTABLE_BEFORE_AREA = 3.8
_COMMON_ZIPF = 3.8
# A mended word might be any rare word, so it must name a place of this weight or have a qualifier.
_SPLIT_FLOOR = 4.3
_SLIP_FLOOR = 5.4
_SHORT_SLIP_FLOOR = 6.0
_SHORT_LETTERS = 6


class Repair(NamedTuple):
    words: list[str]
    floor: float


def repair(unknown: list[str], names: Names) -> dict[str, Repair]:
    """The repairs that could be found for these folded words."""
    words = [word for word in unknown if _MIN_LETTERS <= len(word) < MAX_LETTERS and word[0] > "9"]
    if not words:
        return {}
    calm = [_STRETCHED.sub(r"\1", word) for word in words]
    cuts = Cuts(calm)
    cut_points, meant = _cut_points(cuts, names).tolist(), names.mendable[_slips(calm, cuts, names)].tolist()
    is_known = (names.find(word_keys(calm)) > 0).tolist()
    repairs = {}
    for word, letters, known, cut, intended in zip(words, calm, is_known, cut_points, meant, strict=True):
        if known:
            repairs[word] = Repair([letters], _SPLIT_FLOOR)
        elif cut:
            repairs[word] = Repair([letters[:cut], letters[cut:]], _SPLIT_FLOOR)
        elif intended.startswith(letters[0]):
            floor = _SHORT_SLIP_FLOOR if len(word) <= _SHORT_LETTERS else _SLIP_FLOOR
            repairs[word] = Repair([intended], floor)
    return repairs


def _slips(words: list[str], cuts: Cuts, names: Names) -> Ints:
    """The likeliest word of a name that matches each word once either or both have lost a letter."""
    row, at = np.nonzero(np.arange(MAX_LETTERS) < cuts.length[:, None])
    found = names.find_slips(np.append(cuts.without[row, at], word_keys(words)))
    row = np.append(row, np.arange(len(words)))
    best = np.full(len(words), len(names.mendable))
    np.minimum.at(best, row[found > 0], found[found > 0])
    return np.where(best < len(names.mendable), best, 0)


def _cut_points(cuts: Cuts, names: Names) -> Ints:
    """Where each word parts into a name and a known word, or 0."""
    positions = np.arange(MAX_LETTERS)
    row, at = np.nonzero((positions >= 2) & (positions <= cuts.length[:, None] - 2))
    left, right = names.find(cuts.before[row, at]), names.find(cuts.after[row, at])
    rest = cuts.length[row] - at
    left_weight = names.top_sense(left)[1]
    right_sense, right_weight = names.top_sense(right)
    # A name counts only if it is not mostly an ordinary word, as the "man" of "batman" is.
    left_name = (left_weight >= _NOTABLE) & (at >= 3) & (left_weight - names.zipf[left] > 1 + 1.2 * (at < 5))
    right_name = (right_weight >= _NOTABLE) & (rest >= 3)
    right_name &= right_weight - names.zipf[right] > 1 + 1.2 * (rest < 5)
    left_word = (names.zipf[left] >= _COMMON_ZIPF) & ((at >= 3) | (names.roles(left) > 0))
    right_word = (names.zipf[right] >= _COMMON_ZIPF) & (rest >= 3)
    is_region = (names.level[names.place[right_sense]] == Level.REGION) & right_name
    right_area = is_region | ((right_weight >= _NOTABLE) & (names.form[right_sense] & Form.CODE > 0))
    clean = (
        (left_name & (right_name | right_word))
        | (left_word & right_name)
        | ((left_weight >= _NOTABLE_BEFORE_AREA) & (at >= 5) & right_area)
    )
    points = np.zeros(len(cuts.length), np.intp)
    np.maximum.at(points, row[clean], at[clean])
    return points
