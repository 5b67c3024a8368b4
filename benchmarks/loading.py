"""`geoloc etl` against tidy_tweet and against the floor: `python -m benchmarks.loading`."""

import argparse
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from itertools import islice
from pathlib import Path

import msgspec
from xopen import xopen

from benchmarks.measure import GEOLOC, PEER_PYTHON, of_call, of_command

TIDY_TWEET = PEER_PYTHON.with_name("tidy_tweet")
SAMPLES = Path(__file__).parents[2] / "shared" / "samples"
REAL_V2, REAL_V1, REAL_V1_POSTS = (
    SAMPLES / "x-v2/twarc2/noflat.jsonl",
    SAMPLES / "x-v1/stream_lines.jsonl",
    72,
)
POSTS_A_PAGE = 100
POSTS_A_USER = 10

# Everything that `etl` does before it derives: reading, storing and merging repeats.
LOADING_STAGE = """
import sys
from pathlib import Path
from geoloc.etl.load.coordinator import load_inputs
from geoloc.etl.filters import Filters
from geoloc.etl.finishing import merge
from geoloc.files.inputs import find_inputs
from geoloc.etl.tables.fields import Reading
from geoloc.study.file import open_study

dump, db = map(Path, sys.argv[1:])
with open_study(db, create=True) as study:
    load_inputs(study, [(each, Reading()) for each in find_inputs([dump])], Filters())
    merge(study)
"""


def simulate(folder, posts, *options):
    of_command(
        GEOLOC,
        "simulate",
        folder,
        "--posts",
        posts,
        "--users",
        posts // POSTS_A_USER,
        "--no-follows",
        "--rich",
        *options,
    )
    return folder


def repeat_real(sample, folder, copies):
    """A recording, again and again with new ids. Every account returns in ten of the copies."""
    text = sample.read_bytes().rstrip() + b"\n"
    users = set(_accounts(list(map(msgspec.json.decode, text.splitlines()))))
    parts = re.split(rb'((?<=id": ")|(?<=id":)|(?<=id_str":"))(\d+)\b', text)
    ids = list(map(int, parts[2::3]))
    folder.mkdir()
    with (folder / "posts.jsonl").open("wb") as file:
        for copy in range(copies):
            era = copy % max(1, copies // POSTS_A_USER)
            parts[2::3] = [b"%d" % (id_ + 1_000_003 * (era if id_ in users else copy)) for id_ in ids]
            file.write(b"".join(parts))
    return folder


def _accounts(value):
    if isinstance(value, dict) and "id" in value and ("username" in value or "screen_name" in value):
        yield int(value["id"])
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _accounts(part)


def gzipped(folder):
    packed = folder.with_suffix(".gz")
    packed.mkdir()
    for path in folder.glob("*.jsonl"):
        with path.open("rb") as plain, xopen(packed / f"{path.name}.gz", "wb", compresslevel=2) as out:
            shutil.copyfileobj(plain, out, 1 << 20)
    return packed


def floor(folder, db):
    """msgspec and `executemany`, from v1.1 lines into one bare table."""

    class User(msgspec.Struct, gc=False):
        id: int

    class Post(msgspec.Struct, gc=False):
        id: int
        created_at: str
        text: str
        user: User

    decode = msgspec.json.Decoder(Post).decode
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("CREATE TABLE posts (id, user, created_at, text)")
        for path in sorted(folder.glob("*.jsonl")):
            with path.open("rb", 1 << 20) as file:
                rows = ((post.id, post.user.id, post.created_at, post.text) for post in map(decode, file))
                connection.executemany("INSERT INTO posts VALUES (?, ?, ?, ?)", rows)


def timed(name, posts, db, *command):
    os.sync()  # Or each commit would wait for the freshly written input to reach the disk.
    cost = of_command(*command, stderr=subprocess.DEVNULL if command[0] == TIDY_TWEET else None)
    db.unlink()
    print(f"  {name}: {cost}; {posts / cost.cpu_seconds:,.0f} posts a CPU second", flush=True)
    return cost


def etl(name, folder, posts, db):
    return timed(name, posts, db, GEOLOC, "etl", folder, "--db", db)


def against_gzip(folder, posts, db, plain):
    packed = gzipped(folder)
    slower = etl("the same from gzip", packed, posts, db)
    cpu, clock = slower.cpu_seconds / plain.cpu_seconds, slower.clock_seconds / plain.clock_seconds
    print(f"  gzip takes {cpu:.2f}x the CPU and {clock:.2f}x the clock")
    shutil.rmtree(packed)


def against_peer(title, folder, posts, peer_posts, db, also_gzip=False):
    print(f"{title}, {sum(path.stat().st_size for path in folder.glob('*.jsonl')) / posts:,.0f} bytes a post")
    ours = etl("geoloc etl", folder, posts, db)
    if also_gzip:
        against_gzip(folder, posts, db, ours)
    peer_posts, sample_path = min(posts, peer_posts), folder / ".peer.jsonl"
    if TIDY_TWEET.exists():
        pages = (line for path in sorted(folder.glob("posts*.jsonl")) for line in path.open("rb"))
        with sample_path.open("wb") as sample:
            sample.writelines(islice(pages, peer_posts // POSTS_A_PAGE))
        peer = timed("tidy_tweet", peer_posts, db, TIDY_TWEET, db, sample_path)
        scale = posts / peer_posts
        cpu, clock = (
            scale * peer.cpu_seconds / ours.cpu_seconds,
            scale * peer.clock_seconds / ours.clock_seconds,
        )
        print(f"  geoloc is {cpu:.2f}x tidy_tweet by CPU, {clock:.2f}x by the clock")
    else:
        print("  tidy_tweet is not installed in .peers")
    shutil.rmtree(folder)


def against_floor(title, folder, posts, db):
    print(title)
    _, least = of_call(floor, folder, db)
    db.unlink()
    print(f"  the floor: {posts / least.cpu_seconds:,.0f} posts a CPU second")
    stage = timed("the loading stage", posts, db, sys.executable, "-c", LOADING_STAGE, folder, db)
    print(f"  the loading stage reaches {least.cpu_seconds / stage.cpu_seconds:.0%} of the floor")
    shutil.rmtree(folder)


def at_ten_times(scratch, posts, db):
    print("Simulated v2 pages with shuffled ids")
    costs = []
    for size in (posts, 10 * posts):
        folder = simulate(scratch / "shuffled", size, "--order", "shuffled", "--compression", "zst")
        costs.append(etl(f"{size:,} posts", folder, size, db))
        shutil.rmtree(folder)
    small, large = costs
    cpu, clock = 10 * small.cpu_seconds / large.cpu_seconds, 10 * small.clock_seconds / large.clock_seconds
    print(f"  the rate at ten times the size is {cpu:.0%} by CPU, {clock:.0%} by the clock")


def main():
    parts = ("v2-real", "v2-simulated", "v1-real", "v1-simulated", "ten-times")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--posts", type=int, default=1_000_000, help="Of the light pages. The rest get fewer."
    )
    parser.add_argument("--peer-posts", type=int, default=200_000, help="Time the peer on only so many.")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts[:-1])
    parser.add_argument("--scratch", type=Path, help="Where to put about 3 GB for each million posts.")
    options = parser.parse_args()
    posts, peer_posts = options.posts, options.peer_posts
    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        scratch = Path(name)
        db = scratch / "study.db"
        print("Warming the caches")
        etl("2,000 posts", simulate(scratch / "small", 2000), 2000, db)
        if not SAMPLES.is_dir():
            print("The recordings in ../shared are absent, so only simulated posts are timed.")
        if "v2-real" in options.parts and SAMPLES.is_dir():
            folder = repeat_real(REAL_V2, scratch / "v2", posts // 2 // POSTS_A_PAGE)
            against_peer("A recorded v2 page, repeated", folder, posts // 2, peer_posts, db, also_gzip=True)
        if "v2-simulated" in options.parts:
            against_peer("Simulated v2 pages", simulate(scratch / "v2", posts), posts, peer_posts, db)
        if "v1-real" in options.parts and SAMPLES.is_dir():
            folder = repeat_real(REAL_V1, scratch / "v1", posts // 5 // REAL_V1_POSTS)
            against_floor("Recorded v1.1 posts, repeated", folder, posts // 5, db)
        if "v1-simulated" in options.parts:
            folder = simulate(scratch / "v1", posts // 5, "--format", "v1")
            against_floor("Simulated v1.1 posts", folder, posts // 5, db)
        if "ten-times" in options.parts:
            at_ten_times(scratch, posts, db)


if __name__ == "__main__":
    main()
