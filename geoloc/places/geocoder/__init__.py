"""Profile strings to places.

A batch of texts passes through `cleaning`, `mentions` (which phrases occur), `context` (what stands around
them), `qualifiers` and `readings` (a score for each place that each could mean), `leads` (the likeliest place
for each) and `choice` (one answer for each text). Each step works on whole arrays.

`engine` runs them, and adds overrides, coordinates (`points`) and the user's own `server`. `describing` turns
its answers into fields. `indexing` builds the index of `names`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from geoloc.places.geocoder.engine import Geocoder

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Geocoder", "geocode_strings"]


def geocode_strings(texts: Sequence[str]) -> "pd.DataFrame":
    """A row for each text, with the fields of `geoloc geocode` and the default settings."""
    return Geocoder().table(texts)
