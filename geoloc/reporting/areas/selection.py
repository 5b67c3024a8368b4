"""Which posts a table counts, what it measures of them, and in which periods."""

from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property

import numpy as np
import pandas as pd

from geoloc.arrays import Floats, Ints
from geoloc.reporting.areas.labels import Labels
from geoloc.reporting.areas.question import Question
from geoloc.schemas.pooling import OTHER
from geoloc.study.activity import PostChunk
from geoloc.terms import Terms

PERIODS = ("hour", "day", "week", "month")
THIN_PERIODS = -1
"""Stands for all the periods that have too few users."""
_UNITS = {"hour": "h", "day": "D", "week": "D", "month": "M"}
_THURSDAY = 3  # 1970 began on one


@dataclass(frozen=True)
class Selection:
    question: Question = field(default_factory=Question)
    labels: Labels | None = None
    per: str | None = None
    since: int | None = None
    until: int | None = None
    """Unix seconds."""
    zone: tzinfo = UTC

    @cached_property
    def terms(self) -> list[Terms]:
        """Several are measured apart."""
        terms = [Terms(self.question.terms)] if self.question.terms else []
        return [Terms([term]) for term in terms[0].terms] if self.question.each_term else terms

    @property
    def names(self) -> tuple[str, ...]:
        """Of the groups or terms that have rows of their own."""
        if self.question.each_term:
            return tuple(terms.terms[0] for terms in self.terms)
        return self.labels.groups if self.labels else ()

    @property
    def columns(self) -> int:
        return max(len(self.terms), self.labels.values.shape[1] if self.labels else 0)

    @property
    def needs_times(self) -> bool:
        return bool(self.per) or self.since is not None or self.until is not None

    @property
    def needs_posts(self) -> bool:
        """Whether only users with a selected post count."""
        return self.needs_times or bool(self.terms) or bool(self.labels and self.labels.of_posts)

    def values_of(self, posts: PostChunk) -> Floats:
        """Posts × `columns`. A post with NaN is left out."""
        question, values = self.question, np.ones((len(posts.user), self.columns))
        if self.labels:
            keys = posts.post if self.labels.of_posts and posts.post is not None else posts.user
            values *= self.labels.of(keys, 0 if question.only_matches else np.nan)
        if posts.has_terms is not None:
            values *= np.where(posts.has_terms, 1, np.nan if question.mean or question.group else 0)
        return values

    def periods_of(self, times: Ints) -> Ints:
        """The local hours, days or months since 1970. A week is known by its Monday."""
        if not self.per:
            return np.zeros(len(times), np.int64)
        moments = times.astype("datetime64[s]")
        if self.zone is not UTC:
            moments = pd.DatetimeIndex(moments, tz=UTC).tz_convert(self.zone).tz_localize(None).to_numpy()
        periods = moments.astype(f"datetime64[{_UNITS[self.per]}]").astype(np.int64)
        return np.asarray(np.maximum(periods - (self.per == "week") * ((periods + _THURSDAY) % 7), 0))

    def period_name(self, period: int) -> str:
        if not self.per or period == THIN_PERIODS:
            return OTHER
        return str(np.datetime64(period, _UNITS[self.per])) + ":00" * (self.per == "hour")  # type: ignore[call-overload]
