"""What a table is asked to measure, and how to say that in words."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from geoloc.errors import UsageError

Where = str | Iterable[str] | Mapping[str, Any]
PER_HEAD = "users_per_100k"
_PLACES = {"home": "home {}", "post": "the {} that posts were sent from", "mention": "the {} that posts name"}
_MEANINGS = {
    "users": "Users",
    "posts": "Posts",
    "total_users": "All users",
    "total_posts": "All posts",
    "population": "Population",
    PER_HEAD: "Users per 100,000 people",
    "user_share": "Share of users",
    "post_share": "Share of posts",
}
_ENDINGS = {
    "smoothed": ", smoothed",
    "low": ": low end of the 95% interval",
    "high": ": high end of the 95% interval",
}


@dataclass(frozen=True)
class Question:
    """With a `mean` or a `group` of the labels, the terms and conditions choose the rows that count."""

    terms: list[str] = field(default_factory=list)
    each_term: bool = False
    conditions: dict[str, list[str]] = field(default_factory=dict)
    only_matches: bool = False
    """The labels list the matches, so whatever has no label does not match."""
    mean: str | None = None
    group: str | None = None
    place_of: str = "home"

    def __post_init__(self) -> None:
        is_rate = not (self.mean or self.group)
        if self.only_matches and not (self.conditions and is_rate):
            raise UsageError("--only-matches goes with --labels and --where, and not with --mean or --group.")
        if self.each_term and not (self.terms and is_rate):
            raise UsageError("--each-term goes with --term, and not with --mean or --group.")
        if self.place_of not in _PLACES:
            raise UsageError(f"The place is that of the home, the post or a mention; not {self.place_of!r}.")

    @property
    def columns(self) -> list[str]:
        """Of the labels."""
        return list(dict.fromkeys(filter(None, [*self.conditions, self.mean, self.group])))

    @property
    def has_shares(self) -> bool:
        return bool(self.terms or self.columns) and not self.mean

    def meaning(self, column: str) -> str:
        figure, _, end = column.rpartition("_")
        if end in _ENDINGS:
            return self.meaning(figure) + _ENDINGS[end]
        return f"Mean {self.mean}" if column == "mean" else _MEANINGS.get(column, column)

    def title(self, column: str, level: str) -> str:
        """Such as: Share of users who wrote “flu”, by home state."""
        figure, _, end = column.rpartition("_")
        figure = figure if end in _ENDINGS else column
        terms = "each term" if self.each_term else " or ".join(f"“{term}”" for term in self.terms)
        labels = " and ".join(f"{name} = {' or '.join(values)}" for name, values in self.conditions.items())
        wrote = "in posts with" if figure == "mean" else "with" if "post" in figure else "who wrote"
        parts = [f"{wrote} {terms}"] * bool(terms) + [f"labelled {labels}"] * bool(labels)
        chosen = "" if figure.startswith(("total", "population")) else " and ".join(parts)
        what = " ".join(filter(None, (self.meaning(figure), chosen)))
        by = " and ".join(filter(None, (self.group, _PLACES[self.place_of].format(level))))
        return f"{what}, by {by}"


def conditions_of(where: Where) -> dict[str, list[str]]:
    """The values that each column may have."""
    conditions: dict[str, list[str]] = defaultdict(list)
    if isinstance(where, Mapping):
        for column, values in where.items():
            conditions[column] += map(str, values if isinstance(values, list | tuple | set) else [values])
        return dict(conditions)
    for condition in [where] if isinstance(where, str) else where:
        column, _, value = (part.strip() for part in condition.partition("="))
        if not column or not value:
            raise UsageError(f"--where takes COLUMN=VALUE, such as topic=flu; not {condition!r}.")
        conditions[column].append(value.removeprefix("=").strip())
    return dict(conditions)
