import bz2
import csv
import gzip
import io
import lzma
from itertools import accumulate

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoloc.errors import InputError
from geoloc.files.blocks import row_end
from geoloc.tables import read_ids, read_table

PLAIN = 'id,location\n007,"Austin, TX"\n8,NA\n'
ROWS = [["007", "Austin, TX"], ["8", "NA"]]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("utf-16-le"),
        PLAIN.replace("Austin", "Aus\0tin"),
        f"\0{PLAIN}",
        gzip.compress(PLAIN.encode(), mtime=0),
        bz2.compress(PLAIN.encode()),
        lzma.compress(PLAIN.encode()),
        "id;Location \n007;Austin, TX\n\n8;NA",
        "id\tLOCATION\t\n007\tAustin, TX\t\n8\tNA\t\n",
        'id, location\n007, "Austin, TX"\n8, NA\n',
        "Location\n\n" + PLAIN,
        "sep=,\n" + PLAIN,
        'id,location\n007,"Austin, TX"\nid,location\n8,NA\n',
        '{"id": "007", "location": "Austin, TX"}\n{"id": 8, "location": "NA"}\n',
    ],
)
def test_every_dialect_gives_the_same_cells(saved, content):
    table = read_table(saved(content), ["location"])
    assert list(table.columns) == ["id", "location"]
    assert table.to_numpy().tolist() == ROWS


def test_a_table_of_one_column_keeps_its_commas_and_empty_rows(saved):
    table = read_table(saved('location\nAustin, TX\n\n"Paris, France"\n'), ["location"])
    assert table["location"].tolist() == ["Austin, TX", "", "Paris, France"]


def test_stray_quotes_in_an_unquoted_table_do_not_join_rows(saved):
    table = read_table(saved('id\ttext\n1\t"open\n2\tplain\n3\tclosed"\n'))
    assert table["text"].tolist() == ['"open', "plain", 'closed"']


def test_names_of_groups_above_the_header(saved):
    table = read_table(saved("Who,Codes,\nuser_id,topic,score\n7,flu,1\n"), optional=["user_id"])
    assert list(table) == ["user_id", "topic", "score"]


def test_backslashed_quotes(saved):
    assert read_table(saved('id,text\n1,"a \\"b\\", c"\n'))["text"].tolist() == ['a "b", c']


@pytest.mark.parametrize(
    ("broken", "cells"),
    [
        ("2,2020-01-02,rain", ["2", "2020-01-02", "rain", ""]),
        ("2,2020-01-02,rain, then sun,Leeds", ["2", "2020-01-02", "rain, then sun", "Leeds"]),
        (
            '2,2020-01-02,"she said "no, thanks" and left",Leeds',
            ["2", "2020-01-02", 'she said "no, thanks" and left', "Leeds"],
        ),
        ('2,2020-01-02,"a 5" nail",Leeds', ["2", "2020-01-02", 'a 5" nail', "Leeds"]),
        ("2,2020-01-02,rain\nthen\nsun,Leeds", ["2", "2020-01-02", "rain\nthen\nsun", "Leeds"]),
        ("2,2020-01-02,rain,sun,Leeds", None),
        ("2,rain,Leeds", None),
        ("2", None),
    ],
)
def test_a_broken_row_is_mended_only_if_the_result_is_clear(saved, broken, cells):
    path = saved(f"id,date,text,location\n1,2020-01-01,pie,Tulsa\n{broken}\n3,2020-01-03,tea,Recife\n")
    if cells:
        assert read_table(path).to_numpy().tolist()[1:] == [cells, ["3", "2020-01-03", "tea", "Recife"]]
    else:
        with pytest.raises(InputError, match="line 3: it cannot be read"):
            read_table(path)


@pytest.mark.parametrize(
    ("encoding", "places"),
    [
        ("cp1252", "São Paulo|Köln|Besançon, Franche-Comté|Málaga, España"),
        ("cp1251", "Москва, Россия|Нижний Новгород|Санкт-Петербург|живу в Самаре"),
        ("cp932", "東京都渋谷区|大阪に住んでいます|北海道札幌市|かながわ"),
        ("gb18030", "北京市海淀区|我住在上海|广东省深圳市|四川成都"),
    ],
)
def test_other_encodings_need_no_option(saved, encoding, places):
    rows = written([["id", "location"], *enumerate(places.split("|"))], ",")
    assert read_table(saved(rows.encode(encoding)))["location"].tolist() == places.split("|")


@pytest.mark.parametrize("damage", [b"\xe2\x80", "\ud83d".encode(errors="surrogatepass")])
def test_one_damaged_character_does_not_make_utf8_another_encoding(saved, damage):
    path = saved("id,location\n1,Köln\n2,São Paulo\n3,Leeds ".encode() + damage + b"\n")
    assert read_table(path)["location"].tolist()[:2] == ["Köln", "São Paulo"]


def test_a_named_encoding_is_believed(saved):
    path = saved("id,location\n1,São Paulo\n".encode("cp1252"))
    assert read_table(path, encoding="cp1251")["location"][0] == "Sгo Paulo"
    assert read_table(path, encoding="utf-8")["location"][0] == "S\ufffdo Paulo"


def test_parquet_keeps_long_ids_beside_gaps(tmp_path):
    pd.DataFrame({"id": pd.array([1300000000000000001, None], "Int64")}).to_parquet(tmp_path / "t")
    assert read_ids(tmp_path / "t") == ["1300000000000000001"]


CELLS = st.lists(st.tuples(*[st.text('ab é,;"\n#', max_size=8)] * 2), min_size=1, max_size=30)


def written(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


@given(CELLS, st.sampled_from(",;\t"), st.booleans())
def test_what_csv_writes_is_read_back_by_either_parser(tmp_path_factory, cells, separator, out_of_order):
    rows = [[str(number), *pair] for number, pair in enumerate(cells)]
    last = ["last", 'a 5" nail', "z"]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    ending = separator.join(last) if out_of_order else written([last], separator)
    path.write_text(written([["id", "x", "y"], *rows], separator) + ending, "utf-8")
    table = read_table(path, ["id", "x", "y"])
    assert table.to_numpy().tolist() == [[cell.strip() for cell in row] for row in [*rows, last]]


@given(CELLS, st.sampled_from(",;\t"), st.floats(0, 1))
def test_a_row_end_is_found_from_anywhere(cells, separator, share):
    lines = [written([row], separator).encode() for row in [*cells, ("a\nb", "c"), ("d", "e")]]
    text = b"".join(lines)
    start = int(share * len(b"".join(lines[:-2])))
    assert start + row_end(text[start:]) in set(accumulate(map(len, lines)))


def test_a_lone_carriage_return_is_text(saved):
    for last in ("c", 'a 5" nail'):
        table = read_table(saved(f'id,text,more\n1,a\rb,"two\nlines"\r\r\n2,{last},\n'))
        assert table.to_numpy().tolist() == [["1", "a\rb", "two\nlines"], ["2", last, ""]]


def test_a_workbook_and_a_named_index(tmp_path):
    frame = pd.DataFrame({"location": ["Tulsa", "Leeds"]}, pd.Index([7, 8], name="user_id"))
    frame.to_excel(tmp_path / "t.xlsx")
    frame.to_parquet(tmp_path / "listed")
    frame.set_axis(pd.RangeIndex(7, 9, name="user_id")).to_parquet(tmp_path / "counted")
    for table in (frame, *(tmp_path / name for name in ("t.xlsx", "listed", "counted"))):
        assert read_ids(table) == ["7", "8"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("id,place\n1,a\n", "no column location: its columns are 'id', 'place'"),
        ("location,location\na,b\n", "two columns named"),
        ("id,location\nx,a\ny,b,c\nz,d\n", "line 3: it cannot be read: too many cells"),
        (b"X\n\0\0\0\2", r"an R data file, .* write.csv\(readRDS"),
        (b"$FL2@(#) SPSS DATA FILE", r"an SPSS file, .* write.csv\(haven::read_sav"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-12], "is truncated"),
        (b"PK\x03\x04rest", "is truncated"),
        (b"PAR1 and no more", "damaged Parquet"),
    ],
)
def test_refusals_name_the_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(saved(content), ["location"])


def test_an_endless_line_is_refused(saved):
    with pytest.raises(InputError, match="line of over 16 million"):
        read_table(saved(gzip.compress(b"a" * (24 << 20), 1)))


@pytest.mark.parametrize(
    "content",
    [
        "007\n12\n007\n",
        "# test users\n007\n\n 12 \r\n",
        "User ID\n007\n12\n",
        "My users\nof March\n\nuser_id\n007\n12\n",
        "name,user_id\nAnn,'007\nBo,12.0\n",
        "007\t41.5\t-87.2\n12\t40.1\t-74.0\n",
    ],
)
def test_lists_of_ids(saved, content):
    assert read_ids(saved(content)) == ["007", "12"]


def test_an_id_that_reads_like_a_header_is_an_id(saved):
    assert read_ids(saved("ann\nuser\nbo\n")) == ["ann", "user", "bo"]


@pytest.mark.parametrize("content", ["1, 2, 3\n", "1 2\n3 4\n"])
def test_several_ids_on_a_line_are_refused(saved, content):
    with pytest.raises(InputError, match="line 1: there are several values"):
        read_ids(saved(content))


def test_ids_from_python_and_from_r(saved):
    assert read_ids(["9,100,000,002", "1.234", "-"]) == ["9100000002", "1.234"]
    assert read_ids([7, "007", None, 7]) == ["7", "007"]
    assert read_ids(saved("99999\n1e+05\n12e45\n")) == ["99999", "100000", "12e45"]
    with pytest.raises(InputError, match="lost digits"):
        read_ids([1.3000000000000001e18])
