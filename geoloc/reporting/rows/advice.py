"""Why most authors have no place, and what would help."""

from collections.abc import Mapping
from typing import Any

from geoloc.study.evidence import what_is_known
from geoloc.study.file import Study

_MOST, _FEW = 0.5, 0.1
_FETCH = (
    "On {platform}, people say where they live in their bios. Fetch those with `geoloc crawl {command}"
    " --seeds FILE --profiles-only --out profiles`, and name the folder too: `geoloc locate FILE profiles`."
)


def what_would_help(study: Study, summary: Mapping[str, Any]) -> list[str]:
    """Sentences, where most authors are not placed in a region or anything finer."""
    if summary["placed"] - summary["levels"].get("country", 0) >= _MOST * summary["authors"]:
        return []
    known = what_is_known(study)
    accounts = max(known.accounts, 1)
    why = (
        f"Most authors have no town or region. Of the accounts, {known.with_location / accounts:.0%} have a"
        f" location string and {known.with_bio / accounts:.0%} a bio, and a post or two seldom says enough."
    )
    if known.with_bio < _FEW * accounts:
        if known.on_bluesky > _FEW * accounts:
            return [why, _FETCH.format(platform="Bluesky", command="bluesky")]
        if known.on_mastodon > _FEW * accounts:
            return [why, _FETCH.format(platform="Mastodon", command="mastodon --server HOST")]
    if known.with_location < _FEW * accounts:
        return [
            why,
            "If a column holds locations, bios or coordinates, name it, as in --field location=COLUMN.",
        ]
    return [why, "A language model can place more of them: see `geoloc ask --help`."]
