"""What a corpus says of its own names: which areas it is about, and which words it uses as places."""

import numpy as np

from geoloc.arrays import Floats, Ints, expand_ranges
from geoloc.places.finder.spotting import Use
from geoloc.places.finder.words import Records
from geoloc.places.geocoder.kinds import Level
from geoloc.places.geocoder.names import Names

_SURE_CONFIDENCE = 0.7
# The world's shares count as this many mentions in each area, when the corpus's own shares are estimated.
_PRIOR_MENTIONS = 20
# An area's first mention may be a stray, and counts for this much less.
_DISCOUNT = 0.8
_LIFT_RANGE = (-0.8, 2.6)
# How many mentions with a qualifier make a namesake twice as likely.
_QUALIFIED_TO_DOUBLE = 0.3
# A place's name comes after "in" or the like in about this share of its uses, and a person's hardly ever.
# That share counts as a few uses of every name.
_USUAL_SHARE_AS_PLACE, _PRIOR_USES = 0.25, 5
_HABIT_POWER, _HABIT_RANGE = 1.5, (-1.6, 0.6)
# Where many write "Hurricane Florence", a bare "Florence" is the storm too.
_IF_ALWAYS_A_THING = -4.0


def favour_of(spots: Records, choices: Records, names: Names) -> Floats:
    """log10 of how much likelier each sense is in this corpus, from the `choices` made without it."""
    phrases, phrase_of, uses = np.unique(spots["phrase"], return_inverse=True, return_counts=True)
    phrase, sense = expand_ranges(names.first_sense[phrases], names.count_senses(phrases))
    is_sure = choices["confidence"] >= _SURE_CONFIDENCE
    is_qualified = is_sure & np.append(choices["is_qualifier"][1:], False)
    votes, qualified = (
        np.bincount(np.searchsorted(sense, choices["sense"][rows]), minlength=len(sense))
        for rows in (is_sure, is_qualified)
    )
    lift = _lift(phrase, names.place[sense], votes, names).clip(*_LIFT_RANGE)
    # "Paradise, CA" settles a bare "Paradise", as far as such mentions are not rare among its uses.
    lift += np.log10(1 + qualified / _QUALIFIED_TO_DOUBLE / np.sqrt(uses[phrase]))
    plain, as_place, as_thing = (np.bincount(phrase_of, spots["use"] == use) for use in list(Use)[1:])
    told = plain + as_place + as_thing + _PRIOR_USES
    habit = _HABIT_POWER * np.log10((as_place / _USUAL_SHARE_AS_PLACE + _PRIOR_USES) / told)
    habit = habit.clip(*_HABIT_RANGE) + _IF_ALWAYS_A_THING * as_thing / told
    favour = np.zeros(len(names.place), np.float32)
    favour[sense] = lift + habit[phrase]
    return favour


def _lift(phrase: Ints, place: Ints, votes: Ints, names: Names) -> Floats:
    """log10 of the share of the corpus's mentions that fall around each place, over its share of the world.

    That is its country's share, times its region's share of the country, times its county's of the region.
    """

    def by_others(area: Ints, counted: Ints) -> Floats:
        # A name does not vouch for itself, or Naples would always be Italy's.
        same = np.unique(phrase << 32 | area + 1, return_inverse=True)[1]
        return np.asarray(np.bincount(area + 1, counted)[area + 1] - np.bincount(same, counted)[same])

    lift, outer, outer_share = np.zeros(len(place)), np.zeros(len(place), np.intp), np.ones(len(place))
    for level in (Level.COUNTRY, Level.REGION, Level.COUNTY):
        area = names.areas[place, level]
        seen = np.maximum(by_others(area, votes) - _DISCOUNT, 0)
        share = np.minimum(names.share[area] / outer_share, 1)
        ratio = (seen / share + _PRIOR_MENTIONS) / (by_others(outer, votes * (area >= 0)) + _PRIOR_MENTIONS)
        lift += np.log10(ratio) * (area >= 0)
        outer, outer_share = area, names.share[area]
    return lift
