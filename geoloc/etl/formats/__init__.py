"""The formats of posts, profiles and notices. To add one, write a module with `FORMATS` and list it here."""

from geoloc.etl.formats import bluesky, gnip, mastodon, x_notices, x_v1, x_v2

# The first whose keys match is taken, so those that ask for least come last.
FORMATS = (
    *x_v1.FORMATS,
    *gnip.FORMATS,
    *mastodon.FORMATS,
    *x_notices.FORMATS,
    *x_v2.FORMATS,
    *bluesky.FORMATS,
)
