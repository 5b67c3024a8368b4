import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoloc.records import mastodon, x
from geoloc.records.decoding import decode
from geoloc.records.geotags import place, ring_place

MALFORMED = st.sampled_from([None, 5, "a", [], {}, {"id": "1", "text": 5}, {"id": "1", "geo": []}])
POSTS = st.fixed_dictionaries({"id": st.integers(1, 99).map(str), "text": st.text()})


@given(st.lists(st.tuples(POSTS, st.just(True)) | st.tuples(MALFORMED, st.just(False))))
def test_a_page_keeps_exactly_its_well_formed_posts(items):
    body = json.dumps({"data": [item for item, _ in items], "includes": None, "meta": {"next_token": "b"}})
    page = decode(body.encode(), x.Response)
    assert [{"id": post.id, "text": post.text} for post in page.items] == [it for it, good in items if good]
    assert page.meta.next_token == "b"


def test_half_an_emoji_is_mended_and_a_cut_body_is_refused():
    assert decode(rb'{"data": {"id": "1", "text": "a\ud83d"}}', x.Response).items[0].text == "a\ufffd"
    with pytest.raises(msgspec.DecodeError):
        decode(b'{"data": [{"id": "1"', x.Response)


@given(st.floats(1, 80), st.floats(-179, 179), st.permutations(range(4)))
def test_a_rings_centre_does_not_depend_on_the_order_of_its_corners(lat, lon, order):
    corners = [(lon + east, lat + north) for east in (-0.1, 0.1) for north in (-0.1, 0.1)]
    tag = ring_place("city", [[corners[at] for at in order]])
    assert tag == place("city", *corners[0], *corners[3])
    assert (tag.lat, tag.lon) == pytest.approx((lat, lon), abs=1e-5)


@pytest.mark.parametrize(
    "content",
    [
        '<p class="quote-inline">RE: {link}</p><p>so true</p>',
        '<p>so true<span class="quote-inline"><br/><br/>RE: {link}</span></p>',
    ],
)
def test_the_link_that_a_server_adds_to_a_quote_is_not_the_authors(content):
    link = '<a href="https://a.example/1"><span class="invisible">https://</span><span>a.example/1</span></a>'
    status = mastodon.Status("uri", mastodon.Account(acct="ann"), content=content.format(link=link))
    assert mastodon.words(status) == "so true"
