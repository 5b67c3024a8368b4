"""Options that supply what a table lacks, or put a column to use. Each is tried before it is given."""

from msgspec.structs import replace

from geoloc.errors import Refusal
from geoloc.etl.tables.candidates import candidates, is_about_something_else, is_hinted, points, with_regions
from geoloc.etl.tables.choosing import choose
from geoloc.etl.tables.fields import POINT, PUBLIC_FIELDS, Reading
from geoloc.etl.tables.layouts import Column, Fields, supplied
from geoloc.etl.tables.sample import Sample, option
from geoloc.tables.columns import plain_names
from geoloc.tables.contents import Content
from geoloc.tables.header import Dialect, are_values
from geoloc.tables.reading import Head

Way = dict[str, tuple[str, ...]]
"""The columns to name for some fields."""

_WORTH_HAVING = {
    "text": ", if it is the posts' text",
    "created_at": ", if it is when the posts were written",
    "location": ", if it is where the author says that they live",
    "bio": ", if it is the author's bio",
    "handle": ", if it is the author's handle",
    "protected": "",
    "lat_lon": ", if it is where the posts were sent from",
}
_ONLY_IDS = (
    "ids and handles alone say nothing of places, so first fetch the posts with the tool that collects them, "
    "or the authors' profiles with `geoloc crawl --profiles-only`"
)
_WAYS_TRIED = 3
"""For one field."""


def cure(head: Head, sample: Sample, reading: Reading, lacking: str) -> str:
    """What to do about a table that lacks this field."""
    lacks_header = sample.by_order or are_values(sample.header, reading.wanted())
    may_be_ids = not reading.option and not (lacks_header and sample.holding({}, Content.HANDLES))
    if may_be_ids and lacking in ("text", "location", "user_id") and _has_only_ids(sample):
        may_be_edges = len(sample.holding({}, Content.IDS)) > 1
        return _ONLY_IDS + "; if each row is a tie, give it after --edges" * may_be_edges
    if lacks_header:
        return _cure_without_header(head, replace(reading, fields=()))
    if all(map(sample.is_empty, sample.paths)):
        return "no row has a value, so make the file again"
    if not (way := _way(sample, reading)):
        return f"name it with --field {lacking}=COLUMN"
    advice = f"try {_options(sample, way)}"
    if way.get("user_id") == ():
        return f"no column seems to tell the authors apart, so {advice} to count each row as a user"
    if "user_id" in way:
        return f"{advice} or, if no column names the authors, --field user_id= to count each row as a user"
    may_be_profiles = "text" in way and not reading.option
    return f"{advice}, or give it after --profiles if it has no posts" if may_be_profiles else advice


def _has_only_ids(sample: Sample) -> bool:
    """And labels, as in the lists that X's terms let researchers share."""
    authors = supplied(sample.find(plain_names("author")) | {"author": sample.unsure("author")})
    has_more = (
        sample.holding(authors, Content.PROSE, Content.NAMES, Content.POINTS)
        or sample.find(plain_names("text"))
        or any(sample.are_places(Column(path)) for path in sample.free(authors))
        or points(sample, authors)
    )
    return not has_more and bool(authors or sample.holding({}, Content.IDS, Content.PERMALINKS))


def _cure_without_header(head: Head, reading: Reading) -> str:
    numbers = [str(at + 1) for at in range(head.sample.num_columns)]
    sample = Sample(Head(Dialect(numbers), head.sample.rename_columns(numbers)))
    if not (way := _way(sample, reading)):
        return "if it has no header, number its columns, as in --field user_id=NUMBER --field text=NUMBER"
    fields = choose(sample, _with(reading, way)).fields
    whole = {name: each[0] for name, each in fields.items() if name in PUBLIC_FIELDS and not each[0].pattern}
    way |= {name: column.parts for name, column in whole.items()}
    return f"it seems to have no header, so try {_options(sample, way)}"


def _way(sample: Sample, reading: Reading) -> Way | None:
    """The further fields to name, so that nothing is lacking."""
    try:
        _, _, fields, lacking = choose(sample, reading)
    except Refusal:
        return None
    if not lacking:
        return {}
    each_row: list[Way] = [{"user_id": ()}] if lacking[0] == "user_id" else []
    for way in _ways(sample, lacking[0], fields) + each_row:
        is_new = way.keys().isdisjoint(dict(reading.fields))
        if is_new and (rest := _way(sample, _with(reading, way))) is not None:
            return way | rest
    return None


def _ways(sample: Sample, field: str, fields: Fields) -> list[Way]:
    """To supply a field, from the likeliest."""
    if field in POINT:
        known = {name: fields[name][0].column for name in fields.keys() & POINT}
        whole = points(sample, {name: fields[name] for name in fields.keys() - POINT})
        rests = [way.items() - known.items() for way in whole if known.items() <= way.items()]
        if rests:
            return [{name: (path,) for name, path in sorted(rest)} for rest in rests[:_WAYS_TRIED]]
    found = list(map(Column, candidates(sample, field, fields)))
    found = [with_regions(sample, each, fields) for each in found] if field == "location" else found
    parts = {path for each in found for path in each.then}
    return [{field: each.parts} for each in found if each.column not in parts][:_WAYS_TRIED]


def _with(reading: Reading, way: Way) -> Reading:
    return replace(reading, fields=(*reading.fields, *((name, "+".join(way[name])) for name in way)))


def _options(sample: Sample, way: Way) -> str:
    return " ".join(option(field, "+".join(map(sample.label, columns))) for field, columns in way.items())


def unused_columns(sample: Sample, fields: Fields, wanted: set[str]) -> dict[str, str]:
    """Each column that could give a `wanted` field which no column gives, with the way to use it."""
    # A column whose inside was only guessed at is watched, in case it holds something else.
    fields = {name: columns for name, columns in fields.items() if not sample.is_guessed(columns[0].column)}
    wanted = wanted - fields.keys() - set(POINT if fields.keys() & POINT else ())
    advice: dict[str, list[str]] = {}
    for field in (name for name in _WORTH_HAVING if name in wanted):
        for way in _ways(sample, field, fields):
            advice.setdefault(next(iter(way.values()))[0], []).append(
                _options(sample, way) + _WORTH_HAVING[field]
            )
    # Where the values say too little, as in a column that is empty at first, only the name can be asked.
    for path in (path for path in sample.free(fields) if path not in advice):
        content = sample.content(Column(path))
        is_silent = content == Content.NOTHING and not is_about_something_else(path, "empty")
        for field in (name for name in ("protected", "lat", "lon", "lat_lon", "location") if name in wanted):
            if (is_silent and is_hinted(field, path)) or (field, content) == ("lat_lon", Content.POINTS):
                turned = f" or, if longitude comes first, {option('lon_lat', path)}"
                condition = turned if field == "lat_lon" else _WORTH_HAVING.get(field, "")
                advice.setdefault(path, [_options(sample, {field: (path,)}) + condition])
    return {path: "; or with ".join(ways) for path, ways in advice.items()}


def passed_over(sample: Sample, fields: Fields, *, with_places: bool) -> dict[str, str]:
    """The free columns of times, points or places, each with which it holds."""
    contents = {path: sample.content(Column(path)) for path in sample.free(fields)}
    found = {path: str(each) for path, each in contents.items() if each in (Content.TIMES, Content.POINTS)}
    found |= {path: "places" for path in contents if with_places and sample.are_places(Column(path))}
    return {sample.label(path): what for path, what in found.items()}
