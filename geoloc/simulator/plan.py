"""The size and seed of a made-up world."""

from dataclasses import dataclass

from geoloc.errors import UsageError

MAX_ROWS = 500_000_000
"""Of accounts, posts or ties. Each is numbered in 32 bits and costs memory."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Equal plans give equal worlds."""

    users: int = 2_000
    posts: int | None = None
    """Default: 20 for each author."""
    authors: int | None = None
    """The accounts with posts and whole follow lists. The others are only contacts. Default: all."""
    contacts: int = 30
    """The mean number of an author's contacts."""
    geotagged: float = 0.4
    """The share of authors who post exact points."""
    located: float = 0.6
    """The share of profiles that name a town."""
    towns: int = 200
    country: str | None = "US"
    vocabulary: int = 5_000
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value, least, most in (
            ("users", self.users, 1, MAX_ROWS),
            ("authors", self.author_count, 1, self.users),
            ("posts", self.post_count, 0, MAX_ROWS),
            ("contacts", self.contacts, 0, MAX_ROWS // max(1, self.author_count)),
            ("geotagged", self.geotagged, 0, 1),
            ("located", self.located, 0, 1),
            ("towns", self.towns, 1, 20_000),
            ("vocabulary", self.vocabulary, 100, 500_000),
            ("seed", self.seed, 0, 2**63),
        ):
            if not least <= value <= most:
                raise UsageError(f"--{name} must be between {least:,} and {most:,}, not {value:,}.")

    @property
    def author_count(self) -> int:
        return self.users if self.authors is None else self.authors

    @property
    def post_count(self) -> int:
        return 20 * self.author_count if self.posts is None else self.posts
