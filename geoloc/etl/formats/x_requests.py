"""What the address of a request to X says about its response."""

import re
from urllib.parse import parse_qs

from geoloc.etl.batch import Batch, Id
from geoloc.etl.formats.base import Origin
from geoloc.schemas.facts import FollowList

_V2 = re.compile(r"/2/users/([^/?\s]+)/(following|followers|tweets|posts)(?:[?\s]|$)")
_V1 = re.compile(r"/1(?:\.1)?/(friends|followers)/(?:ids|list)\.json\?(\S*)")
_LISTS = {
    "following": FollowList.FOLLOWING,
    "friends": FollowList.FOLLOWING,
    "followers": FollowList.FOLLOWERS,
}


def with_request(batch: Batch, origin: Origin, url: str) -> Origin:
    if origin.owner is not None:
        return origin
    if match := _V2.search(url):
        return origin._replace(owner=match[1], follow_list=_LISTS.get(match[2]))
    if match := _V1.search(url):
        query = parse_qs(match[2])
        owner: Id | None = None
        if "user_id" in query:
            owner = query["user_id"][0]
        elif "screen_name" in query:
            owner = batch.handle(query["screen_name"][0])
        return origin._replace(owner=owner, follow_list=_LISTS[match[1]])
    return origin
