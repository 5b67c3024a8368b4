"""The GeoText corpus, in both its forms. Its handles are its ids, and "RT" marks no repost."""

import html
import io
import re
from collections.abc import Iterable

import numpy as np

from geoloc.etl.batch import Batch
from geoloc.etl.facts import Post, Profile
from geoloc.etl.formats.base import links_of, seconds
from geoloc.files.blocks import Block
from geoloc.records.geotags import point
from geoloc.study.facts import UNDATED
from geoloc.study.ids import HANDLE, unnamed_id
from geoloc.study.ledger import Tally

_MENTIONED = re.compile(rf"@(?<![\w/]@){HANDLE}", re.ASCII)


def read_geotext(batch: Batch, block: Block) -> Tally:
    """Lines end at line feeds only, and nothing is quoted."""
    rows: Iterable[str] = (line.decode("utf-8-sig", "replace").strip() for line in io.BytesIO(block.read()))
    if block.syntax == "arrow":
        import pyarrow as pa

        columns = pa.ipc.open_stream(block.read()).read_all().to_pydict().values()
        rows = ("\t".join(str(cell or "") for cell in row) for row in zip(*columns, strict=True))
    tally, homes = Tally(), []
    for number, row in enumerate(rows, 1):
        # A user, a point and messages. Or a user, a time, a location, a point and one message.
        user, second, *_ = *row.split("\t", 2), ""
        time = seconds(second) if ":" in second else None
        try:
            *_, location, lat, lon, text = (row + "\t").split("\t", 3 if time is None else 5)
            geotag = point(float(lat), float(lon))
        except ValueError:
            geotag = None
        if not row:
            tally.blank += 1
        elif geotag is None:
            tally.rejected += 1
            tally.keep(number, "no user with a point", "\t".join(row.split("\t")[:3]))
        else:
            tally.loaded = tally.usable = tally.loaded + 1
            if time is None:
                homes.append((user, geotag.lat, geotag.lon))
                batch.profile(Profile(user), UNDATED)
                for at, message in enumerate(text.split("|||")):  # Numbered, since a message may be repeated.
                    if message.strip():
                        batch.post(_with_words(batch, Post(f"{user}/{at:05}", user), message))
            else:
                post = _with_words(batch, Post("", user, time, geotag=geotag), text)
                post.id = unnamed_id(user, time, geotag.lat, geotag.lon, post.text)
                batch.profile(Profile(user, location=location.strip()), time, batch.post(post))
    if homes:
        users, lats, lons = zip(*homes, strict=True)
        batch.facts.homes.append({"user": batch.keys(users), "lat": np.array(lats), "lon": np.array(lons)})
    return tally


def _with_words(batch: Batch, post: Post, text: str) -> Post:
    post.text = html.unescape(text).strip()
    post.links = links_of(
        [batch.handle(name, is_id=True) for name in _MENTIONED.findall(post.text)], None, None
    )
    return post
