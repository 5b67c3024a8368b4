"""What the words around a name say about it."""

from dataclasses import dataclass

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.places.geocoder.kinds import Form, Level, Role
from geoloc.places.geocoder.mentions import Spans, Tokens, running
from geoloc.places.geocoder.names import Names
from geoloc.places.geocoder.spelling import Gap
from geoloc.places.geometry import miles_between

# All in log10 units. A phrase's "noise" is the weight that a place needs to be its likelier meaning.
_NOISE_BELOW_ZIPF = 0.5
_MIN_NOISE = 2.5
_NEVER = 9.0
_CAPITALS_NOISE = 3.5
_ADDRESS_NOISE = 4.0
# A region is about as weighty as a town of its name if it is within this of it.
_CLOSE_WEIGHT = 0.7
_ELSEWHERE_MILES = 500
# A name this far above its noise accounts for its words, and hides the shorter names inside it.
_SURE = 0.8
DOUBT_AMONG_FILLERS = 0.5
_DOUBT_BESIDE_PROSE = 0.6
_DOUBT_AFTER_CUE = 1.1
_DOUBT_IN_PROSE = 1.6
_DOUBT_PER_WORD = 0.05
# "El Segundo" is common inside sentences, but not as a whole clause. Villages do not get this benefit.
_MIN_NOISE_WITH_ARTICLE = 4.0
_ORDINARY_ZIPF = 3.5
# Only a name of this weight may have a comma inside: "Washington, DC", but not the village Vitória Brasil.
_MIN_WEIGHT_WITH_COMMA = 5.0

# How much likelier a name is to be today's home for what is said of it, in log10 units.
_BIRTHPLACE = -3.2
_FORMER_HOME = -1.5
_PRESENT_HOME = 1.5

_NOT_FILLERS = Role.NOWHERE | Role.THING_AFTER | Role.THING_BEFORE


@dataclass(frozen=True)
class Mentions:
    """The names in a batch of texts, with one item of each array for each."""

    spans: Spans
    text: Ints
    top_sense: Ints
    top_level: Ints
    may_be_region: Bools
    """It stands where a region's code would, as the "LA" of "Bayou Nowhere, LA" does."""
    noise: Floats
    code_noise: Floats
    """The weight that a place needs to be the phrase's likelier meaning: as a name and as a code."""
    floor: Floats
    """The least noise, for a word that was mended."""
    doubt: Floats
    """More noise, for the other words of the text."""
    is_sure: Bools
    """The phrase is well above its noise, whatever stands around it."""
    is_capitals: Bools
    is_accented: Bools
    is_denied: Bools
    is_distant: Bools
    is_titled: Bools
    """It has "Province of" or the like."""
    is_in_phrase: Bools
    is_cued: Bools
    """It follows "in", "near" or the like."""
    recency: Floats
    """Above 0 for today's home, and below for an earlier one."""
    follows_prose: Bools
    ends_clause: Bools
    # The number of the first and next word when fillers are skipped, then the punctuation marks and
    # the list separators that come before each end.
    first_word: Ints
    next_word: Ints
    marks_at_start: Ints
    marks_at_stop: Ints
    lists_at_start: Ints
    lists_at_stop: Ints


def read_context(tokens: Tokens, found: Spans, names: Names) -> Mentions:
    """Keep the spans that are names, and describe the setting of each."""
    count = len(tokens.key)
    spans = found[names.first_sense[found.phrase + 1] > names.first_sense[found.phrase]]
    found = found[~_is_false_joke(found, spans, names, count)]
    spans = spans[~spans.inside(found[names.roles(found.phrase) & Role.NOWHERE > 0], count)]
    spans = spans[~_is_broken(spans, tokens, names)]
    is_sure = _margins(spans, tokens, names) > _SURE
    visible = ~spans.inside(_unrivalled(spans[is_sure], names, count), count)
    spans, is_sure = spans[visible], is_sure[visible]
    start, stop = spans.start, spans.stop

    role = _word_roles(found, spans[is_sure], names, count)
    is_filler = (role | _NOT_FILLERS != _NOT_FILLERS) | tokens.is_number
    is_prose = ~is_filler
    is_prose[spans[is_sure].words()[1]] = False
    after_space = tokens.gap[start] == Gap.SPACE
    before_space = tokens.gap[stop] == Gap.SPACE
    role_before, role_after = role[start - 1] * after_space, np.append(role, 0)[stop] * before_space
    is_cued = (role_before & Role.CUE > 0) & ~(before_space & np.append(is_prose, 0)[stop])
    is_ordinary = np.append(is_prose & (role == 0) & (names.zipf[tokens.phrase] > _ORDINARY_ZIPF), False)

    top_sense, may_be_region = _top_senses(spans, tokens, names)
    is_flag = names.form[top_sense] & Form.FLAG > 0
    doubt = _doubts(spans, tokens, is_prose, is_filler, is_cued > 0)
    # People fly a flag for a cause as well, so one counts alone only if nothing else is said.
    has_words = np.bincount(tokens.text, is_prose | (role & Role.NOWHERE > 0))[tokens.text[start]] > 0
    noise, code_noise = _noises(spans, tokens, names)
    content, marks = running(~is_filler), running(tokens.gap > Gap.SPACE)
    lists = running((tokens.gap >= Gap.LIST) | (np.append(0, role) & Role.LINK > 0))
    # "Jack London" is a person, but "Marion Iowa" and "Jordan Amman" are places.
    is_surname = after_space & is_prose[start - 1] & names.is_given_name(tokens.phrase[start - 1])
    is_surname &= (names.level[names.place[top_sense]] == Level.TOWN) & (tokens.gap[stop] >= Gap.LIST)
    accents = running(tokens.is_accented)
    return Mentions(
        spans=spans,
        text=tokens.text[start],
        top_sense=top_sense,
        top_level=names.level[names.place[top_sense]],
        may_be_region=may_be_region & (names.form[top_sense] & Form.CODE > 0),
        noise=noise,
        code_noise=code_noise,
        floor=np.maximum(tokens.floor[start], tokens.floor[stop - 1]) - _SURE * (stop - start > 1),
        doubt=np.where(is_flag & has_words, _NEVER, doubt),
        is_sure=is_sure & ~is_flag,
        is_capitals=tokens.is_capitals[start],
        is_accented=accents[stop] > accents[start],
        is_denied=(_last_marker(tokens, role, Role.DENIAL | Role.FORMER, start) & Role.DENIAL > 0)
        | (role_after & Role.THING_AFTER > 0)
        | (role_before & Role.THING_BEFORE > 0)
        | is_surname,
        is_distant=_last_marker(tokens, role, Role.DISTANCE, start) & Role.DISTANCE > 0,
        is_titled=(role_before & Role.TITLE > 0)
        | ((role_after & Role.TITLE > 0) & (tokens.gap[stop + before_space] > Gap.SPACE)),
        is_in_phrase=(role_before & Role.CUE == 0)
        & ((after_space & is_ordinary[start - 1]) | (before_space & is_ordinary[stop])),
        is_cued=role_before & Role.CUE > 0,
        recency=_recencies(spans, tokens, role, is_flag),
        follows_prose=after_space & is_prose[start - 1],
        ends_clause=~before_space,
        first_word=content[start],
        next_word=content[stop],
        marks_at_start=marks[start + 1],
        marks_at_stop=marks[stop],
        lists_at_start=lists[start + 1],
        lists_at_stop=lists[stop],
    )


def _is_false_joke(found: Spans, named: Spans, names: Names, count: int) -> Bools:
    """Which `NOWHERE` phrases start with the end of a name, as in "Houghton Lake Michigan"."""
    is_last_word = np.zeros(count, bool)
    is_last_word[named.stop[named.stop - named.start > 1] - 1] = True
    is_joke = (names.roles(found.phrase) & Role.NOWHERE > 0) & (found.stop - found.start > 1)
    return np.asarray(is_joke & is_last_word[found.start])


def _is_broken(spans: Spans, tokens: Tokens, names: Names) -> Bools:
    commas = running(tokens.gap == Gap.COMMA)
    has_comma = commas[spans.stop] > commas[spans.start + 1]
    return np.asarray(has_comma & (names.top_sense(spans.phrase)[1] < _MIN_WEIGHT_WITH_COMMA))


def _ends_address(spans: Spans, tokens: Tokens) -> Bools:
    """Whether each span is all that follows the last comma of a list item, as the "Mi" of "Utica, Mi" is."""
    return np.asarray((tokens.gap[spans.start] == Gap.COMMA) & (tokens.gap[spans.stop] >= Gap.LIST))


def _top_senses(spans: Spans, tokens: Tokens, names: Names) -> tuple[Ints, Bools]:
    """Each span's likeliest sense, and whether it ends an address and names both a town and a far region.

    There "Washington" is the state, and "LA" may well be Louisiana.
    """
    first = names.top_sense(spans.phrase)[0]
    second = first + (names.count_senses(spans.phrase) > 1)
    town, region = names.place[first], names.place[second]
    is_both = (names.level[town] == Level.TOWN) & (names.level[region] == Level.REGION)
    is_both &= _ends_address(spans, tokens)
    town, region = town[is_both], region[is_both]
    miles = miles_between(names.lat[town], names.lon[town], names.lat[region], names.lon[region])
    is_both[is_both] = miles > _ELSEWHERE_MILES
    is_region = is_both & (names.weight[first] - names.weight[second] < _CLOSE_WEIGHT)
    return np.where(is_region, second, first), is_both


def _noises(spans: Spans, tokens: Tokens, names: Names) -> tuple[Floats, Floats]:
    """The noise of each span as a name, and as an abbreviation, which capitals make likelier."""
    noise = np.maximum(names.zipf[spans.phrase].astype(np.float32) - _NOISE_BELOW_ZIPF, _MIN_NOISE)
    role = names.roles(spans.phrase)
    is_alone = (tokens.gap[spans.start] > Gap.SPACE) & (tokens.gap[spans.stop] > Gap.SPACE)
    has_article = (spans.stop - spans.start > 1) & (names.roles(tokens.phrase[spans.start]) & Role.FILLER > 0)
    noise = np.where(is_alone & has_article, np.clip(_MIN_NOISE_WITH_ARTICLE, noise - _SURE, noise), noise)
    as_code = np.where((role & Role.NOWHERE > 0) | ((role > 0) & ~is_alone), _NEVER, noise)
    as_code = np.where(tokens.is_capitals[spans.start], np.minimum(noise, _CAPITALS_NOISE), as_code)
    as_code = np.where(
        _ends_address(spans, tokens) & (role == 0), np.minimum(as_code, _ADDRESS_NOISE), as_code
    )
    as_code[(role & Role.COMPASS > 0) & (tokens.gap[spans.stop] == Gap.SPACE)] = _NEVER
    as_code[tokens.is_accented[spans.start] & (noise > _CAPITALS_NOISE)] = _NEVER
    return np.where(role > 0, _NEVER, noise), as_code


def _margins(spans: Spans, tokens: Tokens, names: Names) -> Floats:
    """How far the likeliest sense of each span stands above its noise."""
    sense, weight = names.top_sense(spans.phrase)
    noise, code_noise = _noises(spans, tokens, names)
    margin = weight - np.where(names.form[sense] & Form.CODE > 0, code_noise, noise)
    # Several words that together make a name seldom meet by chance.
    return np.asarray(margin + _SURE * (spans.stop - spans.start > 1))


def _unrivalled(sure: Spans, names: Names, count: int) -> Spans:
    """Phrases that overlap no weightier one, as "Salisbury North" does in "Salisbury North Carolina"."""
    phrases = sure[sure.stop - sure.start > 1]
    weight = names.top_sense(phrases.phrase)[1]
    outer = ~phrases.inside(phrases, count)
    span, word = phrases.words()
    weightiest = np.zeros(count)
    np.maximum.at(weightiest, word, (weight * outer)[span])
    return phrases[np.bincount(span, weightiest[word] > weight[span], len(phrases)) == 0]


def _word_roles(found: Spans, sure: Spans, names: Names, count: int) -> Ints:
    """The roles of the phrases that each word is in. The "New" of "New York" has none."""
    marked = found[names.roles(found.phrase) > 0]
    span, word = marked.words()
    role = np.zeros(count, np.uint16)
    np.bitwise_or.at(role, word, names.roles(marked.phrase[span]))
    role[sure[~sure.inside(marked, count)].words()[1]] = 0
    return role


def _last_marker(tokens: Tokens, role: Ints, wanted: Role, words: Ints) -> Ints:
    """The role of the last wanted marker, or "and", that comes before each of `words` in its clause."""
    is_marker = role & (wanted | Role.LINK) > 0
    last = np.append(-1, np.flatnonzero(is_marker))[running(is_marker)[words]]
    return np.where((last >= 0) & (tokens.clause[last] == tokens.clause[words]), role[last], 0)


def _recencies(spans: Spans, tokens: Tokens, role: Ints, is_flag: Bools) -> Floats:
    """Whether each span is a birthplace, a former home, today's home, or 0 if nothing says."""
    stop, gap, padded = spans.stop, np.append(tokens.gap, Gap.START), np.append(role, [0, 0])
    # "Formerly based in" is the past.
    is_undone = (np.append(0, role)[:-1] & Role.FORMER > 0) & (gap[:-2] == Gap.SPACE)
    role = np.where(is_undone & (role & Role.PRESENT > 0), Role.FORMER, role)
    # A flag is always set apart from its neighbours, so it is read as if at the cue before it.
    is_cued_flag = is_flag & (gap[spans.start] != Gap.START) & (role[spans.start - 1] & Role.CUE > 0)
    before = _last_marker(tokens, role, Role.BIRTH | Role.FORMER | Role.PRESENT, spans.start - is_cued_flag)
    after = padded[stop] * ((gap[stop] == Gap.SPACE) | (is_flag & (gap[stop] != Gap.START)))
    # The "raised" of "Atlanta raised" is about Atlanta, but that of "Lagos raised in London" is not.
    looks_ahead = ((padded[stop + 1] & Role.CUE > 0) & (gap[stop + 1] == Gap.SPACE)) | (after & Role.LINK > 0)
    own = after * (~looks_ahead & (after & (Role.LEFT | Role.PRESENT) > 0))
    said = np.where(own & (Role.BIRTH | Role.FORMER | Role.PRESENT) > 0, own, before)
    is_left = (gap[stop] == Gap.ARROW) | (after & Role.LEFT > 0)
    return np.select(
        [said & Role.BIRTH > 0, (said & Role.FORMER > 0) | is_left, said & Role.PRESENT > 0],
        [_BIRTHPLACE, _FORMER_HOME, _PRESENT_HOME],
    )


def _others(spans: Spans, is_counted: Bools, group: Ints) -> Floats:
    """How many of the counted words are in each span's group, which is its clause or text, and outside it."""
    own = running(is_counted)
    return np.asarray(np.bincount(group, is_counted)[group[spans.start]] - own[spans.stop] + own[spans.start])


def _doubts(spans: Spans, tokens: Tokens, is_prose: Bools, is_filler: Bools, is_cued: Bools) -> Floats:
    """What to add to each span's noise for the other words in its clause and its text."""
    prose = _others(spans, is_prose, tokens.clause)
    in_prose = np.where(is_cued, _DOUBT_AFTER_CUE, _DOUBT_IN_PROSE) + _DOUBT_PER_WORD * np.minimum(prose, 6)
    among_fillers = DOUBT_AMONG_FILLERS * (_others(spans, is_filler, tokens.clause) > 0)
    beside_prose = _DOUBT_BESIDE_PROSE * (_others(spans, is_prose, tokens.text) > 0)
    return np.where(prose > 0, in_prose, among_fillers + beside_prose)
