import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geoloc.etl.rows import roles
from geoloc.etl.tables.fields import Reading
from geoloc.etl.tables.flat_json import trial_batch
from geoloc.etl.tables.reading import tables_in
from geoloc.files.inputs import find_inputs
from geoloc.pseudonyms import pseudonyms
from geoloc.reporting.rows.identifiers import Pseudonymiser

KEY = b"sixteen characters or more"
ROWS = 40


def table():
    rows = range(ROWS)
    return pd.DataFrame(
        {
            "user_id": [str(9100000000 + row) for row in rows],
            "screen_name": [f"zq{chr(97 + row % 26) * (2 + row // 26)}x" for row in rows],
            "created_at": [f"2024-01-02 10:{row:02}:00" for row in rows],
            "text": "rain on the porch, 12 of us at 5pm #covid19",
            "location": ["Austin, TX" if row % 2 else f"{row} Elm Street" for row in rows],
            "likes": [str(row) for row in rows],
            "sentiment": [f"0.{row + 10}71" for row in rows],
            "label": ["sick" if row % 2 else "well" for row in rows],
            "verified": "False",
            "joined": [f"2016-03-01 08:{row:02}:00" for row in rows],
            "translation": [f"Regen, Nummer {row}" for row in rows],
            "extra": "",
        }
    )


def rows_with_users(given):
    """As `locate` hands them on, without the cost of a study."""
    for part in tables_in(find_inputs([given])[0], Reading()):
        rows = part.rows(part.plan, trial_batch())
        cells = given.copy() if isinstance(given, pd.DataFrame) else part.chunk.frame().fillna("")
        cells.attrs = roles(part)
        yield cells, part.users(rows).to_pandas().where(rows.good).set_axis(cells.index)


def hidden(source, keep_text=True):
    parts = list(rows_with_users(source))
    hider = Pseudonymiser(parts, KEY, keep_text)
    return pd.concat(hider.hide(*part) for part in parts), hider.kept()


def test_harmless_cells_stay_and_are_listed():
    given = table()
    result, kept = hidden(given)
    for name in ("created_at", "text", "likes", "label", "verified"):
        assert result[name].tolist() == given[name].tolist()
    assert result["sentiment"].tolist()[:2] == ["0.11", "0.12"]
    assert result["user_id"].tolist() == pseudonyms(given["user_id"], KEY)
    assert result["location"].tolist()[:2] == [*pseudonyms(["0 Elm Street"], KEY), "Austin, TX"]
    for name in ("screen_name", "joined", "translation"):
        assert result[name].tolist() == pseudonyms(given[name], KEY)
    assert list(kept) == ["created_at", "text", "location", "likes", "sentiment", "label", "verified"]


def test_no_text_hides_the_text():
    result, kept = hidden(table(), keep_text=False)
    assert "porch" not in result.to_csv() and "text" not in kept


@st.composite
def identifiers(draw):
    """How it is written, and the parts of it that must not come through."""
    name = "qx" + draw(st.text("abcdefghij", min_size=4, max_size=8))
    number = str(draw(st.integers(10**6, 10**19)))
    lat, lon = (f"{draw(st.integers(0, 89))}.{draw(st.integers(1000, 999999))}7" for _ in range(2))
    return draw(
        st.sampled_from(
            [
                (number, [number]),
                ("9100000003", ["9100000003"]),
                ("ZQDDX", ["zqddx"]),
                *((form.format(name), [name]) for form in NAMED),
                *((form.format(lat, lon), [lat, lon]) for form in POINTS),
                ("30°17'04.2\"N 97°43'52.5\"W", ["04.2", "52.5"]),
                ("(512) 555-0134", ["555-0134"]),
            ]
        )
    )


NAMED = [
    "@{}",
    "＠{}",
    "雨@{}",
    "{}_7",
    "{}.bsky.social",
    "@{}@example.social",
    "{}@example.org",
    "did:plc:{}",
]
NAMED += ["https://x.com/{}/status/1", "x.com/{}", "Snapchat: {}", "👻{}", '{{"screen_name": "@{}"}}']
POINTS = ["{}", "-{}", "iPhone: {},-{}", "POINT ({} {})", "[{}, {}]", "{}N {}W"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            identifiers(),
            st.sampled_from(list(table())[1:]),
            st.sampled_from([slice(0, 0), slice(0, 14), slice(None)]),
            st.sampled_from(["{}", "ask {} about it"]),
        ),
        min_size=1,
        max_size=6,
        unique_by=lambda planted: planted[1],
    )
)
def test_nothing_planted_in_any_column_comes_through(planted):
    cells = table()
    attrs = next(rows_with_users(cells))[0].attrs
    for (written, _), column, rows, around in planted:
        # A whole column of numbers that is read as the time is Unix time.
        cells.loc[slice(0, 14) if column == "created_at" else rows, column] = around.format(written)
    cells.attrs = attrs
    cells.loc[3, "screen_name"] = "zqddx"
    users = cells["user_id"]
    shown = Pseudonymiser([(cells, users)], KEY, True).hide(cells, users).to_csv().lower()
    assert [part for (_, parts), *_ in planted for part in parts if part in shown] == []


def test_a_ragged_row_shows_nothing_that_it_shifted(tmp_path):
    path = tmp_path / "posts.csv"
    path.write_text(table().to_csv(index=False) + "77,zq,2024-01-02,hello,there,4242,0.5,a,b,c,d,e,f\n")
    result, _ = hidden(path)
    assert len(result) == ROWS + 1 and "4242," not in result.tail(1).to_csv()


def test_accounts_that_many_rows_share_are_no_labels():
    cells = table().assign(buddy=["ann", "bob"] * (ROWS // 2), text="@ann and @bob")
    assert set(hidden(cells)[0]["buddy"]) == set(pseudonyms(["ann", "bob"], KEY))


def test_a_label_is_treated_alike_in_every_part():
    cells, users = next(rows_with_users(table()))
    parts = [(cells[start : start + 4], users[start : start + 4]) for start in range(0, ROWS, 4)]
    assert Pseudonymiser(parts, KEY, True).hide(*parts[-1])["label"].tolist() == ["well", "sick"] * 2


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_a_frame_keeps_its_kinds_but_not_an_index_of_names(backend):
    text = io.StringIO(table().to_csv(index=False))
    frame = pd.read_csv(text, dtype_backend=backend, parse_dates=["created_at"])
    frame.loc[0, "likes"] = 9100000007
    result, _ = hidden(frame.set_index("screen_name"))
    assert result["likes"].sum() == sum(range(ROWS)) and result["verified"].dtype.kind == "b"
    assert result["created_at"].tolist() == frame["created_at"].tolist()
    assert "zq" not in result.to_csv()
