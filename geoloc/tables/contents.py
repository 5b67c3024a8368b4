"""What a cell or a column holds, judged by its values alone."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache

from geoloc.tables.times import is_written_time
from geoloc.tables.values import MISSING, NOBODY


class Content(StrEnum):
    """Each is worded for a message."""

    NOTHING = "nothing"
    FLAGS = "yes or no"
    NUMBERS = "numbers"
    DECIMALS = "decimals"
    IDS = "ids"
    TIMES = "times"
    CLOCKS = "times of day"
    POINTS = "points"
    PERMALINKS = "posts' web addresses"
    LINKS = "web addresses"
    OBJECTS = "lists or objects"
    HEADINGS = "the headings of posts"
    HANDLES = "single words"
    NAMES = "names"
    PROSE = "prose"


NUMERIC = frozenset({Content.NUMBERS, Content.DECIMALS, Content.IDS})
WORDS = frozenset({Content.HANDLES, Content.NAMES, Content.PROSE})

_PATTERNS = {
    Content.FLAGS: r"(?i:true|false|yes|no)",
    # Long numbers, also as a spreadsheet or rtweet spells them; hashes; and Bluesky's accounts.
    Content.IDS: r"x?\d{6,}(\.0)?|\d([.,]\d+)?[eE]\+\d+|[\da-f-]{24,}|did:\S+",
    Content.DECIMALS: r"[-−+]?\d{1,3}[.,](?!0+$)\d+",
    Content.NUMBERS: r"[-−+]?\d+([.,]\d+|([ ,.]\d{3})+)?[KkM]?",
    Content.CLOCKS: r"\d\d?:\d\d(:[\d.]+)?( ?[AaPp][Mm])?",
    Content.POINTS: r"(POINT|c)?\W*\d{1,3}\.\d+\W+\d{1,3}\.\d+\W*",
    Content.PERMALINKS: r"(https?:|at:)?/\S+[/.]((status|statuses|posts?|video|p|comments)/\w++|@[\w.]+/\d++)"
    r"(?!/photo/|/video/)\S*",  # A picture may be another post's.
    Content.LINKS: r"https?://\S+",
    Content.OBJECTS: r"(?s:\{.*\}|\[.*\]|\w+\(\w+=.*\))",
    # A scraper's copy of the name, handle and date above a post.
    Content.HEADINGS: r".*\n@\w+\s+·\s+.*",
}
_ANY_PATTERN = re.compile("|".join(f"(?P<{each.name}>{pattern})" for each, pattern in _PATTERNS.items()))
_WRAPPING = re.compile(r"""^(b(?=['"])|=)?['"]|['"]$""")
_ONE_WORD = re.compile(r"[\w.@:+=/|-]+")
_UNSPACED_SENTENCE = re.compile(r"([\u0e00-\u0eff\u3040-\u9fff].*?){10}")
"""Thai, Japanese and Chinese have no spaces between their words."""
_SHARE_OF_PROSE = 0.4
_SHARE_OF_NAMES = 0.1
"""Many a display name is one word, but no handle is two."""


@lru_cache(1 << 12)
def content_of(cell: str) -> Content:
    text = _WRAPPING.sub("", cell.strip())
    if not text or text.lower() in MISSING or text.lower() in NOBODY:
        return Content.NOTHING
    if match := _ANY_PATTERN.fullmatch(text):
        return Content[str(match.lastgroup)]
    if is_written_time(text):
        return Content.TIMES
    words = text.split()
    # "New York, NY, USA" has four words too, but they are capitalised.
    common = sum(word[0].isalpha() and not word[0].isupper() for word in words)
    if (len(words) > 3 and common > 1) or _UNSPACED_SENTENCE.search(text):
        return Content.PROSE
    return Content.HANDLES if _ONE_WORD.fullmatch(text) else Content.NAMES


def usual_content(cells: Iterable[str]) -> Content:
    """Of a column's cells, apart from the empty ones."""
    counts = Counter(map(content_of, cells))
    del counts[Content.NOTHING]
    words = sum(counts[each] for each in WORDS)
    if 2 * words <= counts.total():
        return max(
            (each for each in counts if each not in WORDS), key=counts.__getitem__, default=Content.NOTHING
        )
    if counts[Content.PROSE] > _SHARE_OF_PROSE * words:
        return Content.PROSE
    return Content.NAMES if words - counts[Content.HANDLES] > _SHARE_OF_NAMES * words else Content.HANDLES
