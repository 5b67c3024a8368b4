"""Filling the view `post_places`: the places that each post names."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from geoloc.progress import progress
from geoloc.study import post_places
from geoloc.study.file import Study

# The search adds about a tenth to a load. Up to here that is under a second, and beyond it is done on demand.
POSTS_SEARCHED_UNASKED = 100_000


def ensure_post_places(study: Study, asked: bool = True) -> None:
    """Fill the view if it is not filled. Unless `asked`, only for a small study."""
    posts = study.settings.totals.get("posts", 0)
    if post_places.is_filled(study) or (not asked and posts > POSTS_SEARCHED_UNASKED):
        return
    batches = post_places.public_texts(study)
    if (first := next(batches, None)) is None:
        post_places.save(study, {"row": []}, {"place": [-1]})
        return
    from geoloc.places.finder import named_places
    from geoloc.places.geocoder import Geocoder
    from geoloc.places.geocoder.describing import describe

    rows = []

    def texts() -> Iterator[str]:
        with progress("Finding places in posts", posts, "posts") as advance:
            for numbers, batch in chain([first], batches):
                rows.append(numbers)
                yield from batch
                advance(len(batch))

    found = named_places(texts(), Geocoder(study.settings.geocoder.get("prefer", ())).favour)
    mentions = {
        "row": np.concatenate(rows)[found.text],
        "start": found.start,
        "length": found.stop - found.start,
        "place": found.place,
        "hundredths": np.rint(100 * found.confidence).astype(int),
    }
    places = np.union1d(found.place, -1)
    post_places.save(study, mentions, {"place": places, **describe(places)})
