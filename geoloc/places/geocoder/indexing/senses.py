"""Every name of every place, with the weight that the name carries."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from geoloc.places import sources
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geocoder.indexing.atlas import CITY_PEOPLE, Atlas
from geoloc.places.geocoder.indexing.variants import Variants
from geoloc.places.geocoder.indexing.vocabulary import phrases, read_vocabulary
from geoloc.places.geocoder.names import QUALIFIER_ONLY, Form, Level
from geoloc.places.geocoder.spelling import flag_word, fold
from geoloc.places.geometry import miles_between

# The support that naming a place gives to another inside it, in log10 units.
SUPPORT = {Level.TOWN: 1.8, Level.COUNTY: 2.6, Level.REGION: 3.3, Level.NATION: 2.4}
_COUNTRY_CODE_SUPPORT = 1.3
_POSTCODE_SUPPORT = 3.3
_FLAG_SUPPORT = 1.5

# What a name loses against the main name of its place, in log10 units.
_RESPELLED = 0.1
_RUN_TOGETHER = 0.3
_SHORTENED = 0.7
_SIMILAR_NAME = 0.6
_UNRELATED_NAME = 1.3
_AIRPORT_CODE = 1.8
_AREA_NAME = {Level.COUNTY: 0.8, Level.REGION: 0.2, Level.NATION: 0.0}
_BARE_COUNTY = 1.2
_AREA_CODE = 0.5

_NOTABLE_PEOPLE = 15_000
_POSTCODE_WEIGHT = 2.7
_POST_OFFICE_WEIGHT = 2.2
_POST_OFFICE_MILES = 20
_NICKNAME_WEIGHTS = (5.3, 7.0)
_KANA = re.compile("[ぁ-ゟ]+|[゠-ヿ]{1,2}")
_LATIN = re.compile("[A-Za-z]")


class Sense(NamedTuple):
    """A name for a place. `origin` says how far to trust it."""

    name: str
    place: int
    weight: float
    support: float = 0.0
    form: int = 0
    origin: str = "main"


def town_senses(atlas: Atlas, variants: Variants) -> Iterator[Sense]:
    """GeoNames' names, but for its machine transliterations, which are in lower case."""
    for at, (town, weight) in enumerate(zip(atlas.towns, atlas.weight.tolist(), strict=False)):
        name, is_notable = town.name, town.population >= _NOTABLE_PEOPLE
        support = SUPPORT[Level.TOWN] * (town.population >= CITY_PEOPLE)
        yield Sense(name, at, weight, support, _form(name))
        for spelling in (name, *variants.respellings(name)):
            if spelling is not name:
                yield Sense(spelling, at, weight - _RESPELLED, support)
            if (is_notable or town.countrycode == "US") and (
                joined := variants.run_together(spelling)
            ) != spelling:
                yield Sense(joined, at, weight - _RUN_TOGETHER, support, origin="other")
        if is_notable and (short := variants.short_town_name(name)) != name:
            yield Sense(short, at, weight - _SHORTENED, support, _form(short), "other")
        for other in town.alternatenames:
            if not _LATIN.search(other):
                if len(other) > 1 and not _KANA.fullmatch(other):
                    yield Sense(other, at, weight - _RESPELLED, support)
                    if is_notable and (short := variants.short_town_name(other)) != other:
                        yield Sense(short, at, weight - _RUN_TOGETHER, support)
            elif other.isupper():
                if len(other) == 3 and support:
                    yield Sense(other, at, weight - _AIRPORT_CODE, 0, Form.CODE, "airport")
            elif other != name and len(other) > 2 and not other.islower():
                is_similar = fold(other[:2]) == fold(name[:2]) or other in name
                loss = _SIMILAR_NAME if is_similar else _UNRELATED_NAME
                yield Sense(other, at, weight - loss, support, _form(other), "other")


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
        is_bare_county = level == Level.COUNTY and country not in customs["name_their_county"]
        for name in filter(None, (main_names[code], *names)):
            origin = "main" if name is main_names[code] or not _LATIN.search(name) else "other"
            short = name if level == Level.NATION else variants.short_area_name(name)
            if short != name:
                yield Sense(name, area, weight + _AREA_NAME[level], support, origin="titled")
            for spelling in {short, variants.run_together(short), *variants.respellings(short)}:
                yield Sense(
                    spelling, area, weight - _BARE_COUNTY * is_bare_county, support, _form(short), origin
                )
            if level == Level.COUNTY and country in ("US", "IE") and origin == "main":
                for titled in (f"{short} Co", f"Co {short}", f"County {short}", f"{short} County"):
                    yield Sense(titled, area, weight, support, origin="titled")
        if level == Level.NATION:
            yield Sense(flag_word(code), area, weight, _FLAG_SUPPORT, Form.FLAG)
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
    for (code, state, *point, names), nearest in zip(rows, places.nearest(lat, lon).tolist(), strict=True):
        area = atlas.by_code.get(f"US.{state}")
        if area is None or atlas.within[nearest, Level.REGION] != area:
            continue
        offices = names.split("|")
        towns = [atlas.town_named(name, area) for name in offices]
        town = towns[0]
        if (
            town is None
            or miles_between(*map(float, point), places.lat[town], places.lon[town]) > _POST_OFFICE_MILES
        ):
            town = nearest
        yield Sense(code, town, _POSTCODE_WEIGHT, _POSTCODE_SUPPORT, Form.POSTCODE)
        for name, known in zip(offices, towns, strict=True):
            if known is None:
                yield Sense(name, nearest, _POST_OFFICE_WEIGHT)


def known_senses(atlas: Atlas, variants: Variants) -> Iterator[Sense]:
    """The vocabulary's names. Each outweighs the other senses of its phrase, unless it is of a minor kind."""
    for file in ("towns", "areas"):
        for kind, table in read_vocabulary(file).items():
            form = Form.CODE if kind.endswith("codes") else Form(0)
            for label, listed in table.items():
                place = atlas.find(label)
                level = Level(atlas.level[place])
                weight = min(max(atlas.weight[place], _NICKNAME_WEIGHTS[0]), _NICKNAME_WEIGHTS[1])
                for name in phrases(listed):
                    if kind == "flags":
                        yield Sense(flag_word(name), place, weight, _FLAG_SUPPORT, Form.FLAG)
                    elif kind == "postcode_areas":
                        for district in range(1, 30):
                            for end in ("", *"ABCEHMNPRVWXY"[: 13 * (district < 5)]):
                                yield Sense(
                                    f"{name}{district}{end}", place, 4.0, _POSTCODE_SUPPORT, Form.POSTCODE
                                )
                    elif kind.startswith("qualifying"):
                        yield Sense(name, place, QUALIFIER_ONLY, SUPPORT[level], form)
                    elif kind.startswith("minor"):
                        yield Sense(name, place, min(weight, 6.0) - 1, SUPPORT[level], form)
                    else:
                        for spelling in {name, variants.run_together(name)}:
                            yield Sense(spelling, place, weight, SUPPORT[level], form, "known")


def _form(name: str) -> int:
    return Form.ACCENTED if not name.isascii() and fold(name).isascii() else 0
