"""What `estimate --truth` keeps in a study."""

from msgspec import Struct


class CodedScore(Struct):
    """How one level of `user_places` agrees with a sample that a person coded."""

    source: str
    """As in `user_places`, or `all`."""
    level: str
    users: int
    """Whose coded place has an area at this level."""
    answered: int
    accuracy: float
    low: float
    high: float
    """The share of the answers that are right, and its 95% Wilson interval."""
