"""Tables that are given after an option, as people save and type them."""

import pandas as pd
import pytest

from geoloc.errors import InputError
from geoloc.files import blocks
from tests.etl.tables.reading import read_facts

NOON = 1584187200  # 2020-03-14 12:00 UTC


@pytest.fixture
def read(tmp_path):
    """The rows of each kind and the rejected lines."""

    def run(option, source):
        found = read_facts(source, tmp_path, option)
        posts = [
            [None if isinstance(post.id, int) else post.id, post.user, post.created_at, post.text]
            + ([post.geotag.lat, post.geotag.lon] if post.geotag else [None, None])
            for post in found.posts
        ]
        profiles = [
            [each.user, each.handle, each.location, each.followers, each.following, each.protected]
            for each in found.profiles
        ]
        rows = {"homes": found.homes, "edges": found.edges, "posts": posts, "profiles": profiles}
        kinds = {"checkins": ["posts"], "geotext": ["homes", "posts", "profiles"]}.get(option, [option])
        return {kind: rows[kind] for kind in kinds}, found.rejected

    return run


@pytest.mark.parametrize(
    "source",
    [
        "user_id,lat,lon\n007,41.5,-87.25\n",
        "007 41.5  -87.25\n",
        "007;41,5;-87,25\n",
        "My homes\n\nLongitude (deg);Note;Latitude (deg);User\n−87,25;x;41,5;007\n;;;\n",
        "# lng lat uid\n-87.25 41.5 007\n",
        'id,y,x\n"=""007""",41.5° N,87.25° W\n',
        pd.DataFrame({"User": ["007"], "Latitude": [41.5], "lng": [-87.25]}),
        pd.DataFrame({"lat": [41.5], "lon": [-87.25]}, pd.Index(["007"], name="user_id")),
        pd.DataFrame([["007", 41.5, -87.25]]),
    ],
)
def test_homes_however_they_are_saved(read, source):
    assert read("homes", source) == ({"homes": [["007", 41.5, -87.25]]}, [])


def test_rs_row_names_are_not_taken_for_ids(read):
    rows, _ = read("homes", '"user_id" "lat" "lon"\n"1" 7 41.5 -87\n"2" 8 40.5 -74\n')
    assert rows == {"homes": [["7", 41.5, -87], ["8", 40.5, -74]]}


def test_a_bad_row_costs_only_itself(read):
    bad = ["2,north,-87", "3,41.5", "4,95,100", "5,0,0", ",41,-87", "7,41,", '"8,41,-87', "#N/A,41,-87"]
    rows, rejected = read("homes", "\n".join(["id,lat,lon", "1,41,-87", *bad, "9,40,-74", "Total,81,-161\n"]))
    assert rows == {"homes": [["1", 41, -87], ["9", 40, -74]]}
    assert rejected == [
        (3, "lat is not a number"),
        (4, "too few cells"),
        (5, "coordinates are out of range"),
        (6, "(0, 0) is no place"),
        (7, "no user_id"),
        (8, "only one coordinate"),
        (9, "a quote is never closed"),
        (10, "no user_id"),
        (12, "a row of totals"),
    ]


@pytest.mark.parametrize(
    ("option", "source", "cause"),
    [
        (
            "homes",
            "user_id,lat,lon\n1.3E+18,48.14,11.58\n",
            "line 2: the id 1.3E.18 was rounded by a spreadsheet",
        ),
        ("homes", pd.DataFrame({"id": [1300000000000000001.0], "lat": 48.1, "lon": 11.5}), "lost digits"),
        ("homes", "1\t-122.42\t37.77\n2\t-118.24\t34.05\n", "look swapped"),
        ("homes", "id,lat,lon\n1,-74.01,40.71\n2,-71.06,42.36\n", "look swapped"),
        ("homes", "1,11.58,48.14\n2,13.40,52.52\n3,2.35,48.86\n", "look swapped"),
        ("homes", "user_id,lat\n1,41.5\n", "no column lon"),
        ("edges", "0,101,102\n1,102,101\n2,103,104\n3,104,101\n", "row numbers"),
        ("edges", "who,whom\n1,2\n3,4\n", "no column source_id or target_id"),
        (
            "posts",
            "user,date,text\n1,03/04/2020,a\n2,05/06/2020,b\n",
            "line 2: the date 03/04/2020 could have",
        ),
        ("posts", "user,lat,text\n1,41.5,a\n", "no column lon"),
        ("posts", "user,words\n1,a\n", "no column text"),
        ("profiles", "user,hometown\n1,a\n", "no column location"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(read, option, source, cause):
    with pytest.raises(InputError, match=cause):
        read(option, source)


def test_european_points_in_the_right_order_are_kept(read):
    assert len(read("homes", "1,48.14,11.58\n2,52.52,13.40\n3,48.86,2.35\n")[0]["homes"]) == 3


@pytest.mark.parametrize(
    ("source", "kind", "count"),
    [
        ("# Directed graph\n# FromNodeId\tToNodeId\n1 2\n", "follow", 1),
        ("% konect\n1\t2\t3\n", "follow", 3),
        ("1,2,mention,3\n", "mention", 3),
        ("Target;Source;Type;Weight\n2;1;Retweet;1.200\n", "repost", 1200),
        ("user_id,follower_id\n2,1\n", "follow", 1),
        ("user_id,friend_id\n1,2\n", "follow", 1),
        ('[{"source":1,"target":2}]\n', "follow", 1),
        ("Source,Target,Type,Id,Weight\n1,2,Directed,0,2.0\n", "follow", 2),
        (",0,1\n0,1,2\n", "follow", 1),
        ('"","V1","V2"\n"7",1,2\n', "follow", 1),
        ('"V1" "V2"\n"7" 1 2\n"8" 3 3\n"9" 4 4\n', "follow", 1),
    ],
)
def test_edges(read, source, kind, count):
    assert read("edges", source)[0] == {"edges": [["1", "2", kind, count]]}


@pytest.mark.parametrize(
    "source", ["Source,Target,Type\n1,2,Undirected\n", "Source,Target,Type,Kind\n1,2,Undirected,\n"]
)
def test_an_undirected_edge_goes_both_ways(read, source):
    assert read("edges", source)[0]["edges"] == [["1", "2", "follow", 1], ["2", "1", "follow", 1]]


@pytest.mark.parametrize("no", ["FALSO", "Falsch", "ЛОЖЬ", "ONWAAR", "não"])
def test_a_spreadsheets_false_in_any_language_is_no(read, no):
    rows, _ = read("profiles", f"user_id,protected\n1,{no}\n2,VERDADERO\n")
    assert [row[-1] for row in rows["profiles"]] == [False, True]


def test_an_object_is_never_an_id(read):
    rows, rejected = read("profiles", 'user_id,location\n1,a\n"[2, 3]",b\n')
    assert ([row[0] for row in rows["profiles"]], rejected) == (["1"], [(3, "no user_id")])
    with pytest.raises(InputError, match="no column user_id"):
        read("profiles", '{"user_id": {"high": 1}, "location": "a"}\n')


@pytest.mark.parametrize(
    "time",
    [
        "2020-03-14T12:00:00Z",
        "2020-03-14 07:00:00.250-05:00",
        "2020/03/14 12:00",
        "Sat Mar 14 12:00:00 +0000 2020",
        "14 Mar 2020 12:00",
        "14/03/2020 12:00",
        "3/14/20 12:00 PM",
        "14.03.2020 12:00:00",
        "1584187200",
        "1584187200000",
        "20200314120000",
        "43904.5",
    ],
)
def test_times_however_they_are_spelled(read, time):
    rows, _ = read("posts", f"id,author,timestamp,text\n9,1,{time},hi\n")
    assert rows == {"posts": [["9", "1", NOON, "hi", None, None]]}


def test_date_and_time_in_two_columns(read):
    assert read("posts", "user,date,time,tweet\n1,2020-03-14,12:00:00,hi\n")[0]["posts"][0][2] == NOON


def test_a_date_far_down_the_file_settles_the_order_of_all(read, monkeypatch):
    for name in ("BLOCK_BYTES", "ROW_END_BYTES"):
        monkeypatch.setattr(blocks, name, 6000)
    rows, _ = read("posts", "user,date,text\n" + "1,01/03/2020 12:00,a\n" * 1000 + "1,14/03/2020 12:00,b\n")
    assert {row[2] for row in rows["posts"]} == {NOON - 13 * 86400, NOON}


def test_a_wish_for_privacy_survives_a_bad_cell(read):
    source = (
        "id,screen_name,location,friends_count,private\n1,@Ann,Sa\u0303o Paulo,many,yes\n2,,,,maybe\n3,,,,\n"
    )
    assert read("profiles", source)[0]["profiles"] == [
        ["1", "Ann", "São Paulo", None, None, True],
        ["2", None, None, None, None, True],
        ["3", None, None, None, None, None],
    ]


def test_half_an_emoji_does_not_cost_the_post(read):
    rows, _ = read("posts", pd.DataFrame({"user": [1], "text": ["hi \ud83d"]}, dtype=object))
    assert rows["posts"][0][3] == "hi ?"


def test_snap_checkins(read):
    rows, rejected = read(
        "checkins", "0\t2020-03-14T12:00:00Z\t39.75\t-104.99\t88c4\n0\t2020-03-14T13:00:00Z\t0.0\t0.0\t00\n"
    )
    assert rows == {"posts": [[None, "0", NOON, None, 39.75, -104.99]]}
    assert rejected == [(2, "(0, 0) is no place")]


def test_geotext_by_user_gives_a_home_and_posts_without_geotags(read):
    rows, _ = read(
        "geotext",
        'U1\t40.8\t-73.9\t"so ||| a\rb &lt;3 ||| "so\nU2\t34.0\t-118.2\tx\ty"\nU3\t41.5\t-95.9\tz\n',
    )
    assert rows["homes"] == [["U1", 40.8, -73.9], ["U2", 34.0, -118.2], ["U3", 41.5, -95.9]]
    assert [row[3] for row in rows["posts"]] == ['"so', "a\rb <3", '"so', 'x\ty"', "z"]
    assert len({row[0] for row in rows["posts"]}) == 5
    assert {row[4] for row in rows["posts"]} == {None}


def test_original_geotext_gives_geotags_and_profiles(read):
    lines = [
        "U1\t2020-03-14T12:00:00\tnew\t47.5\t-122.2\thi\n",
        "U1\t2020-03-01T12:00:00\told\t47.5\t-122.2\tho\n",
    ]
    rows, _ = read("geotext", "".join(lines))
    assert rows["posts"][0] == [None, "U1", NOON, "hi", 47.5, -122.2]
    assert [row[2] for row in rows["profiles"]] == ["new", "old"]


def test_real_geotext_is_read_whole(shared, tmp_path):
    found = read_facts(shared / "data/geotext/user_info.dev.gz", tmp_path, "geotext")
    assert (len(found.homes), found.rejected) == (1895, [])
