"""What one kind of evidence says of some users."""

from collections.abc import Callable
from dataclasses import dataclass, field

from geoloc.arrays import Bools, Floats
from geoloc.estimators.hybrid.votes import Candidates, Features, Votes

KINDS = (
    "profile",
    "geotags",
    "contacts",
    "wider network",
    "words",
    "place names",
    "bio",
    "language",
    "time zone",
    "guesses",
)
"""As the `evidence` column and `--without` name them."""


@dataclass
class Findings:
    kind: str
    found: Bools
    """Which of the users have this kind of evidence."""
    votes: list[Votes] = field(default_factory=list)
    hints: list[Votes] = field(default_factory=list)
    """Towns worth considering that nothing votes for."""
    area_odds: dict[int, Floats] = field(default_factory=dict)
    """For regions and for countries, users × classes, as `AreaOdds` gives them."""
    describe: Callable[[Candidates], Features] | None = None
