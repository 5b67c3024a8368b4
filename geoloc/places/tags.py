"""The town that a place tag names, which is often not the town at the centre of the tag's box."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from geoloc.arrays import Floats, Ints, expand_ranges
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geocoder.batches import BATCH
from geoloc.places.geocoder.kinds import QUALIFIER_ONLY, Form, Role
from geoloc.places.geocoder.mentions import Spans, Tokens, find_spans, running, tokenise
from geoloc.places.geocoder.names import names as name_index
from geoloc.places.geometry import miles_between

# How far a tag's centre may be from a town of each size. A municipality can be far larger than its town.
_PEOPLE, _NEAR_MILES = (0, 20_000, 300_000), (12.0, 20.0, 40.0)
# Between namesakes near the centre, this distance is worth a tenfold population.
_MILES_PER_TENFOLD = 5.0


def tagged_towns(
    names: Sequence[str], countries: Sequence[str | None], lat: ArrayLike, lon: ArrayLike
) -> Ints:
    """For each tag, the gazetteer town of that name near its centre, or -1.

    A name is as X writes it: "Los Angeles, CA", "Shibuya-ku, Tokyo". Only what comes before the first comma
    is the place's own name, and all of that must be the town's: "Chicago Pizza" is a venue.
    """
    lat, lon = np.asarray(lat, float), np.asarray(lon, float)
    towns = np.full(len(names), -1)
    for start in range(0, len(names), BATCH):
        part = slice(start, start + BATCH)
        towns[part] = _tagged_towns(names[part], countries[part], lat[part], lon[part])
    return towns


def _tagged_towns(names: Sequence[str], countries: Sequence[str | None], lat: Floats, lon: Floats) -> Ints:
    index, places = name_index(), gazetteer()
    tokens = tokenise([name.partition(",")[0].partition("(")[0] for name in names], index)
    spans = _whole_names(tokens, find_spans(tokens, index))
    span, sense = expand_ranges(index.first_sense[spans.phrase], index.count_senses(spans.phrase))
    is_town = (index.place[sense] < len(places)) & (index.weight[sense] > QUALIFIER_ONLY)
    # The centre of a suburb's tag is nearer to the truth than the town that stands in for it.
    is_town &= index.form[sense] & (Form.CODE | Form.POSTCODE | Form.AFFILIATION | Form.NEARBY) == 0
    span, sense = span[is_town], sense[is_town]
    tag, town = tokens.text[spans.start[span]], index.place[sense]

    miles = miles_between(lat[tag], lon[tag], places.lat[town], places.lon[town])
    stated = np.array([(country or "").upper() for country in countries], object)[tag]
    in_country = (stated == "") | (stated == places.country_code.take(places.country[town]))
    fits = np.flatnonzero((miles <= np.interp(places.population[town], _PEOPLE, _NEAR_MILES)) & in_country)
    # The longest name comes first: North Las Vegas before Las Vegas.
    words = (spans.stop - spans.start)[span]
    best_last = fits[np.lexsort(((index.weight[sense] - miles / _MILES_PER_TENFOLD)[fits], words[fits]))]
    towns = np.full(len(names), -1)
    towns[tag[best_last]] = town[best_last]
    return towns


def _whole_names(tokens: Tokens, spans: Spans) -> Spans:
    """The spans beside which their text has only words such as "City of" and "-shi". None is mended."""
    is_word = name_index().roles(tokens.phrase) & Role.FILLER == 0
    before = running(is_word)
    in_text = np.bincount(tokens.text, is_word)[tokens.text[spans.start]]
    is_mended = np.bincount(tokens.text, tokens.floor)[tokens.text[spans.start]] > 0
    return spans[(before[spans.stop] - before[spans.start] == in_text) & ~is_mended]
