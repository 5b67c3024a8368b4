"""How facts are coded in a study file. The `version_*.sql` files have the tables."""

from enum import IntEnum

import numpy as np

from geoloc.arrays import Ints

FOREVER = 1 << 53
"""Later than any record."""
_AFTER_ANY_DATE = 1 << 41
NO_TIME = -(2**62)
"""Read in place of a time, for a post that has none. It is before every other."""
UNDATED = -1
"""In place of the time at which a profile was seen, for a table's row that has no date."""

POST_LINK = np.dtype([("target", "<i8"), ("kind", "u1")])
"""A post's `links` are an array of these. The kind is an `EdgeKind`."""
TIE = np.dtype(
    [
        ("source", "<i8"),
        ("target", "<i8"),
        ("kind", "u1"),
        ("count", "<i4"),
        ("record", "<i8"),
        ("seen_at", "<u4"),
    ]
)
"""A follow or an imported edge. `record` is a follow's key in a deletion, or the hash of an edge's row."""
NO_RECORD = -1

PROFILE_TEXTS = ("handle", "location", "bio", "time_zone", "url_ending")  # Only version 2 filled the last.
PROFILE_NUMBERS = ("followers", "following", "protected", "utc_offset")
PROFILE_FIELDS = (*PROFILE_TEXTS, *PROFILE_NUMBERS)
PROFILE_COPY = np.dtype(
    [
        ("user", "<i8"),
        ("seen_at", "<i8"),
        ("digest", "<i8"),
        ("followers", "<f8"),
        ("following", "<f8"),
        ("protected", "<f4"),
        ("utc_offset", "<f4"),
        ("stated", "<u4"),
    ]
)
"""A profile as one record had it, without its texts. `stated` has a bit for each of the `PROFILE_FIELDS`.

Copies with the same `digest` are the same. The reverse need not hold.
"""


def undated_rank(input_: Ints) -> Ints:
    """A table with no dates outranks every dated record, and the tables that were loaded before it."""
    return _AFTER_ANY_DATE + input_


class GeoKind(IntEnum):
    PLACE = 1
    POINT = 2


class Notice(IntEnum):
    """What is to happen to a notice's subject, whenever it is loaded. Each notice also has an `up_to`."""

    DELETE_POST = 0
    UNTAG_POST = 1
    UNTAG_USER = 2
    """Remove the geotags of the user's posts, up to this post."""
    ERASE_USER = 3
    """Erase what is known of the user up to this time. Afterwards only a salted hash recalls the account."""
    OPT_OUT = 4
    """Why the user is erased: `up_to` is an `OptOut`."""
    PROTECT_USER = 5
    """A record that the filters left out showed the account to be protected at this time."""
    EDIT_POST = 6
    """The post is a version of the post `up_to`."""
    SAME_USER = 7
    """The subject is another id of the user `up_to`."""


class OptOut(IntEnum):
    """How an account refused outside use. Of several ways, the one with the highest number is counted."""

    NOT_DISCOVERABLE = 1
    NO_INDEX = 2
    NO_BOT = 3
    NO_UNAUTHENTICATED = 4

    @property
    def description(self) -> str:
        return {
            OptOut.NOT_DISCOVERABLE: "not discoverable on Mastodon, which includes never having opted in",
            OptOut.NO_INDEX: "noindex on Mastodon",
            OptOut.NO_BOT: "#nobot in the profile",
            OptOut.NO_UNAUTHENTICATED: "hidden from logged-out users on Bluesky",
        }[self]


class FollowList(IntEnum):
    FOLLOWING = 0
    FOLLOWERS = 1
