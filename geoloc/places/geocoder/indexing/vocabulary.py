"""Reading the tables of general knowledge in data/vocabulary."""

import tomllib
from typing import Any

from geoloc.places import sources


def read_vocabulary(name: str) -> dict[str, Any]:
    """One file's tables."""
    return tomllib.loads((sources.VOCABULARY / f"{name}.toml").read_text("utf-8"))


def phrases(listed: str) -> list[str]:
    """The items of a comma-separated list."""
    return [phrase.strip() for phrase in listed.split(",") if phrase.strip()]
