import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geoloc.places import finder
from geoloc.places.finder import Cue, Setting, find_places
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geocoder.kinds import Level


def named(texts, setting=Setting.POST, **options):
    """For each text, its sure names as "words=country.region"."""
    found, towns = find_places(texts, setting, **options), gazetteer()
    found = found[found.confidence >= 0.5]
    codes = zip(towns.country_code.take(found.country), towns.region_code.take(found.region), strict=True)
    result = [[] for _ in texts]
    for text, start, stop, code in zip(found.text, found.start, found.stop, codes, strict=True):
        result[text].append(f"{texts[text][start:stop]}={'.'.join(filter(None, code))}")
    return result


@pytest.mark.parametrize(
    ("post", "places"),
    [
        ("Evacuations in Paradise and Chico tonight", ["Paradise=US.CA", "Chico=US.CA"]),
        ("Flying Virgin again, what a nice reading light", []),
        ("Snow in Paris, TX!", ["Paris=US.TX", "TX=US.TX"]),
        ("We met in Paris in June", ["Paris=FR.11"]),
        ("Hurricane Florence is near Wilmington, N.C. now", ["Wilmington=US.NC", "N.C.=US.NC"]),
        ("A talk by Michael Jackson and Taylor Swift", []),
        ("Roads shut across Florida's coast", ["Florida=US.FL"]),
        ("Stuck in St. Louis &amp; tired", ["St. Louis=US.MO"]),
        ("#NewZealand #AustinTX #GreeceFires", ["NewZealand=NZ", "Austin=US.TX", "TX=US.TX"]),
        ("@Chicago see https://example.org/Denver or boston.com or ann@Dallas.org", []),
        ("Lake Michigan and South America", []),
        ("THIS IS FOR ALL OF US IN THE END", []),
        ("Aid from the US arrived", ["US=US"]),
        ("😀😀 Chuva em São Paulo", ["São Paulo=BR.27"]),
        ("今日は名古屋に行きます", ["名古屋=JP.01"]),
        ("US$5 million from @UN_Kenya for Crimea", ["Crimea=UA.11"]),
        ("Go LSU 🇺🇸 515", []),
    ],
)
def test_a_post_names_these_places(post, places):
    assert named([post]) == [places]


def test_a_bio_also_names_places_by_colleges_and_area_codes():
    bios = ["#UCF21 go knights", "@UMich '19", "reppin the 515", "515 days sober"]
    assert named(bios, Setting.BIO, together=False) == [["UCF=US.FL"], ["UMich=US.MI"], ["515=US.IA"], []]


def test_a_county_stays_a_county():
    found = find_places(["Shelters are open in Butte County"])
    assert found.level.tolist() == [Level.COUNTY]
    assert gazetteer().county_name.take(found.county).tolist() == ["Butte County"]


def test_the_corpus_settles_namesakes():
    corpus = ["Flooding in Naples", *["Storm near Tampa", "Wind in Florida", "Rain in Fort Myers"] * 20]
    assert named(corpus)[0] == ["Naples=US.FL"]
    assert named(corpus, together=False)[0] == ["Naples=IT.04"]


def test_a_storm_is_no_town_even_where_it_stands_alone():
    corpus = ["Damage from Florence", *["Hurricane Florence is close"] * 20]
    assert named(corpus)[0] == []
    assert named(corpus, together=False)[0] == ["Florence=IT.16"]


def test_the_corpus_settles_which_words_are_places():
    corpus = ["We all miss Kobe so much"] * 50
    assert named(corpus)[0] == []
    assert named(corpus, together=False)[0] == ["Kobe=JP.13"]


@pytest.mark.parametrize(
    ("text", "setting", "cues"),
    [
        ("Born in Lagos. Writer based in Leeds", Setting.BIO, [Cue.FROM, Cue.LIVES]),
        ("she/her | NYC | cats", Setting.BIO, [Cue.LISTED]),
        ("Houston, TX ✈️ Tulsa", Setting.BIO, [Cue.FROM, Cue.LIVES]),
        ("📍 Denver", Setting.BIO, [Cue.LIVES]),
        ("Chicago native who loves Peru", Setting.BIO, [Cue.FROM, Cue.ABOUT]),
        ("🇧🇷 | 515", Setting.BIO, [Cue.LISTED, Cue.LISTED]),
        ("I live in Denver but I'm from Omaha", Setting.POST, [Cue.LIVES, Cue.FROM]),
        ("People living in Denver got mail from Omaha", Setting.POST, [Cue.ABOUT, Cue.ABOUT]),
    ],
)
def test_cues_say_what_a_place_is_to_the_writer(text, setting, cues):
    found = find_places([text], setting)
    assert found.cue[~found.is_qualifier & (found.confidence > 0.3)].tolist() == cues


def test_the_namesakes_of_a_name_share_its_confidence():
    for found in (
        find_places(["in Portland"], namesakes=True),
        find_places(["Portland"], Setting.CHECK_IN, namesakes=True),
    ):
        assert gazetteer().region_code.take(found.region).tolist()[:2] == ["OR", "ME"]
        assert 0.85 < found.confidence.sum() <= 1


def test_batches_and_threads_change_nothing(monkeypatch):
    texts = ["Paris, TX and Dallas", "", "nothing", "From Portland, Maine to Bangor"] * 30
    whole = find_places(texts, namesakes=True)
    monkeypatch.setattr(finder, "_TEXTS_AT_ONCE", 7)
    monkeypatch.setattr(finder, "_WORTH_THREADS", 1)
    for ours, theirs in zip(
        vars(find_places(iter(texts), namesakes=True)).values(), vars(whole).values(), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)
    assert len(find_places([]).text) == 0


def test_a_very_long_text_is_read_to_its_end():
    assert named(["North " * 100_000 + "is cold in Oslo"], Setting.BIO)[0][-1] == "Oslo=NO.12"


PIECES = st.sampled_from(["Paris", "TX", "in", "U.S.", "'s", *"#@&.,- \n🇺🇸東京\ud83d\0", "http", "St", "amp"])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(PIECES | st.text(max_size=3)).map("".join), max_size=4), st.sampled_from(Setting))
def test_any_text_gives_spans_inside_it_whatever_its_neighbours(texts, setting):
    found = find_places(texts, setting, together=False)
    assert all(
        0 <= a < b <= len(texts[t]) for t, a, b in zip(found.text, found.start, found.stop, strict=True)
    )
    assert named(texts, setting, together=False) == [named([t], setting, together=False)[0] for t in texts]
