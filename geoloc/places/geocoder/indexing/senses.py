"""Every name of every place, with the weight that the name carries."""

import math
import re
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from geoloc.places import sources
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geocoder.indexing.atlas import LARGE_TOWN_PEOPLE, Atlas
from geoloc.places.geocoder.indexing.variants import Variants
from geoloc.places.geocoder.kinds import QUALIFIER_ONLY, Form, Level
from geoloc.places.geocoder.spelling import calling_word, flag_word, fold
from geoloc.places.geometry import EARTH_RADIUS_MILES, unit_vectors
from geoloc.places.sources import phrases, read_vocabulary

# The support that naming a place gives to another inside it, in log10 units.
SUPPORT = {Level.TOWN: 1.8, Level.COUNTY: 2.6, Level.REGION: 3.3, Level.COUNTRY: 2.4}
_COUNTRY_CODE_SUPPORT = 1.3
_POSTCODE_SUPPORT = 3.3
_FLAG_SUPPORT = 2.0

# What a name loses against the main name of its place, in log10 units.
_RESPELLED = 0.1
_RUN_TOGETHER = 0.3
_SHORTENED = 0.7
_SIMILAR_NAME = 0.6
_UNRELATED_NAME = 1.3
_AIRPORT_CODE = 1.8
_AREA_NAME = {Level.COUNTY: 0.8, Level.REGION: 0.35, Level.COUNTRY: 0.0}
_SHORTENED_AREA = 0.5
_AREA_CODE = 0.35
_CALLING_CODE = 3.5

_NOTABLE_PEOPLE = 15_000
_ROMANISED_PEOPLE = 50_000
_BARE_COUNTY_WEIGHT = 3.3
_MINOR_WEIGHT = 5.0
_NEIGHBOURHOOD_WEIGHT = 4.7
_MINOR_SUPPORT = 0.8
# "The Bay" or "the D" is also an everyday phrase.
_GENERIC_NICKNAME_WEIGHT = 5.6
# Any short word is some country's name in some language.
_MIN_FOREIGN_LETTERS = 5
_POSTCODE_WEIGHT = 2.7
_POSTCODE_AREA_WEIGHT = 4.0
_TELEPHONE_WEIGHT = 3.8
_POSTCODE_DISTRICTS = [
    *map(str, range(1, 30)),
    *(number + part for number in "1234" for part in "ABEHMNPRVWXY"),
]
_POST_OFFICE_WEIGHT = 2.2
_POST_OFFICE_MILES = 20
_NICKNAME_WEIGHTS = (5.3, 7.0)
_KANA = re.compile("[ぁ-ゟ]+|[゠-ヿ]{1,2}")
_LATIN = re.compile("[A-Za-z]")


class Origin(IntEnum):
    """Where a name comes from, which decides how far it is trusted."""

    MAIN = auto()
    TITLED = auto()  # with "Province" or the like
    SHORT = auto()  # without "upon Tyne" or the like
    OTHER = auto()  # another spelling or language
    SCRIPT = auto()  # another script
    UNRELATED = auto()  # a former name, say
    NATIVE = auto()  # another name, and a common word in the country's language
    AIRPORT = auto()
    KNOWN = auto()  # from the vocabulary


class Sense(NamedTuple):
    """A name for a place."""

    name: str
    place: int
    weight: float
    support: float = 0.0
    form: int = 0
    origin: Origin = Origin.MAIN


def town_senses(atlas: Atlas, variants: Variants) -> Iterator[Sense]:
    """GeoNames' names, but for its machine transliterations, which are in lower case."""
    for at, (town, weight) in enumerate(zip(atlas.towns, atlas.weight.tolist(), strict=False)):
        name, is_notable = town.name, town.population >= _NOTABLE_PEOPLE
        support = SUPPORT[Level.TOWN] * (town.population >= LARGE_TOWN_PEOPLE)
        yield Sense(name, at, weight, support, _form(name))
        for spelling in (name, *variants.respellings(name)):
            if spelling is not name:
                yield Sense(spelling, at, weight - _RESPELLED, support)
            if (is_notable or town.countrycode == "US") and (
                joined := variants.run_together(spelling)
            ) != spelling:
                yield Sense(joined, at, weight - _RUN_TOGETHER, support, origin=Origin.OTHER)
        if is_notable and (short := variants.short_town_name(name)) != name:
            yield Sense(short, at, weight - _SHORTENED, support, _form(short) | Form.ALIAS, Origin.SHORT)
        if town.population >= _ROMANISED_PEOPLE and atlas.speaks_arabic(town.countrycode):
            for spelling in variants.romanisations(name):
                yield Sense(spelling, at, weight - _SIMILAR_NAME, support, Form.ALIAS, Origin.OTHER)
        for other in town.alternatenames:
            if not _LATIN.search(other):
                if len(other) > 1 and not other.isascii() and not _KANA.fullmatch(other):
                    form = 0 if atlas.is_written_in(town.countrycode, other[0]) else Form.ALIAS
                    yield Sense(other, at, weight - _RESPELLED, support, form, Origin.SCRIPT)
                    for inflected in variants.inflections(other) if support else ():
                        yield Sense(inflected, at, weight - _SHORTENED, support, form, Origin.SCRIPT)
                    if is_notable and (short := variants.short_town_name(other)) != other:
                        yield Sense(short, at, weight - _RUN_TOGETHER, support, form, Origin.SCRIPT)
            elif other.isupper():
                if len(other) == 3 and support:
                    yield Sense(other, at, weight - _AIRPORT_CODE, 0, Form.CODE | Form.ALIAS, Origin.AIRPORT)
            elif other != name and len(other) > 2 and not other.islower():
                is_similar = fold(other[:2]) == fold(name[:2]) or other in name
                loss = _SIMILAR_NAME if is_similar else _UNRELATED_NAME
                yield Sense(
                    other,
                    at,
                    weight - loss,
                    support,
                    _form(other) | Form.ALIAS * (f" {fold(other)} " not in f" {fold(name)} "),
                    Origin.OTHER if is_similar else Origin.UNRELATED,
                )


def area_senses(atlas: Atlas, variants: Variants) -> Iterator[Sense]:
    """The names and codes of counties, regions and countries."""
    customs = {name: set(phrases(codes)) for name, codes in read_vocabulary("countries")["customs"].items()}
    main_names = {row[0]: row[2] for row in sources.read_rows(sources.AREAS)}
    main_names |= {code: country["name"] for code, country in atlas.countries.items()}
    others = {code: (iso, names.split("|")) for code, iso, names in sources.read_rows(sources.AREA_NAMES)}
    for code, area in atlas.by_code.items():
        if code not in main_names:
            continue
        level, country = Level(atlas.level[area]), code[:2]
        weight, support = atlas.weight[area] - _AREA_NAME[level], SUPPORT[level]
        iso, names = others.get(code, ("", []))
        bare_weight = weight
        if level == Level.COUNTY and country not in customs["name_their_county"]:
            bare_weight = min(weight - 1, _BARE_COUNTY_WEIGHT)
        main_name = variants.uninverted(main_names[code])
        for name in filter(None, (main_name, *map(variants.uninverted, names))):
            is_latin = bool(_LATIN.search(fold(name)))
            origin = Origin.MAIN if name is main_name or not is_latin else Origin.OTHER
            if origin == Origin.OTHER and level == Level.COUNTRY and len(name) < _MIN_FOREIGN_LETTERS:
                continue
            # Without its "State", a nickname such as "Golden State" is a mere word.
            is_whole = level == Level.COUNTRY or (origin == Origin.OTHER and name.endswith(" State"))
            short = name if is_whole else variants.short_area_name(name)
            if short != name:
                yield Sense(name, area, weight + _AREA_NAME[level], support, origin=Origin.TITLED)
            loss = _SHORTENED_AREA * (short != name and is_latin and level == Level.REGION)
            for spelling in dict.fromkeys(
                [short, variants.run_together(short), *variants.respellings(short)]
            ):
                yield Sense(spelling, area, bare_weight - loss, support, _form(short), origin)
            for inflected in variants.inflections(short) if level > Level.COUNTY else ():
                yield Sense(inflected, area, weight - _SHORTENED, support)
            if level == Level.COUNTY and country in ("US", "IE") and origin == Origin.MAIN:
                is_in_colorado = atlas.town_named(short, atlas.by_code["US.CO"]) is not None
                titles = (
                    ["Co {}", "County {}"]
                    if country == "IE"
                    else ["{} County", "{} Co"][: 2 - is_in_colorado]
                )
                for title in titles:
                    yield Sense(title.format(short), area, weight, support, origin=Origin.TITLED)
        if level == Level.REGION and atlas.speaks_arabic(country):
            for spelling in variants.romanisations(variants.short_area_name(main_name)):
                yield Sense(spelling, area, weight - _UNRELATED_NAME, support, Form.ALIAS, Origin.OTHER)
        if level == Level.COUNTRY:
            yield Sense(flag_word(code), area, weight, _FLAG_SUPPORT, Form.FLAG)
            if (digits := atlas.countries[code]["phone"]).isdecimal():
                yield Sense(calling_word(digits), area, weight - _CALLING_CODE, 0, Form.FLAG)
            yield Sense(code, area, QUALIFIER_ONLY, _COUNTRY_CODE_SUPPORT, Form.CODE)
            yield Sense(atlas.countries[code]["iso3"], area, QUALIFIER_ONLY, support, Form.CODE)
        elif level == Level.REGION and iso.isalpha() and country in customs["write_region_codes_alone"]:
            yield Sense(iso, area, weight - _AREA_CODE * (1 + (country != "US")), support, Form.CODE)
        elif (iso.isalpha() and len(iso) > 1) or (iso and country in customs["write_area_numbers"]):
            is_usual = country in customs["write_area_codes"]
            yield Sense(iso, area, QUALIFIER_ONLY, SUPPORT[Level.COUNTY] if is_usual else 1.0, Form.CODE)


def postal_senses(atlas: Atlas) -> Iterator[Sense]:
    """ZIP codes, and the post offices that GeoNames lacks, as names of the nearest town."""
    rows = sources.read_rows(sources.US_POSTCODES)
    lat, lon = ([float(row[n]) for row in rows] for n in (2, 3))
    places = gazetteer()
    points, nearest_towns = unit_vectors(lat, lon), places.nearest(lat, lon).tolist()
    for (code, state, _, _, name), point, nearest in zip(rows, points, nearest_towns, strict=True):
        area = atlas.by_code.get(f"US.{state}")
        if area is None or atlas.within[nearest, Level.REGION] != area:
            continue
        town = atlas.town_named(name, area)
        if town is None:
            yield Sense(name, nearest, _POST_OFFICE_WEIGHT)
        if town is None or point @ places.vectors[town] < math.cos(_POST_OFFICE_MILES / EARTH_RADIUS_MILES):
            town = nearest
        yield Sense(code, town, _POSTCODE_WEIGHT, _POSTCODE_SUPPORT, Form.POSTCODE)


def known_senses(atlas: Atlas, variants: Variants) -> Iterator[Sense]:
    """The names in vocabulary/towns.toml and vocabulary/areas.toml."""
    for file in ("towns", "areas"):
        for kind, table in read_vocabulary(file).items():
            for label, listed in table.items():
                place = atlas.find(label)
                weight = min(max(atlas.weight[place], _NICKNAME_WEIGHTS[0]), _NICKNAME_WEIGHTS[1])
                level = Level.COUNTY if kind == "metropolitan_areas" else Level(atlas.level[place])
                for name in phrases(listed):
                    form = Form.CODE if kind.endswith("codes") else _form(name)
                    sense = Sense(name, place, weight, SUPPORT[level], form)
                    yield from _of_kind(kind, sense, atlas.countries[atlas.country[place]]["phone"], variants)


def _of_kind(kind: str, sense: Sense, calling_code: str, variants: Variants) -> list[Sense]:
    name = sense.name
    if kind == "flags":
        return [sense._replace(name=flag_word(name), support=_FLAG_SUPPORT, form=Form.FLAG)]
    if kind == "postcode_areas":
        district = sense._replace(weight=_POSTCODE_AREA_WEIGHT, support=_POSTCODE_SUPPORT, form=Form.POSTCODE)
        return [district._replace(name=name + number) for number in _POSTCODE_DISTRICTS]
    if kind == "telephone_prefixes":
        # A trunk prefix such as "021" is also written "+021", "+55 21" and "+55021".
        dialled = [f"+{code}{n}" for code in (calling_code, f"{calling_code} ") for n in (name, name[1:])]
        prefix = sense._replace(weight=_TELEPHONE_WEIGHT, support=0, form=Form.POSTCODE)
        return [prefix, *(prefix._replace(name=n) for n in (f"+{name}", *dialled) if name[0] == "0")]
    if kind == "neighbourhoods":
        sense = sense._replace(weight=_NEIGHBOURHOOD_WEIGHT, support=0, form=sense.form | Form.NEARBY)
        return [sense._replace(name=each) for each in (name, *variants.respellings(name))]
    if kind in ("universities", "demonyms"):
        sense = sense._replace(form=Form.AFFILIATION, support=0)
    if kind == "districts":
        sense = sense._replace(weight=_NICKNAME_WEIGHTS[0])
    if kind.startswith("qualifying"):
        return [sense._replace(weight=QUALIFIER_ONLY)]
    if kind.startswith("minor"):
        return [sense._replace(weight=min(sense.weight - 1, _MINOR_WEIGHT), support=_MINOR_SUPPORT)]
    if name.startswith("the "):
        return [sense._replace(weight=_GENERIC_NICKNAME_WEIGHT)]
    return [sense._replace(name=typed, origin=Origin.KNOWN) for typed in (name, variants.run_together(name))]


def _form(name: str) -> int:
    return Form.ACCENTED if not name.isascii() and fold(name).isascii() else 0
