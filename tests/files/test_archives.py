import bz2
import gzip
import io
import json
import lzma
import os
import subprocess
import sys
import tarfile
import zipfile
import zlib

import pytest
from xopen import xopen

import geoloc
from geoloc.errors import InputError
from geoloc.files import blocks, json_text
from tests.etl.made_up import lines, tweet, tweets


def zst(data):
    packed = io.BytesIO()
    with xopen(packed, "wb", format="zst", threads=0) as file:
        file.write(data)
    return packed.getvalue()


def tar(*members, names=None):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for number, data in enumerate(members):
            entry = tarfile.TarInfo(names[number] if names else f"00/{number}.json")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


class Pipe(io.BytesIO):
    def seek(self, *_):
        raise OSError


def zipped(*members, method=zipfile.ZIP_DEFLATED, into=io.BytesIO):
    packed = into()
    with zipfile.ZipFile(packed, "w", method) as archive:
        archive.mkdir("00")
        for number, data in enumerate(members):
            archive.writestr(f"00/{number}.json", data)
    return packed.getvalue()


A, B = tweets(150), tweets(150, 151)
RECORDS = [json.loads(line) for line in (A + B).splitlines()]
FORMS = {
    "plain": A + B,
    "gz": gzip.compress(A) + gzip.compress(B),
    "bz2": bz2.compress(A + B),
    "xz": lzma.compress(A + B),
    "zst": zst(A) + zst(B),
    "tar": tar(A, bz2.compress(B)),
    "tar with one name twice": tar(A, B, b"\0junk", names=["a.json", "a.json", "__MACOSX/._a.json"]),
    "tar.gz": gzip.compress(tar(gzip.compress(A), B)),
    "zip": zipped(A, bz2.compress(B)),
    "stored zip in tar.gz": gzip.compress(tar(zipped(gzip.compress(A), B, method=zipfile.ZIP_STORED))),
    "piped zip in gz": gzip.compress(zipped(A, B, into=Pipe)),
    "utf-16": (A + B).decode().encode("utf-16"),
    "trailing commas": (A + B).replace(b"\n", b",\n"),
}


@pytest.fixture(params=["small", "large"])
def any_size(request):
    if request.param == "large":
        request.getfixturevalue("small_blocks")


@pytest.mark.parametrize("form", FORMS)
def test_every_container_gives_every_line(study, any_size, form):
    ledger = study.load(FORMS[form])
    assert ledger[["lines", "loaded", "problem"]].tolist() == [300, 300, None]
    assert study.count("posts") == study("select lines from ledger")[0][0] == 300


@pytest.mark.parametrize("form", ["plain", "tar.gz", "zip"])
def test_standard_input(study, monkeypatch, form):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS[form])))
    assert geoloc.load("-", db=study.db).attrs["totals"]["posts"] == 300


@pytest.mark.parametrize("form", ["gz", "xz", "tar", "tar.gz"])
def test_a_truncated_file_keeps_what_was_readable_and_says_so(study, any_size, form, caplog):
    data = FORMS[form].rstrip(b"\0")
    ledger = study.load(data[: len(data) - 200])
    assert 150 <= study.count("posts") < 300
    assert "is truncated" in ledger["problem"]
    assert "is truncated" in caplog.text


@pytest.mark.parametrize("form", ["zip", "piped zip in gz"])
def test_a_zip_that_has_lost_its_directory_is_refused(study, any_size, form):
    with pytest.raises(InputError, match="is truncated"):
        study.load(FORMS[form][:-200])


def test_a_truncated_gzip_loses_nothing_that_can_be_inflated(study):
    cut = gzip.compress(tweets(5000))[:-900]
    study.load(cut)
    assert study.count("posts") == zlib.decompressobj(31).decompress(cut).count(b"\n")


def test_a_tar_cut_between_members_is_truncated_too(study, any_size):
    whole = tar(A, B)
    assert "is truncated" in study.load(whole[: whole.index(b"00/1.json")])["problem"]


def test_a_damaged_member_costs_only_itself(study, any_size):
    ledger = study.load(tar(b"BZh9" + b"x" * 100, B))
    assert study.count("posts") == 150
    assert ledger["problem"].startswith("00/0.json in ")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"statuses": RECORDS}, indent="\t").replace("\n", "\r\n"),
        "[" + ",\n".join(map(json.dumps, RECORDS)) + "]",
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        "".join(map(json.dumps, RECORDS)),
        json.dumps([*RECORDS, tweet(999)], indent=2)[:-50],
        json.dumps([record | {"score": float("nan")} for record in RECORDS]),
    ],
    ids=["one line", "indented", "page", "a record a line", "jq", "run together", "cut", "NaN"],
)
def test_a_document_is_one_line(study, any_size, text):
    assert study.load(text.encode())[["lines", "loaded"]].tolist() == [1, 1]
    assert study.count("posts") == 300


@pytest.fixture
def low_limits(monkeypatch, small_blocks):
    for module in (blocks, json_text):
        monkeypatch.setattr(module, "MAX_LINE_BYTES", 30_000)
    monkeypatch.setattr(blocks, "MAX_SKIPPED_BYTES", 1_000_000)


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_longer_than_a_line_may_be_is_read_record_by_record(study, low_limits, indent):
    assert study.load(json.dumps(RECORDS, indent=indent).encode())["loaded"] == 300


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_line_past_the_limit_costs_only_itself(study, low_limits, pack):
    study.load(pack(A + lines(tweet(999, text="a" * 600_000)) + B))
    assert study.count("posts") == 300
    assert study("select line, reason from rejected_lines") == [(151, "longer than 64 MB")]


def test_deep_json_costs_only_itself(study):
    study.load(A + b'{"a":' * 100_000 + b"\n" + b"[" * 100_000 + b"\n")
    assert study("select line, reason from rejected_lines") == [
        (151, "nested too deeply"),
        (152, "nested too deeply"),
    ]


def nested(data, times):
    return nested(zipped(data), times - 1) if times else data


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (tar(A, nested(B, 5)), "nested more than 5 deep"),
        (gzip.compress(A + b"\n" * 200_000 + B, mtime=0), "in a row without a record"),
    ],
    ids=["depth", "barren"],
)
def test_an_input_past_a_limit_fails_and_what_came_before_is_kept(study, data, cause):
    with pytest.raises(InputError, match=cause):
        study.load(data)
    with pytest.raises(InputError, match=cause):
        geoloc.load(study.folder / "study-1.jsonl", db=study.db)
    assert study.count("posts") == 150


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_an_endless_line_is_refused_under_a_memory_cap(tmp_path):
    bomb = tmp_path / "bomb.jsonl.gz"
    bomb.write_bytes(gzip.compress(b'{"text": "') + gzip.compress(b"a" * (1 << 24)) * 1000)
    capped = f'ulimit -d 700000; exec "$0" -m geoloc etl --workers 1 --db {tmp_path}/study.db {bomb}'
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        ["sh", "-c", capped, sys.executable], capture_output=True, text=True, env=environment
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "has a line longer than 1 GB" in done.stderr


def test_a_folder_is_walked_and_a_stray_file_is_only_a_warning(study, caplog):
    folder = study.folder / "dumps"
    for name, data in {
        "a.jsonl": A,
        "deep/b": gzip.compress(B),
        "notes.txt": b"Mine.",
        ".hidden/c": tweets(1, 999),
    }.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_bytes(data)
    (folder / "deep" / "loop").symlink_to(folder)
    for _ in range(2):
        ledger = geoloc.load(folder, folder / "a.jsonl", db=folder / "study.db")
        assert (len(ledger), ledger.attrs["totals"]["posts"]) == (3, 300)
    assert "notes.txt has nothing usable" in caplog.text


@pytest.mark.parametrize(
    ("data", "looks"),
    [
        (b"", "it is empty"),
        (b"user,lat,lon\n1,2,3\n", "--homes if they are homes"),
        (b"\x89PNG" + bytes(100_000), "not JSON"),
        (lines({"errors": [{"code": 88}]}), "API error messages"),
    ],
    ids=["empty", "table", "picture", "errors"],
)
def test_an_input_with_nothing_usable_says_what_it_looked_like(study, data, looks):
    with pytest.raises(InputError, match=f"nothing usable.*{looks}"):
        study.load(data)
    assert not study.db.exists()
