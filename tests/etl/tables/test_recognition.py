"""Tables that no layout declares, or that only resemble one."""

import pytest

from geoloc.errors import InputError, UsageError

POST = "1300000000000000001"
ITS_TIME = 1598779127


@pytest.mark.parametrize(
    ("table", "user", "handle"),
    [
        ("id,user_id,user_name,screen_name,text\n1,7,Ann Lee,ann,hi\n", "7", "ann"),
        ("id,author,author_id,text\n1,ann,7,hi\n", "7", "ann"),
        ("id,Username,Tweet\n1,@ann,hi\n", "ann", "ann"),
        ("id,user,content\n1,b'ann',b'hi'\n", "ann", "ann"),
        ("id,author,screen_name,text\n1,Ann Lee,ann,hi\n", "ann", "ann"),
        ("user_id,screen_name,text\n1.3E+18,ann,hi\n", "ann", "ann"),
        (f"content,url\nhi,https://twitter.com/ann/status/{POST}\n", "ann", "ann"),
        ("text,uri\nhi,at://did:plc:a/app.bsky.feed.post/3l\n", "did:plc:a", None),
        ('{"body": "hi", "author": {"id": 7, "name": "Ann", "handle": "ann"}}\n', "7", "ann"),
    ],
)
def test_the_author(read, table, user, handle):
    found = read(table)
    assert [(post.user, post.text) for post in found.posts] == [(user, "hi")]
    assert found.profiles[0].handle == handle


@pytest.mark.parametrize("option", [None, "posts"])
def test_a_display_name_is_hashed_and_kept_nowhere(read, option):
    found = read("user_name,text,followers\nAnn Lee,a,1\nBo Li,b,2\nAnn Lee,c,3\n", option)
    users = [post.user for post in found.posts]
    assert users[0] == users[2] != users[1]
    assert "Ann" not in repr(found.posts + found.profiles)
    assert "namesakes merge" in found.summary.notes[0]


@pytest.mark.parametrize("ids", [("7", "7"), ("1.3E+18", "1.3E+18")])
def test_a_post_id_that_would_merge_posts_is_not_used(read, ids):
    found = read("id,user,text\n{},ann,a\n{},ann,b\n".format(*ids))
    assert len({post.id for post in found.posts}) == 2
    assert "'id'" in found.summary.notes[0]


@pytest.mark.parametrize(
    ("table", "links"),
    [
        ("user,text\nann,RT @bo: hi @cy\n", [("@bo", "repost")]),
        ("user,text,tweet_type\nann,hi @cy,Retweet\n", []),
        ("user,text,in_reply_to_status_id\nann,@bo hi @cy,5\n", [("@cy", "mention"), ("@bo", "reply")]),
        ("user_id,text,in_reply_to_user_id\nann,@bo hi,8.0\n", [("8", "reply")]),
        (
            "user_id,text,in_reply_to_user_id,in_reply_to_screen_name\nann,@bo hi,8.1e+17,bo\n",
            [("@bo", "reply")],
        ),
        ("screenName,text,replyToUID\nann,@bo hi,8\n", [("@bo", "reply")]),
        ("user_id,text,retweeted_user_id,in_reply_to_user_id\nann,@bo a@b.org,0,-1\n", [("@bo", "mention")]),
    ],
)
def test_links(read, table, links):
    found = read(table)
    assert found.links == [("ann", *link) for link in links]
    assert (found.posts[0].text is None) == ("RT" in table or "Retweet" in table)


@pytest.mark.parametrize(
    ("column", "cell", "fields"),
    [
        ("where", "[53.8, -1.55]", {"lat_lon": "where"}),
        ("where", "-1,55; 53,8", {"lon_lat": "WHERE"}),
        ("LatLng", "53.8° N, 1.55° W", {}),
        ("WKT", "POINT (-1.55 53.8)", {}),
        ("coordinates", "{'type': 'Point', 'coordinates': [-1.55, 53.8]}", {}),
        ("Coordinates", "Coordinates(longitude=-1.55, latitude=53.8)", {}),
    ],
)
@pytest.mark.parametrize("before", [0, 300])
def test_a_point_in_one_cell(read, column, cell, fields, before):
    found = read(f"user,text,{column}\n" + "bo,hi,\n" * before + f'ann,hi,"{cell}"\n', **fields)
    assert (found.posts[-1].geotag.lat, found.posts[-1].geotag.lon, found.summary.unused) == (53.8, -1.55, {})


def test_a_point_on_the_box_of_a_state_is_no_geotag(read):
    rows = [
        '1,hi,ann,1598779127,"-98.7,33.6","Oklahoma, USA"',
        '1,hi,bo,1598779127,"-95.9,35.96","Tulsa, OK"',
    ]
    found = read("\n".join(["thread_id,body,author,unix_timestamp,long_lat,place_name", *rows]))
    assert [post.geotag and post.geotag.exact for post in found.posts] == [None, False]


@pytest.mark.parametrize(
    ("column", "cell", "advice"),
    [
        ("coordinates", '"[-31.5, -20.25]"', "--field lat_lon=coordinates or, if longitude comes first"),
        ("spot", "53.80 -1.55", "--field lat_lon=spot"),
        ("Big City", "Leeds", "--field 'location=Big City'"),
        ("place", "Leeds", "--field location=place"),
        ("profilePrivacy", "yes", "--field protected=profilePrivacy"),
    ],
)
def test_a_likely_column_that_is_not_used_is_named(read, column, cell, advice):
    found = read(f"user,text,{column}\nann,hi,{cell}\n")
    assert advice in found.summary.unused[column]
    assert (found.posts[0].geotag, found.profiles[0].location) == (None, None)


def test_a_rare_point_of_unknown_order_is_named_too(read):
    assert (
        "coordinates" in read("user,text,coordinates\n" + "bo,hi,\n" * 300 + "a,b,1.5 2.5\n").summary.unused
    )


@pytest.mark.parametrize(
    ("table", "kind"),
    [
        ("id,screen_name,location,following\n7,ann,Leeds,False\n", "profiles"),
        ("user_id,friend_id\n1,2\n", "edges"),
        ("user_id,home_lat,home_lon\n1,53.8,-1.55\n", "homes"),
        ("user_id,time,lat,lon\n1,2020-01-01,53.8,-1.55\n", "posts"),
        ("Vertex,Followed,Followers,Location,Locked?\nann,1,2,Leeds,Yes\n", "profiles"),
    ],
)
def test_what_a_table_holds(read, table, kind):
    found = read(table)
    assert (found.summary.kind, found.rejected, found.profiles[0].protected) == (kind, [], None)


@pytest.mark.parametrize(
    ("table", "fields", "cause"),
    [
        ("Wer;Text;Ort\nann;hi;Köln\nbo;ho;Ulm\n", {}, "are 'Wer', 'Text', 'Ort'; try --field user_id=Wer"),
        ("user,body\nann,hi\n", {"text": "bdy"}, "no column 'bdy' .* try --field text=body"),
        ("id,text,location\n1,hi,Leeds\n", {}, "--field user_id= to count each row as a user"),
        ("id,username,isi,location\n1,ann,one of my posts,Leeds\n", {}, "--field text=isi"),
        ("user_id,lat,lon\n1,53.8,-1.55\n", {}, "--homes .* --posts"),
        ("0,1467810369,ann,hi\n4,1467810672,bo,ho\n", {}, "no header"),
        ("user,text,text\nann,a,b\n", {}, "two columns named 'text'"),
        ("account.acct,content\nann,<p>hi</p>\n", {}, "opt-outs"),
    ],
)
def test_a_refusal_names_the_cause_and_the_cure(read, table, fields, cause):
    with pytest.raises(InputError, match=cause):
        read(table, **fields)


def test_fields_by_name_by_number_and_switched_off(read):
    found = read("Autor;Beitrag;location\nann;hi;Köln\n", user_id="autor", text="Beitrag", location="")
    assert (found.posts[0].text, found.profiles[0].handle, found.profiles[0].location) == ("hi", "ann", None)
    found = read("0,Mon Apr 06 22:19:45 PDT 2009,ann,hi\n", "posts", user_id="3", text="4", created_at="2")
    assert [(post.user, post.text, post.created_at) for post in found.posts] == [("ann", "hi", 1239081585)]
    assert found.summary.columns == {"created_at": "column 2", "text": "column 4", "user_id": "column 3"}
    with pytest.raises(UsageError, match="did you mean location"):
        read("user,text\nann,hi\n", locaton="text")


def test_ids_of_x_show_whether_the_day_comes_first(read):
    assert read(f"id,user,date,text\n{int(POST) + (3 * 86_400_000 << 22)},a,02/09/2020 09:18:47,hi\n").posts[
        0
    ].created_at == (ITS_TIME + 3 * 86_400)


def test_a_vendors_guesses_are_not_geotags_and_its_times_are_not_utc(read):
    found = read(
        "Report:,Mentions\nBrand:,Tea\n\n"
        "Query Id,Date,Url,Author,Full Text,Continent,City,Latitude,Longitude\n"
        f"1,2020-08-30 05:18:47.0,http://twitter.com/ann/statuses/{POST},ann,hi,,Tulsa,36.1,-95.9\n"
    )
    assert [(post.id, post.created_at, post.geotag) for post in found.posts] == [(POST, ITS_TIME, None)]


def test_an_unreadable_value_of_a_field_with_two_columns_costs_only_itself(read):
    header = "conversation_id,created_at,date,time,timezone,username,tweet\n"
    found = read(header + "1,,2020-08-30,09:18:47,+0000,a,hi\n1,,soon,,,b,hi\n1,1598779127000,,,,c,hi\n")
    assert [post.created_at for post in found.posts] == [ITS_TIME, None, ITS_TIME]
    assert (found.rejected, found.details) == ([], {"cells left out, as created_at is not a time": 1})


def test_texts_as_r_and_python_spell_them(read):
    found = read("user,text\na,caf<U+00E9> <U+0001F43E>\nb,b'caf\\xc3\\xa9 \\xf0\\x9f\\x90\\xbe'\n")
    assert [post.text for post in found.posts] == ["café 🐾"] * 2
