"""The terms of a text that may name a place, and what the words around each say. Figures are log10 odds."""

from enum import IntEnum

import numpy as np

from geoloc.arrays import Ints
from geoloc.kernels import kernel
from geoloc.places.finder.found import Cue
from geoloc.places.finder.words import TERM, Case, Records, Tag, join, split
from geoloc.places.geocoder.spelling import word_keys
from geoloc.places.prose_index import HUNDREDTHS, Does, Letter


class Setting(IntEnum):
    """The kind of text."""

    POST = 0
    BIO = 1
    CHECK_IN = 2  # or a location string, which is as likely to hold a place


class Use(IntEnum):
    """What one use of a name tells the corpus about the word."""

    NOTHING = 0
    PLAIN = 1
    AS_PLACE = 2
    AS_THING = 3  # or as a person


class Tie(IntEnum):
    """How a name follows the one before it."""

    NONE = 0
    SPACE = 1
    COMMA = 2


# A sense's odds of being meant, against no place at all, are its weight plus `odds`, or `code_odds` for an
# abbreviation. `share` is how often the writer then means the place itself.
SPOT = np.dtype(
    [(field, "i4") for field in ("text", "start", "stop", "phrase")]
    + [(field, "f4") for field in ("odds", "code_odds", "share")]
    + [("cue", "u1"), ("tie", "u1"), ("use", "u1")],
    align=True,
)
NEVER = -9.0
# A word that no dictionary has is still more often a surname or a slip than a hamlet.
_MIN_ZIPF = 2.9
_PRIOR = -1.1
_CAPITALS_ZIPF, _CODE_DOUBT = 4.5, -1.6
# Neither the corpus nor the rest of the text could lift a name from below this.
_HOPELESS = -2.5
_EVERYDAY_ZIPF = 5.3
_SURNAME_ZIPF = 4.3
_MOST_MODIFIERS = 3

_CAPITALISED, _UNTOLD_CASE, _SMALL, _ALL_SMALL = 0.4, -0.2, -1.6, -0.9
_AFTER_LOCATIVE, _AFTER_PREPOSITION, _BEFORE_PLACE_WORD, _IN_SERIES = 1.5, 0.7, 1.1, 0.9
_IN_LONGER_NAME, _IN_THING, _IN_PERSON = -0.6, -2.5, -3.0
_HOMONYM, _MORE_WORDS = -0.6, 0.5
# "#GreeceFires" and "Green Bay Packers" name an event and a team, more than a place.
_SHARE_IN_LONGER_NAME = 0.4
_AS_ITEM, _IN_CHECK_IN, _BEFORE_YEAR = 0.7, 0.7, 1.2
_THE = word_keys(["the"])[0]
_BEFORE_PLACE = Does.LOCATIVE | Does.LIVES | Does.COMES_FROM
_AROUND_PLACE = _BEFORE_PLACE | Does.PREPOSITION | Does.MODIFIER | Does.PLACE_AFTER | Does.LINK


@kernel
def spot(
    first: int, last: int, codes: Ints, starts: Ints, setting: int, characters: Records, entries: Records
) -> Records:
    """The `SPOT`s of texts `first` to `last`. Each text is `codes` from its start, less two line ends."""
    longest = 0
    for text in range(first, last):
        longest = max(longest, starts[text + 1] - starts[text])
    room, spots, count = np.zeros(longest + 2, TERM), np.empty(longest, SPOT), 0
    # An empty term comes before the first too, as `terms[-1]`.
    for text in range(first, last):
        words = split(codes, starts[text], starts[text + 1] - 2, characters, entries, room)
        terms = join(room, words, entries)
        if count + terms > len(spots):
            spots = np.concatenate((spots, np.empty_like(spots)))
        found = _spot_names(room, terms, setting, entries, spots, count)
        for at in range(count, found):
            spots[at].text = text
            spots[at].start -= starts[text]
            spots[at].stop -= starts[text]
        count = found
    return spots[:count].copy()


@kernel
def _spot_names(
    terms: Records, count: int, setting: int, entries: Records, spots: Records, found: int
) -> int:
    small = capitalised = 0
    for at in range(count):
        if terms[at].tag == Tag.NONE and terms[at].gap != Letter.STOP:
            small += terms[at].case == Case.LOWER
            capitalised += terms[at].case >= Case.TITLE
    is_headline = setting == Setting.POST and capitalised > 2 * small + 2
    previous, was_likely = -9, False
    for at in range(count):
        term, after = terms[at], terms[at + 1]
        if not term.does & (Does.NAME | Does.QUALIFIES):
            continue
        zipf, weight = entries[term.entry].zipf / HUNDREDTHS, entries[term.entry].weight / HUNDREDTHS
        tie = Tie.NONE
        if previous == at - 1 and term.gap <= Letter.COMMA:
            tie = Tie.COMMA if term.gap == Letter.COMMA else Tie.SPACE
        is_shouted = is_headline or (after.case == Case.UPPER and after.gap == Letter.SPACE)
        is_shouted |= terms[at - 1].case == Case.UPPER and term.gap == Letter.SPACE
        # The "in" of "Paris in June" is not Indiana.
        is_word = zipf > _EVERYDAY_ZIPF and (term.case != Case.UPPER or is_shouted)
        is_word &= tie != Tie.COMMA or after.gap == Letter.SPACE
        if term.case == Case.LOWER and is_word and weight < zipf + 1:
            continue
        if (term.tag == Tag.FLAG or term.does & Does.AFFILIATION) and setting == Setting.POST:
            continue

        if term.case < Case.LOWER or term.tag != Tag.NONE:
            context = _UNTOLD_CASE * (term.case != Case.TITLE)
        elif term.case == Case.LOWER:
            context = _SMALL if capitalised else _ALL_SMALL
        else:
            context = _UNTOLD_CASE if is_headline or term.gap == Letter.STOP else _CAPITALISED
        is_linked = previous == at - 2 and terms[at - 1].does & Does.LINK > 0
        is_run_on = tie == Tie.SPACE and term.tag == Tag.LONG_HASHTAG
        is_in_series = was_likely and (tie == Tie.COMMA or is_linked or is_run_on)
        said, is_part = _neighbours(terms, at, is_in_series, is_headline, entries)
        context += said
        cue = _cue(terms, at, setting, was_likely or previous == at - 1)
        if setting != Setting.POST:
            context += _AS_ITEM * (cue != Cue.ABOUT) + _IN_CHECK_IN * (setting == Setting.CHECK_IN)

        odds = context + _PRIOR - max(zipf, _MIN_ZIPF) + _MORE_WORDS * (term.words > 1 and term.case > 0)
        odds += _HOMONYM * (term.does & (Does.HOMONYM | Does.GIVEN_NAME | Does.NOWHERE) > 0)
        odds += _IN_THING * (term.does & (Does.NOT_A_PLACE | _AROUND_PLACE) > 0)
        odds += _IN_THING * (term.does & Does.NOWHERE > 0 and term.words > 1)
        code_odds = context + _PRIOR - min(max(zipf, _MIN_ZIPF), _CAPITALS_ZIPF)
        if term.case == Case.UPPER and not is_word:
            if not term.does & Does.PLAIN_CODE:
                code_odds += _CODE_DOUBT + _IN_THING * (term.does & Does.NOT_A_PLACE > 0)
        else:
            code_odds = NEVER if is_word else odds + _CODE_DOUBT
        if term.case == Case.NUMBER:  # An area code: "the 515", "#515".
            is_marked = term.tag == Tag.HASHTAG or (terms[at - 1].key == _THE and after.gap != Letter.SPACE)
            odds = odds + _AS_ITEM if setting == Setting.BIO and (is_marked or cue != Cue.ABOUT) else NEVER
        elif term.does & Does.AFFILIATION:  # Students write these in any case, among any words.
            has_year = term.has_digits or (after.case == Case.NUMBER and after.gap == Letter.SPACE)
            noise = min(zipf, _CAPITALS_ZIPF) if term.case == Case.UPPER and not is_shouted else zipf
            odds = code_odds = _PRIOR + _BEFORE_YEAR * has_year - max(noise, _MIN_ZIPF)
            is_part = False

        best = weight + max(odds, code_odds if term.does & Does.CODE else NEVER)
        is_qualified = after.does & Does.QUALIFIES and after.gap <= Letter.COMMA and term.case != Case.LOWER
        if best > _HOPELESS or is_qualified or (tie != Tie.NONE and term.does & Does.QUALIFIES):
            new = spots[found]
            new.start, new.stop, new.phrase = term.start, term.stop, entries[term.entry].phrase
            new.odds, new.code_odds = odds, code_odds
            is_telling = setting == Setting.POST and term.case >= Case.LOWER and term.tag == Tag.NONE
            use = Use.AS_PLACE if said > _IN_SERIES else Use.AS_THING if said <= _IN_THING else Use.PLAIN
            new.use = is_telling * use.value
            new.cue, new.tie, new.share = cue.value, tie.value, _SHARE_IN_LONGER_NAME if is_part else 1
            found, previous, was_likely = found + 1, at, best > 0
    return found


@kernel
def _neighbours(
    terms: Records, at: int, is_in_series: bool, is_headline: bool, entries: Records
) -> tuple[float, bool]:
    """What the terms on each side say of whether this one is a place, and whether it is in a longer name."""
    term, before, after = terms[at], terms[at - 1], terms[at + 1]
    does_before = before.does * (term.gap <= Letter.DOT)
    does_after = after.does * (after.gap == Letter.SPACE and after.tag != Tag.HASHTAG)
    leading = does_before
    if does_before & Does.MODIFIER and not does_before & Does.LOCATIVE and before.gap == Letter.SPACE:
        leading = terms[at - 2].does if before.case != Case.LOWER or term.does & Does.CODE else 0
    odds = max(
        _AFTER_LOCATIVE * (leading & _BEFORE_PLACE > 0 or term.is_pinned),
        _AFTER_PREPOSITION * (leading & Does.PREPOSITION > 0),
        _BEFORE_PLACE_WORD * (does_after & Does.PLACE_AFTER > 0),
        _IN_SERIES * is_in_series,
    )
    is_part = False
    if term.tag == Tag.LONG_HASHTAG:
        is_after_word = before.stop == term.start and not (is_in_series or before.does & Does.MODIFIER)
        is_before_word = after.start == term.stop and not after.does & Does.QUALIFIES
        is_part = is_after_word or is_before_word
    elif term.tag != Tag.NONE:
        return odds + _IN_THING * (does_before & Does.THING_BEFORE > 0 and before.tag == Tag.NONE), False
    if does_before & Does.THING_BEFORE or (does_after & Does.THING_AFTER and after.case >= term.case):
        return _IN_THING, True
    if term.case < Case.TITLE:
        return odds, is_part
    if term.gap == Letter.SPACE and before.case == Case.TITLE and not does_before & _AROUND_PLACE:
        if does_before & Does.GIVEN_NAME:
            return _IN_PERSON, True
        is_rare = entries[before.entry].zipf < _SURNAME_ZIPF * HUNDREDTHS
        odds += _IN_LONGER_NAME * (is_rare + (before.gap != Letter.STOP and not is_headline))
    is_joined = after.gap == Letter.SPACE and after.case == Case.TITLE and after.tag <= term.tag
    if is_joined and not does_after & (_AROUND_PLACE | Does.AREA):
        is_rare = entries[after.entry].zipf < _SURNAME_ZIPF * HUNDREDTHS
        is_surname = is_rare or after.does & Does.GIVEN_NAME > 0
        if (term.does & Does.HOMONYM and is_surname) or (term.does & Does.GIVEN_NAME and not is_headline):
            return _IN_PERSON, True
        odds += _IN_LONGER_NAME * (is_rare + (not is_headline))
        is_part |= not (is_headline or leading & _BEFORE_PLACE or term.does & Does.AREA)
    return odds, is_part


@kernel
def _cue(terms: Records, at: int, setting: int, follows_place: bool) -> Cue:
    """What is said of the name at `at`, which may have a qualifier after it."""
    first, last = at, at + 1
    for _ in range(_MOST_MODIFIERS):
        first -= terms[first].gap == Letter.SPACE and terms[first - 1].does & Does.MODIFIER > 0
    if (
        terms[last].gap <= Letter.COMMA
        and terms[last].does & Does.QUALIFIES
        and not terms[last].does & Does.LEFT
    ):
        last += 1
    before = terms[first - 1].does * (terms[first].gap == Letter.SPACE)
    if before & (Does.LIVES | Does.COMES_FROM):
        return Cue.LIVES if before & Does.LIVES else Cue.FROM
    if setting != Setting.BIO:
        return Cue.ABOUT
    if before & (Does.LOCATIVE | Does.PREPOSITION) and terms[first - 1].gap == Letter.SPACE:
        before |= terms[first - 2].does
    after = terms[last].does * (terms[last].gap == Letter.SPACE)
    if terms[first].is_pinned:
        return Cue.LIVES
    if before & (Does.PRESENT | Does.FORMER):
        return Cue.FROM if before & Does.FORMER else Cue.LIVES
    if terms[last].gap == Letter.ARROW or (
        after & Does.LEFT and not after & _AROUND_PLACE & ~Does.PLACE_AFTER
    ):
        return Cue.FROM
    # An arrow is a move only from another place: "next trip ✈️ Rome" is none.
    if (terms[first].gap == Letter.ARROW and follows_place) or after & Does.PRESENT or terms[last].is_pinned:
        return Cue.LIVES
    return Cue.LISTED if terms[first].gap > Letter.SPACE and terms[last].gap > Letter.SPACE else Cue.ABOUT
