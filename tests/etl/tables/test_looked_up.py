"""Points that a table's maker looked up are no geotags, and true ones that repeat still are."""

import re

import pytest

from tests.etl.tables.reading import CENTRES, table


@pytest.mark.parametrize("location", ["location", "Wohnort"])
@pytest.mark.parametrize("towns", [[*CENTRES, *CENTRES], [*CENTRES, "", ""]])
def test_points_that_follow_from_the_location_are_not_geotags(read, location, towns):
    def row(n):
        return f"u{n},rain again today,{towns[n]},{CENTRES.get(towns[n], ',')}"

    geocoded = table(f"user,text,{location},lat,lon", row, len(towns))
    facts = read(geocoded)
    assert not any(post.geotag for post in facts.posts) and "looked up" in facts.summary.notes[0]
    assert facts.profiles[0].location == "Leeds"
    assert read(geocoded, lat="lat", lon="lon").posts[0].geotag
    assert read(geocoded.replace("user,text", "user,bio")).summary.kind == "profiles"


def test_points_that_differ_within_a_location_are_geotags(read):
    towns = [*CENTRES] * 3
    facts = read(table("user,text,location,lat,lon", lambda n: f"u{n},hi,{towns[n]},{CENTRES[towns[n]]}{n}"))
    assert all(post.geotag for post in facts.posts)


GEOCODED = {
    "Leeds": "53.7974185,-1.5437941",
    "York": "53.9590555,-1.0815361",
    "Peru": "-6.8699697,-75.0458515",
}


@pytest.mark.parametrize("column", ["user_location", "place", "search_city", "v7"])
@pytest.mark.parametrize("towns", [["Leeds"], ["Leeds", "", "York"], ["Peru", "Peru"], [*GEOCODED] * 9])
def test_points_that_follow_from_any_column_of_places_are_not_geotags(read, column, towns):
    def row(n):
        return f"u{n},hi,{towns[n]},{GEOCODED.get(towns[n], ',')}"

    facts = read(table(f"user,text,{column},lat,lon", row, len(towns)))
    assert not any(post.geotag for post in facts.posts)
    assert f"looked up from '{column}'" in facts.summary.notes[0]


def test_a_geocoder_that_found_few_of_the_places(read):
    towns = [*CENTRES, "", "", *(f"by the sea {n}" for n in range(10))]

    def row(n):
        return f"u{n},hi,{towns[n]},{CENTRES.get(towns[n], ',')}"

    assert not any(post.geotag for post in read(table("user,text,location,lat,lon", row, 16)).posts)


def test_a_few_geotags_among_many_posts_stay_geotags(read):
    def row(n):
        town = [*CENTRES][n] if n < 4 else f"by the sea {n}" * (n % 3)
        return f"u{n},hi,{town},{CENTRES.get(town, ',')}"

    assert read(table("user,text,location,lat,lon", row, 60)).posts[0].geotag


@pytest.mark.parametrize("column", ["user_location", "City"])
def test_a_geocoders_own_columns_show_that_even_one_point_was_looked_up(read, column):
    header = f"user,text,{column},continent,lat,long"
    assert not read(f"{header}\nann,hi,Tulsa,North America,36.1,-95.9\n").posts[0].geotag
    assert read(table(header, lambda n: f"u{n},hi,Tulsa,North America,36.1{n},-95.9")).posts[0].geotag


def test_looked_up_points_beside_a_known_layout(read):
    header = "status_id,screen_name,is_retweet,text,location,lat,lng"
    facts = read(table(header, lambda n: f"x{n},u{n},FALSE,hi,York,{GEOCODED['York']}", 2))
    assert (facts.summary.layout, [post.geotag for post in facts.posts]) == ("rtweet", [None, None])


def test_points_of_towns_and_else_of_countries(read):
    places = [
        f"Leeds,England,{GEOCODED['Leeds']}",
        f",Peru,{GEOCODED['Peru']}",
        ",Chad,15.6134137,19.0156172",
    ]
    facts = read(table("user,text,city,country,lat,lon", lambda n: f"u{n},hi,{places[n % 3]}"))
    assert not any(post.geotag for post in facts.posts)


@pytest.mark.parametrize(("header", "form"), [("lat,lon,radius", "{},10km"), ("spot,query", '"{}",flu')])
def test_the_centres_of_a_search_are_not_geotags(read, header, form):
    searched = table(f"user,text,{header}", lambda n: f"u{n},hi,{form.format([*CENTRES.values()][n % 2])}")
    facts = read(searched)
    assert not (any(post.geotag for post in facts.posts) or facts.summary.unused)
    fields = dict(re.findall(r"--field (\w+)=(\w+)", facts.summary.notes[0]))
    assert read(searched, **fields).posts[0].geotag.lat == 53.7974


def test_the_shared_points_of_venues_are_geotags(read):
    facts = read(table("user,text,lat,lon", lambda n: f"u{n},hi,{[*GEOCODED.values()][n % 2]}"))
    assert all(post.geotag for post in facts.posts)


@pytest.mark.parametrize(
    "row",
    [
        lambda n: f"u{n},hi,Leeds,53.8,-1.55",
        lambda n: f"ann,hi {n},Leeds,53.8210345,-1.5770812",
        lambda n: f"u{n},hi,Leeds,{CENTRES['Leeds'] if n % 3 else f'53.8{n}1034,-1.577081'}",
        lambda n: f"u{n},hi,{'' if n else 'Leeds'},{',' if n else GEOCODED['Leeds']}",
    ],
    ids=["rounded", "one author", "partly a town's tag", "one downtown among many rows"],
)
@pytest.mark.parametrize("column", ["location", "city"])
def test_true_points_that_repeat_stay_geotags(read, row, column):
    assert read(table(f"user,text,{column},lat,lon", row)).posts[0].geotag
