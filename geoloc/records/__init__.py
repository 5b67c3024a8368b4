"""Each platform's JSON as msgspec shapes, and pure functions that say what a record means.

The crawler and `etl` both read through this package, so they cannot disagree. `x`, `bluesky` and `mastodon`
hold the shapes, `decoding` turns bytes into them, and `geotags` has shared rules.
"""
