"""Columns are judged by their values, and what a row shows for itself holds in every layout."""

import random
import re
import shlex
from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from geoloc.errors import InputError
from tests.etl.tables.reading import CENTRES, read_facts, table

NOON = 1622548800  # 2021-06-01 12:00 UTC
WORDS = "the rain was on my porch today and we had pie with tea at this fair so good".split()  # noqa: SIM905
TOWNS = {"Tulsa, OK": (36.15, -95.99), "Leeds, England": (53.8, -1.55), "Recife": (-8.05, -34.9)}


def x_id(seconds):
    return str((seconds * 1000 - 1288834974657 << 22) + 4097)


def simulated(seed):
    """Thirty posts by twelve authors, with columns that could be taken for their fields."""
    chance, rows = random.Random(seed), []
    for number in range(30):
        user, time = number % 12, NOON + 4000 * number + chance.randrange(999)
        town = list(TOWNS)[user % 3]
        rows.append(
            {
                "post_id": x_id(time),
                "user_id": str(9_100_000_007 + 1013 * user),
                "created_at": f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}",
                "text": " ".join(chance.choices(WORDS, k=9)),
                "location": town if user % 4 else "somewhere nice",
                "bio": " ".join(random.Random(user).choices(WORDS, k=6)),
                "lat": f"{TOWNS[town][0] + chance.random() / 99:.4f}" if number % 3 == user % 2 else "",
                "lon": f"{TOWNS[town][1] + chance.random() / 99:.4f}" if number % 3 == user % 2 else "",
                "user_created": f"{2008 + user}-03-14 10:00:00",
                "likes": str(chance.randrange(40)),
                "followers": str(120 + 37 * user),
                "sentiment": chance.choice(["positive", "negative", "neutral"]),
                "polarity": f"{chance.uniform(-1, 1):.3f}",
            }
        )
    return pd.DataFrame(rows)


COLUMNS = list(simulated(0))


def following_advice(read, table):
    """As a user would who takes the first option that each refusal or warning gives."""
    fields = {}
    for _ in range(5):
        try:
            advice = list((found := read(table, **fields)).summary.unused.values())
        except InputError as refusal:
            if "after --posts if they are geotags" in str(refusal):
                fields["option"] = "posts"
                continue
            advice = [str(refusal).rpartition("; ")[2]]
        options = [re.search(r"(--field (?:'[^']*'|[^\s,]*[^\s,.]) ?)+", each)[0] for each in advice]
        if not options:
            return found
        fields = (
            dict(word.split("=") for each in reversed(options) for word in shlex.split(each)[1::2]) | fields
        )
    raise AssertionError(f"The advice does not end: {fields}")


@settings(max_examples=40, deadline=None, phases=[Phase.generate])
@given(
    st.integers(0, 99),
    st.permutations(COLUMNS),
    st.sets(st.sampled_from(COLUMNS)),
    st.sets(st.sampled_from([name for name in COLUMNS if name not in ("text", "lon")]), max_size=4),
)
def test_renamed_reordered_and_dropped_columns(tmp_path_factory, seed, order, renamed, dropped):
    dropped |= {"lon"} if "lat" in dropped else set()
    whole = simulated(seed)[[name for name in order if name not in dropped]]
    table = whole.rename(columns={name: f"v{chr(97 + COLUMNS.index(name))}" for name in renamed})
    folder = tmp_path_factory.getbasetemp()
    found = following_advice(
        lambda saved, **fields: read_facts(saved, folder, **fields), table.to_csv(index=False)
    )

    def column(name):
        return [cell or None for cell in whole[name]] if name in whole else [None] * len(whole)

    assert [post.text for post in found.posts] == column("text")
    users = [post.user for post in found.posts]
    assert users == column("user_id") if "user_id" in whole else len(set(users)) == len(whole)
    assert [each.location for each in found.profiles] == [cell or "" for cell in column("location")] or (
        "location" not in whole and {each.location for each in found.profiles} == {None}
    )
    points = [post.geotag and (f"{post.geotag.lat:.4f}", f"{post.geotag.lon:.4f}") for post in found.posts]
    assert points == [lat and (lat, lon) for lat, lon in zip(column("lat"), column("lon"), strict=True)]
    if "created_at" in whole and "user_id" in whole:
        times = [f"{datetime.fromtimestamp(post.created_at, UTC):%Y-%m-%d %H:%M:%S}" for post in found.posts]
        assert times == column("created_at")
    if "user_id" in whole:
        assert [each.bio for each in found.profiles] == column("bio")


def test_a_table_without_a_header_gets_advice_that_works(read):
    table = simulated(0)[["likes", "post_id", "created_at", "user_id", "text"]]
    saved = table.to_csv(index=False, header=False)
    advice = "no header, so try --field user_id=4 --field text=5 --field created_at=3 --field post_id=2"
    for option in (None, "posts"):
        with pytest.raises(InputError, match=advice):
            read(saved, option)
    found = read(saved, "posts", user_id="4", text="5", created_at="3", post_id="2")
    assert [(post.id, post.user) for post in found.posts] == list(
        zip(table["post_id"], table["user_id"], strict=True)
    )


@pytest.mark.parametrize(
    ("header", "row", "location"),
    [
        ("city,state,country", "Aberdeen,SD,US", "Aberdeen, SD, US"),
        ("Country,State,location,text", "NA,SD,Aberdeen,hi", "Aberdeen, SD"),
        ("user_state,user_city,text", "SD,Aberdeen,hi", "Aberdeen, SD"),
        ("location,state", '"Aberdeen, SD",Scotland', "Aberdeen, SD"),
        ("location,state", "Aberdeen,active", "Aberdeen"),
        ("Wohnort,text", "Köln,hi", "Köln"),
    ],
)
def test_a_location_under_other_names_and_in_several_columns(read, header, row, location):
    assert read(f"user_id,{header}\n1,{row}\n").profiles[0].location == location


def test_a_town_beside_a_post_is_only_offered(read):
    table = "user_id,text,state,city\n1,hi,SD,Aberdeen\n2,ho,SD,\n"
    assert read(table).summary.unused["city"].startswith("--field location=city+state,")
    assert [each.location for each in read(table, location="city+state").profiles] == ["Aberdeen, SD", "SD"]


@pytest.mark.parametrize(
    ("stated", "lag"),
    [("2021-06-01 07:00", 0), ("2021-06-01T17:30:20Z", 0), ("2021-06-01", 0), ("2021-06-01 12:07:00", 400)],
)
def test_an_id_of_x_corrects_only_a_zone_or_a_rounding(read, stated, lag):
    found = read(f"id,user,date,text\n{x_id(NOON + 20)},ann,{stated},hi\n")
    assert found.posts[0].created_at == NOON + 20 + lag


def test_an_id_gives_a_missing_time_only_if_it_is_known_to_be_of_x(read):
    times = [
        read(f"{name},user,text\n{x_id(NOON)},ann,hi\n").posts[0].created_at for name in ("tweet_id", "id")
    ]
    assert times == [NOON, None]


def test_the_time_that_the_ids_hold_beats_a_plainer_name(read):
    found = read(
        f"id,user,created_at,sent,text\n{x_id(NOON)},ann,2012-03-01 10:07:00,2021-06-01 12:00:00,hi\n"
    )
    assert (found.posts[0].created_at, found.summary.passed_over) == (NOON, {"created_at": "times"})


def test_a_column_that_belies_its_name_is_not_used(read):
    found = read("user,date,text,language\nann,2h,hi,English\n")
    assert found.summary.columns.keys() == {"user_id", "handle", "text"}
    assert found.summary.notes == [
        "Its column 'date' holds no times in a known format, so it does not give created_at."
    ]


@pytest.mark.parametrize(
    ("header", "rows", "users"),
    [
        ("author,authorChannelId,text", ["Ann Lee,UCx9,hi", "Ann Lee,UCq7,ho"], ["UCx9", "UCq7"]),
        ("user_id,screen_name,text", ["0,ann,a", "0,bo,b", "0,cy,c"], ["ann", "bo", "cy"]),
        ("user,text", ["ann,a", "REDACTED,b", "[deleted],c"], ["ann"]),
        ("link,text", ["https://bsky.app/profile/ann.example.com/post/3l,hi"], ["ann.example.com"]),
    ],
)
def test_who_the_authors_are(read, header, rows, users):
    assert [post.user for post in read("\n".join([header, *rows, ""])).posts] == users


def test_a_stand_in_handle_in_an_address_is_no_author(read):
    with pytest.raises(InputError, match="--field user_id= to count each row"):
        read(f"url,text\nhttps://twitter.com/twitter/statuses/{x_id(NOON)},hi\n")


def test_rt_marks_a_repost_where_a_column_for_reposts_is_silent(read):
    found = read("Vertex 1,Vertex 2,Relationship,Tweet\nann,cy,Mentions,RT @bo: pie for @cy\n")
    assert (found.posts[0].text, found.links) == (None, [("ann", "@bo", "repost")])


def test_a_true_point_under_a_states_tag_stays(read):
    found = read("user,text,place_name,place_type,lat,lon\na,hi,Texas,admin,30.1,-97.2\nb,ho,Tulsa,city,,\n")
    assert [post.geotag and post.geotag.exact for post in found.posts] == [True, None]


def test_an_unreadable_point_costs_a_post_only_its_geotag(read):
    found = read("user,text,latitude,longitude\nann,hi,absent,absent\nbo,ho,36.1,\n")
    assert ([post.geotag for post in found.posts], found.rejected) == ([None, None], [])


@pytest.mark.parametrize(
    "time", ["Tue Jun 01 2021 07:00:00 GMT-0500", "2021-06-01 21:00 UTC+9", "1 Jun 2021 12.00"]
)
def test_offsets_and_clocks(read, time):
    assert read(f"user,text,zeit\nann,hi,{time}\n").posts[0].created_at == NOON


@pytest.mark.parametrize("before", [2, 300])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("id,user,text", "user,text,id"),
        ("id,user,text", "\ufefftweet_id,screen_name,body"),
        ("id,user,text", "fecha;autor;mensaje"),
        ("id,user,text", "id,created_at,user,location,text,likes"),
        ("user,text,id,likes", "user,text"),
        ("user,text", "author,body"),
        ("user,text", ",text,user"),
    ],
)
def test_a_second_table_in_a_file_is_refused(read, first, second, before):
    def rows(header, count):
        cells = {"id": "{0}", "likes": "{0}", "user": "u{0}"}
        return table(header, ",".join(cells.get(name, "hi") for name in header.split(",")).format, count)

    with pytest.raises(InputError, match=f"line {before + 2}: a second table starts here"):
        read(rows(first, before) + rows(second, 5))


@pytest.mark.parametrize("row", ["User,TEXT,type,likes", "ann,home,comment,NA", "time, place, date"])
def test_what_only_resembles_a_second_header(read, row):
    facts = read(f"user,text,type,likes\nbo,hi,post,1\n{row}\ncy,ho,post,2\n")
    assert [post.user for post in facts.posts if post.user != "ann"] == ["bo", "cy"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        *((header, "{0},{1}") for header in ("author,tweet_id", "user_id,id", "label,tweet_id")),
        ("tweet_id,label,date,score", "{1},positive,2021-06-01,0.5{0}"),
        ("screen_name", "zq_{0}"),
        (x_id(NOON), "{1}"),
    ],
)
def test_a_table_of_ids_alone_is_told_to_fetch_the_posts(read, header, row):
    with pytest.raises(InputError, match="first fetch the posts"):
        read(table(header, lambda n: row.format(n % 3, x_id(NOON + n))))


def test_a_table_of_empty_rows_is_not_told_to_name_a_column(read):
    with pytest.raises(InputError, match="no row has a value"):
        read(table("id,text,author_userName", lambda n: ",,"))


def test_a_journalists_name_among_handles_is_nobodys_id(read):
    def row(n):
        return (
            f"u{n},https://x.com/u{n}/status/{x_id(NOON + n)},Hi" if n else "Ann Lee,https://news.example,Hi"
        )

    facts = read(table("Author,Url,Title,Snippet", lambda n: f"{row(n)},hi there"))
    assert [(post.user, post.text) for post in facts.posts] == [(f"u{n}", "hi there") for n in range(1, 12)]


def test_one_authors_constant_column_is_not_offered_as_a_handle(read):
    assert not read(table("author_id,text,token", lambda n: f"7,hi {n},b26v89c19zqg")).summary.unused


@pytest.mark.parametrize("text", ["post_text", "text"])
def test_comments_are_not_read_as_the_post_that_they_answer(read, text):
    def row(n):
        author = f"u{n}" if n else "deleted"
        return f"p{n // 6},op{n // 6},what do you say {n // 6},c{n},{author},i like it a lot {n}"

    facts = read(table(f"post_id,post_author,{text},comment_id,comment_author,comment_body", row))
    assert [(post.id, post.user) for post in facts.posts] == [(f"c{n}", f"u{n}") for n in range(1, 12)]
    assert facts.posts[0].text == "i like it a lot 1"


def test_what_is_the_posts_and_what_is_the_accounts(read):
    def row(n):
        return f"u{n % 4},hi {n},201{n % 4}-01-01,2020-01-{n + 1:02},{[*CENTRES][n % 3]},all of the sea {n}"

    columns = read(table("user,text,created_at,posted,location,description", row)).summary.columns
    assert columns == {"user_id": "user", "handle": "user", "text": "text", "created_at": "posted"}
    assert read("user,text,location,user_location\nann,hi,York,Leeds\n").profiles[0].location == "Leeds"


def test_prose_in_the_first_line_is_no_header(read):
    with pytest.raises(InputError, match="no header, so try --field user_id= --field text=2"):
        read(table("1,what a day it was", lambda n: f"0,rain all day again {n}"))


@pytest.mark.parametrize("header", ["", "кто,что,когда\n"])
def test_numbered_fields_need_no_option_and_lose_no_row(read, header):
    facts = read(f"{header}ann,hi,2020-03-14\nbo,ho,2020-03-15\n", user_id="1", text="2")
    assert [post.user for post in facts.posts] == ["ann", "bo"]


def test_points_with_no_text_are_geotags_when_told_so(read):
    assert read("user,lat,lon\nann,53.8,-1.55\n", text="").posts[0].geotag


def test_rounded_ids_are_not_offered_as_authors(read):
    with pytest.raises(InputError, match="so try --field user_id= to"):
        read(table("id,text", lambda n: f"1.59796E+18,rain all day again {n}"))


def test_a_name_that_two_unused_columns_share_is_no_matter(read):
    assert read("user_id,name,name,text\n7,Ann Lee,Leeds Town Hall,hi\n").posts[0].user == "7"


def test_the_address_of_a_photo_is_not_the_posts(read):
    facts = read(
        table("user,text,link", lambda n: f"u{n},hi,https://x.com/bo/status/1300000000000000001/photo/1")
    )
    assert "post_id" not in facts.summary.columns


@pytest.mark.parametrize(
    ("cells", "ids"),
    [
        (["123.0", "'124'"], ["123", "124"]),
        (["4840708651091333.0"], ["4840708651091333"]),
        (["1300000000000000001.0", "1448713183842091008.0"], ["1300000000000000001", "1448713183842091008"]),
        (["1448713183842091008.0"], []),
        (["1237292812292456400.0"], []),
    ],
)
def test_an_id_that_kept_its_digits_is_used(read, cells, ids):
    facts = read(table("user,text,id", lambda n: f"ann,hi {n},{cells[n]}", len(cells)))
    assert [post.id for post in facts.posts if isinstance(post.id, str)] == ids


def test_a_names_hash_outlives_a_respelled_date(read):
    def user(made):
        return read(f"user_name,user_created,text\nAnn Lee,{made},hi\n").posts[0].user

    spellings = [
        "2017-04-03 14:16:17",
        "4/3/2017 14:16",
        "03.04.2017 14:16",
        "Mon Apr 03 14:16:17 +0000 2017",
    ]
    assert len(set(map(user, spellings))) == 1
    assert user("2017-04-03 14:17:17") != user(spellings[0])


def test_other_marks_of_a_repost(read):
    facts = read("user,text,RT\na,one,true\nb,two,false\nc,rt @bo: three,false\n")
    assert [post.text for post in facts.posts] == [None, "two", None]
    assert read("user,text,retweet\na,one,1\n").posts[0].text == "one"


@pytest.mark.parametrize("house", ["<ed><U+00A0><U+00BC><ed><U+00BF><U+00A1>", "<f0><9f><8f><a1>"])
def test_the_bytes_that_r_could_not_read(read, house):
    assert read(f"user,text\nann,{house}Leeds <ed>\n").posts[0].text == "🏡Leeds <ed>"


def test_pandas_numbers_for_names_stay_names(read):
    assert read(",0,1\n0,ann,hi\n", user_id="0", text="1").posts[0].text == "hi"


@pytest.mark.parametrize(
    "time", ["14/3/2020 3:00 p. m.", "2020年3月14日 下午3:00", "2020. 3. 14. 오후 3:00:00"]
)
def test_the_afternoon_in_other_languages(read, time):
    assert read(f"user,text,date\nann,hi,{time}\n").posts[0].created_at == 1584198000


def test_html_becomes_text(read):
    texts = ['<p>hi <span class="h-card">@<span>bo</span></span> it&#39;s me</p>', "<p> is a tag, 1 <2> 3"]
    facts = read(pd.DataFrame({"user": "ann", "content": texts}))
    assert [post.text for post in facts.posts] == ["hi @bo it's me", texts[1]]


def test_an_author_as_snscrape_and_tweepy_print_one(read):
    assert read("user,text\nhttps://twitter.com/ann,hi\n").profiles[0].handle == "ann"
    user = "User(_api=<tweepy.api.API object at 0x7f>, id=12, screen_name='ann', location='Leeds')"
    (profile,) = read(f'user,text\n"{user}",hi\n').profiles
    assert (profile.user, profile.location) == ("12", "Leeds")


def test_namesakes_on_two_mastodon_servers_are_two_users(read):
    rows = "".join(f"ann,hi,https://{host}/@ann/10900000000000000{n}\n" for n, host in enumerate("ab"))
    assert [post.user for post in read(f"username,content,url\n{rows}").posts] == [
        "https://a/@ann",
        "https://b/@ann",
    ]
