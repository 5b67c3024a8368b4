"""What a table gives, without the cost of a study."""

from math import isnan

from msgspec.structs import replace

from geoloc.errors import InputError, Refusal
from geoloc.etl.facts import Post, Profile
from geoloc.etl.formats.geotext import read_geotext
from geoloc.etl.tables.fields import make_reading
from geoloc.etl.tables.flat_json import trial_batch
from geoloc.etl.tables.reading import TableReader
from geoloc.files.inputs import find_inputs
from geoloc.records.geotags import Geotag
from geoloc.schemas.corpus import EdgeKind

CENTRES = {
    "Leeds": "53.7974,-1.5438",
    "York": "53.9591,-1.0815",
    "Bath": "51.3814,-2.3597",
    "Hull": "53.7436,-0.3395",
}


def records(columns):
    """With None for NaN."""
    lists = {name: list(getattr(each, "tolist", each.copy)()) for name, each in columns.items() if len(each)}
    for row in zip(*lists.values(), strict=True):
        values = (None if isinstance(value, float) and isnan(value) else value for value in row)
        yield dict(zip(lists, values, strict=True))


class Facts:
    """Columns of facts as records, with ids in place of keys. A post without an id has its key."""

    def __init__(self):
        self.posts, self.profiles, self.edges, self.homes, self.links = [], [], [], [], []
        self.rejected, self.lines, self.summary, self.details = [], 0, None, {}

    def add(self, facts):
        names = {key: name.lstrip("\0") for name, key in facts.names.items()}

        def id_of(key):
            return names.get(key, str(key))

        for columns, links in facts.posts:
            users = columns["user"].tolist()
            self.links += [
                (id_of(users[at]), id_of(to), kind_of(kind)) for at, to, kind in zip(*links, strict=True)
            ]
            for row in records(columns):
                id_ = row.get("name") or (str(row["post"]) if row["post"] >= 0 else row["post"])
                tag = row.get("lat") and Geotag(row["lat"], row["lon"], bool(row["exact"]))
                self.posts.append(
                    Post(id_, id_of(row["user"]), row["created_at"], row.get("text"), geotag=tag)
                )
        for row in (row for columns in facts.profiles for row in records(columns)):
            del row["seen_at"]
            self.profiles.append(Profile(**row | {"user": id_of(row["user"])}))
        self.homes += [
            [id_of(row["user"]), row["lat"], row["lon"]] for each in facts.homes for row in records(each)
        ]
        for ties in facts.ties:
            self.edges += [
                [id_of(a), id_of(b), kind_of(kind), count] for a, b, kind, count, *_ in ties.tolist()
            ]


def kind_of(number):
    return EdgeKind(number).name.lower()


def read_facts(table, folder, option=None, **fields):
    """`table` is a file's text, its path, or a DataFrame."""
    if isinstance(table, str):
        (folder / "table").write_bytes(table.encode())
    (source,) = find_inputs([folder / "table" if isinstance(table, str) else table])
    facts, reading = Facts(), replace(make_reading(fields, None), option=option)
    for block, _ in source.blocks():
        batch = trial_batch()
        try:
            if option == "geotext":
                tally = read_geotext(batch, block)
            else:
                tally, facts.summary, _ = TableReader(block, reading, source.file).store(batch)
        except Refusal as refusal:
            raise InputError(refusal.about("table", facts.lines)) from None
        facts.add(batch.finished())
        facts.rejected += [(facts.lines + line, reason) for line, reason, _ in tally.rejections]
        facts.lines += tally.lines
        facts.details |= batch.details
    if isinstance(table, str) and '"' not in table:
        assert facts.lines == table.count("\n")
    return facts


def table(header, row, count=12):
    return f"{header}\n" + "".join(f"{row(n)}\n" for n in range(count))
