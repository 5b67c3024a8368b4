import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoloc.places.geocoder import Geocoder, geocode_strings
from geoloc.places.geocoder.points import read_point
from geoloc.schemas.corpus import CLEAR_CONFIDENCE

# "Name, region, country" is a US town, "Name, country" any other town, and a bare code a region or a country.
CASES = {
    "qualifiers": {
        "Portland, ME": "Portland, ME, US",
        "portland or": "Portland, OR, US",
        "Paris, TX": "Paris, TX, US",
        "London, ON": "London, CA",
        "London, KY": "London, KY, US",
        "Campinas - SP": "Campinas, BR",
        "Perth, WA": "Perth, AU",
        "Hyderabad, Pakistan": "Hyderabad, PK",
        "Ontario, CA": "Ontario, CA, US",
        "Ontario, Canada": "CA.08",
        "Parker, CO": "Parker, CO, US",
        "Brazil, IN": "Brazil, IN, US",
        "Bethlehem, PA": "Bethlehem, PA, US",
        "Salisbury North Carolina": "Salisbury, NC, US",
        "Springfield, Greene County, Missouri": "Springfield, MO, US",
        "Springfield 62701": "Springfield, IL, US",
        "Birmingham 🇺🇸": "Birmingham, AL, US",
        "Earth, TX": "Earth, TX, US",
        "Smallville, Kansas": "US.KS",
    },
    "a stated area overrules a far namesake": {
        "St Andrew, Scotland": "GB.SCT",
        "Florida, Uruguay": "Florida, UY",
        "Victoria Estate, Nigeria": "NG",
        "Lakeland Heights, TX": "US.TX",
        "Near Mt. Rainier, Washington": "US.WA",
        "Highland Park, CA": "US.CA",
        "Chesterfield, Mi": "US.MI",
        "Bayou Nowhere, LA": "US.LA",
        "Hollywood, LA": "Hollywood, CA, US",
        "NYC, LA": "New York City, NY, US",
        "Texas, Ohio": "US.TX",
        "Living in Chicago, from Texas": "Chicago, IL, US",
        "Freiburg i. Br.": "Freiburg, DE",
    },
    "run-on names, codes and other spellings": {
        "Houghton Lake Michigan": "Houghton Lake, MI, US",
        "Portão, Curitiba": "Curitiba, BR",
        "Kyoto, Osaka": "Kyoto, JP",
        "GranburyTexas": "Granbury, TX, US",
        "memphis10": "Memphis, TN, US",
        "छत्तीसगढ़, भारत": "IN.37",
        "छत्तीसगढ": "IN.37",
        "Alriyadh": "Riyadh, SA",
        "El Mansoura": "Al Mansurah, EG",
        "Qassim": "SA.08",
        "LIT, AR": "Little Rock, AR, US",
        "XNA": "Fayetteville, AR, US",
        "zip 50309": "Des Moines, IA, US",
        "50309-1234": "Des Moines, IA, US",
        "9 0 1": "Memphis, TN, US",
        "40°26'46N 79°58'56W": "Pittsburgh, PA, US",
        "Stamford Bridge": "London, GB",
        "Jack London": None,
        "Sydney Bristow": None,
        "Marion Iowa": "Marion, IA, US",
    },
    "neighbourhoods, townspeople and colleges": {
        "Vila Valqueire": "Rio de Janeiro, BR",
        "Cpx da Maré": "Rio de Janeiro, BR",
        "Anchieta, ES": "Anchieta, BR",
        "Campo Grande": "Campo Grande, BR",
        "Victoria Island, Nigeria": "Lagos, NG",
        "Algiers, LA": "New Orleans, LA, US",
        "Algiers": "Algiers, DZ",
        "chilanga": "Mexico City, MX",
        "UCF '20": "Orlando, FL, US",
        "Mc Allen Tx": "McAllen, TX, US",
        "信州": "JP.26",
    },
    "X's own spellings": {
        "Washington, United States": "US.WA",
        "Washington, USA": "US.WA",
        "New York, USA": "US.NY",
        "New York, NY, USA": "New York City, NY, US",
        "Yorkshire and The Humber": "GB.ENG",
        "Madrid, Comunidad de Madrid": "Madrid, ES",
        "Vitória, Brasil": "Vitória, BR",
        "Coyoacán, Distrito Federal": "Coyoacán, MX",
        "Living in the Heartland, USA": "US",
    },
    "garbled by other programs": {
        "MontrÃ©al, QuÃ©bec": "Montréal, CA",
        "Москва".encode().decode("latin-1"): "Moscow, RU",
        "Montr√©al": "Montréal, CA",
        "S<U+00E3>o Paulo": "São Paulo, BR",
        "S<c3><a3>o Paulo": "São Paulo, BR",
        "S&atilde;o Paulo": "São Paulo, BR",
        r"b'S\xc3\xa3o Paulo'": "São Paulo, BR",
        r"u'M\xfcnchen'": "Munich, DE",
        r"\u6771\u4eac": "Tokyo, JP",
        r"\ud83c\uddee\ud83c\uddf9": "IT",
        "b'Chicago, IL'": "Chicago, IL, US",
        r"\UFFFFFFFF": None,
    },
    "numbers": {
        "the 515": "Des Moines, IA, US",
        "402": "US.NE",
        "+62": "ID",
        "+55021": "Rio de Janeiro, BR",
        "+55 47": "Joinville, BR",
        "0161": "Manchester, GB",
        "+55099": None,
        "Earth 616": None,
        "Room 402": None,
    },
    "things that are named after places": dict.fromkeys(
        [
            *("Proud Boston Terrier mom", "251 North Bristol Avenue", "Hotel California", "Rua São Paulo"),
            *("EN | GR | ES | FR | TR", "pt-br/eng", "SC: jane_doe", "WESTCOAST", "Central Perk", "Nunya"),
        ]
    ),
    "country codes that are also words or states": {
        "Munich, DE": "Munich, DE",
        "Berlin, DE": "Berlin, DE",
        "Newark, DE": "Newark, DE, US",
        "Toronto, CA": "Toronto, CA",
        "Richmond, CA": "Richmond, CA, US",
        "Jerusalem, IL": "Jerusalem, IL",
        "Stockholm, SE": "Stockholm, SE",
        "Vientiane, LA": "Vientiane, LA",
        "Alexandria, LA": "Alexandria, LA, US",
        "Valencia, VE": "Valencia, VE",
        "Torino (TO)": "Turin, IT",
        "love it": None,
        "Hope, no": None,
    },
    "flags": {
        "Georgia 🇬🇪": "GE",
        "Georgia 🇺🇸": "US.GA",
        "Mexico 🇲🇽": "MX",
        "Singapore 🇸🇬": "Singapore, SG",
        "Made in Chicago 🇲🇽": "Chicago, IL, US",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f": "GB.SCT",
    },
    "residence over origin": {
        "Born in Lagos, raised in London": "London, GB",
        "Born in Lagos raised in London": "London, GB",
        "Chicago born, Atlanta raised": "Atlanta, GA, US",
        "Chicago born Atlanta raised": "Atlanta, GA, US",
        "Born in Chicago, living in Texas": "US.TX",
        "Born and raised in Chicago": "Chicago, IL, US",
        "Born in Lagos, living in 🇬🇧": "GB",
        "Formerly based in Boston, Denver": "Denver, CO, US",
        "Vivo en El Paso": "El Paso, TX, US",
        "De Cali pero vivo en Madrid": "Madrid, ES",
        "Né à Lille, vit à Nantes": "Nantes, FR",
        "из Минска, живу в Варшаве": "Warsaw, PL",
        "大阪生まれ東京育ち": "Tokyo, JP",
        "🇲🇽 in 🇨🇦": "CA",
        "not living in Ohio": None,
    },
    "titled areas": {
        "Provincia de Buenos Aires": "AR.01",
        "Estado de São Paulo": "BR.27",
        "Mendoza, Provincia de Mendoza": "Mendoza, AR",
    },
    "names with an article": {
        "El Segundo": "El Segundo, CA, US",
        "El Centro": "El Centro, CA, US",
        "el segundo mejor": None,
        "La Playa": None,
        "The Village": None,
    },
    "levels": {
        "Philadelphia": "Philadelphia, PA, US",
        "New York": "New York City, NY, US",
        "Upstate New York": "US.NY",
        "São Paulo": "São Paulo, BR",
        "Hà Nội": "Hanoi, VN",
        "Oklahoma": "US.OK",
        "Ceará": "BR.06",
        "Mexico": "MX",
        "West Texas": "US.TX",
        "NE Iowa": "US.IA",
        "Omaha NE": "Omaha, NE, US",
        "Alger": "Algiers, DZ",
        "Palm Beach County": "West Palm Beach, FL, US",
        "🇮🇹": "IT",
    },
    "spellings": {
        "Ft. Worth": "Fort Worth, TX, US",
        "N.Y.C.": "New York City, NY, US",
        "Muenchen": "Munich, DE",
        "ʟᴏɴᴅᴏɴ": "London, GB",
        "Scotsdale, AZ": "Scottsdale, AZ, US",
        "Mineapolis": "Minneapolis, MN, US",
        "austintx": "Austin, TX, US",
        "#LosAngeles": "Los Angeles, CA, US",
        "LA$ VEGA$": "Las Vegas, NV, US",
        "Chicagoooo": "Chicago, IL, US",
        "兵庫県神戸市": "Kobe, JP",
        "ドイツ在住": "DE",
        "в Москве": "Moscow, RU",
        "القاهره": "Cairo, EG",
        "Motor City": "Detroit, MI, US",
        "SW19": "London, GB",
        "Frankfurt a.M.": "Frankfurt am Main, DE",
        "Trójmiasto": "Gdańsk, PL",
        "South East London": "London, GB",
        "East London, Eastern Cape": "East London, ZA",
    },
    "several places": {
        "NYC / LA": "New York City, NY, US",
        "Amsterdam/New York": "Amsterdam, NL",
        "Boston → Denver": "Denver, CO, US",
        "born in Ohio, living in Austin": "Austin, TX, US",
        "Houston, TX to Tulsa, OK": "Tulsa, OK, US",
        "Chicago 🛫 Texas": "US.TX",
        "Jersey girl in Texas": "US.TX",
        "she/her | Chicago": "Chicago, IL, US",
    },
    "coordinates": {
        "ÜT: 41.92,-87.65": "Chicago, IL, US",
        "33°52'S 151°12'E": "Sydney, AU",
        "48,8566 2,3522": "Paris, FR",
        "40.7N 74W": "New York City, NY, US",
        "52.52, 13.40": "Berlin, DE",
        "ÜT: 5.10, 6.2": "Sagbama, NG",
        "5.10, 6.2": None,
        "10 N 20 E": None,
        "0.0, 0.0": None,
        "-40.0, -130.0": None,
        "95.5, 10.0": None,
    },
    "no place": dict.fromkeys(
        [
            *("", " ", "in your heart", "IN YOUR HEART", "FOLLOW ME", "Earth", "Hope", "Gotham City", "Soul"),
            *(
                "anywhere but Ohio",
                "en la luna",
                "タイトル",
                "boredddd",
                "www.paris.com",
                "Latin America",
                "22",
            ),
            *("Earth 🇺🇦", "Golden hour", "Blorp"),
        ]
    ),
}
PLAIN = [text for cases in CASES.values() for text in cases]
# Capitals may mark an abbreviation, so these have none that is also a word.
CASELESS = [
    *(
        "Portland, Maine",
        "são paulo",
        "İzmir",
        "Düsseldorf",
        "Gießen",
        "Москва",
        "Αθήνα",
        "new york",
        "Reading",
    ),
    *("Scotsdale Arizona", "Paris, TX", "somewhere over the rainbow", "Hope", "Leeds / York", "40.7n 74.0w"),
]


def labels(table):
    def label(row):
        if row.kind == "city":
            return ", ".join([row.name, *[row.admin1] * (row.country == "US"), row.country])
        return {"region": f"{row.country}.{row.admin1}", "country": row.country, "none": None}[row.kind]

    return [label(row) for row in table.itertuples()]


@pytest.mark.parametrize("topic", CASES)
def test_strings_get_their_places(topic):
    texts = list(CASES[topic])
    assert dict(zip(texts, labels(geocode_strings(texts)), strict=True)) == CASES[topic]


def test_a_string_that_only_suggests_a_town_is_not_a_clear_statement():
    hints = ["Carioca 🇧🇷", "Ole Miss", "BRS", "GR", "408/909", "713 | sleepy"]
    towns = geocode_strings(hints)
    assert (towns.kind == "city").all() and (towns.confidence < CLEAR_CONFIDENCE).all()
    clear = geocode_strings(["PDX", "LIT, AR", "the 515", "Scotsdale, AZ", "Chicago 312", "Rocinha, RJ"])
    assert (clear.confidence >= CLEAR_CONFIDENCE).all()


def test_an_answer_does_not_depend_on_the_rest_of_the_batch():
    def rows(texts):
        return list(zip(*Geocoder().locate(texts).columns().values(), strict=True))

    assert rows(PLAIN) == [rows([text])[0] for text in PLAIN]


@pytest.mark.parametrize("limit", ["BATCH", "_MAX_SENSES"])
def test_texts_are_split_into_batches_with_the_same_result(monkeypatch, limit):
    whole = geocode_strings(PLAIN)
    monkeypatch.setattr(f"geoloc.places.geocoder.batches.{limit}", 50)
    assert geocode_strings(PLAIN).equals(whole)


def test_confidence_falls_with_ambiguity_and_alternatives_name_the_rest():
    table = geocode_strings(["Portland, Oregon", "Portland", "Springfield", "New York", "NYC / LA"])
    assert table.confidence[0] > table.confidence[1] > 0.5 > table.confidence[2]
    assert table.alternatives.isna()[0]
    assert table.alternatives[1].startswith("Portland, ME, US (4975802)")
    assert table.alternatives[3].startswith("New York, US (5128638)")
    assert table.alternatives[4].startswith("Los Angeles, CA, US")


def test_confidence_falls_for_one_of_several_places_and_for_a_village_with_no_region():
    one, same, two, three = geocode_strings(
        ["NYC", "NYC / Brooklyn", "NYC / LA", "NYC / LA / Paris"]
    ).confidence
    assert one == same > 0.9 > two > 0.5 > three
    assert geocode_strings(["Born in Lagos, living in London"]).confidence.item() > 0.85
    bare, qualified = geocode_strings(["Monjolos, Brasil", "Monjolos, MG"]).confidence
    assert bare < 0.8 < 0.95 < qualified


def test_a_name_inside_an_ordinary_phrase_loses_confidence():
    def confidences(*texts):
        return geocode_strings(texts).confidence

    assert (confidences("Turkey sandwich", "Team Austin", "china shop", "2 hours from Chicago") < 0.4).all()
    assert confidences("Chicago sports fan").between(0.5, 0.75).all()
    assert (confidences("Turkey", "Austin, TX musician", "Living in Austin now", "near Chicago") > 0.9).all()


def test_coordinates_answer_with_a_town_and_never_with_the_point():
    table = geocode_strings(["ÜT: 41.921234,-87.651234", "Chicago"])
    assert table.is_point.tolist() == [True, False]
    assert table[["geonames_id", "lat", "lon"]].nunique().tolist() == [1, 1, 1]


@given(st.floats(-89, 89), st.floats(-179, 179))
def test_a_point_is_read_back_in_decimals_and_in_degrees_and_minutes(lat, lon):
    def angle(value, sides):
        minutes, seconds = divmod(round(abs(value) * 3600), 60)
        return f"{minutes // 60}°{minutes % 60}′{seconds}″{sides[value < 0]}"

    for text in (f"iPhone: {lat:.5f},{lon:.5f}", f"{angle(lat, 'NS')} {angle(lon, 'EW')}"):
        assert read_point(text) == pytest.approx((lat, lon), abs=1e-3)


@given(st.lists(st.text(st.characters()) | st.text("aN Y.,-°'1→🇺🇸\n\0\ud83d市"), max_size=8))
def test_any_text_gets_one_row(texts):
    table = geocode_strings(texts)
    assert len(table) == len(texts)
    assert (table.confidence.between(0, 1) == (table.kind != "none")).all()


@given(
    st.sampled_from(CASELESS),
    st.sampled_from(
        [
            lambda text: repr(text.encode()),
            lambda text: text.encode("unicode_escape").decode(),
            lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
            lambda text: "".join(c if c.isascii() else f"<U+{ord(c):04X}>" for c in text),
        ]
    ),
)
def test_escaping_changes_nothing(text, escape):
    plain, escaped = Geocoder().locate([text, escape(text)]).answers.place
    assert plain == escaped


@pytest.mark.parametrize(
    "piece", ["San José ", "a", "1.", "CA,", "東京", ".com", "1° ", "🇺🇸", "newyork", "en|", "\\xc3", "sc:"]
)
def test_only_the_start_of_a_huge_text_is_read(piece):
    huge, start = (
        geocode_strings([piece * 300_000, (piece * 400)[:400]]).drop(columns="text").astype(str).values
    )
    assert str(huge) == str(start)


@given(
    st.sampled_from(CASELESS),
    st.sampled_from([str.lower, str.upper, str.title, str.swapcase]),
    *[st.text('✨🌴♡*~|•!.-_#"()[]→™ 📍☀️ღ', max_size=4)] * 2,
)
def test_case_and_decoration_change_nothing(text, recase, before, after):
    plain, dressed = Geocoder().locate([text, before + recase(text) + after]).answers.place
    assert plain == dressed
