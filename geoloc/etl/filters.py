"""Which posts a study keeps."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, tzinfo

from msgspec import Struct

from geoloc.errors import UsageError

_RETIRED_CODES = {"in": "id", "iw": "he", "ji": "yi"}
"""X still spells Indonesian, Hebrew and Yiddish by their old codes."""


class Filters(Struct, frozen=True, omit_defaults=True):
    """A post that does not state its date or language fails a filter on it. Times are Unix seconds."""

    since: int | None = None
    until: int | None = None
    languages: tuple[str, ...] = ()
    geotagged_only: bool = False
    text: bool = True

    @property
    def selective(self) -> bool:
        return self != Filters(text=self.text)

    def keep(self, time: float | None, language: str | None, has_geotag: bool) -> bool:
        return (
            (has_geotag or not self.geotagged_only)
            and (self.since is None or (time is not None and time >= self.since))
            and (self.until is None or (time is not None and time < self.until))
            and (not self.languages or (language is not None and _primary(language) in self.languages))
        )

    def __str__(self) -> str:
        """As options of the command."""
        times = [("--since", self.since), ("--until", self.until)]
        options = [f"{name} {_spell(time)}" for name, time in times if time is not None]
        options += [f"--lang {language}" for language in self.languages]
        options += ["--geotagged-only"] * self.geotagged_only + ["--no-text"] * (not self.text)
        return " ".join(options) or "no filters"


def make_filters(
    since: str | date | None,
    until: str | date | None,
    languages: str | Iterable[str],
    geotagged_only: bool,
    text: bool,
    zone: tzinfo = UTC,
) -> Filters:
    start, stop = _seconds(since, zone), _seconds(until, zone)
    if start is not None and stop is not None and start >= stop:
        raise UsageError(f"No post is both from {since} on and from before {until}.")
    listed = (languages if isinstance(languages, str) else ",".join(languages)).replace(",", " ").split()
    return Filters(start, stop, tuple(sorted(set(map(_primary, listed)))), geotagged_only, text)


def _primary(language: str) -> str:
    code = language.partition("-")[0].lower()
    return _RETIRED_CODES.get(code, code)


def _seconds(moment: str | date | None, zone: tzinfo) -> int | None:
    if moment is None:
        return None
    try:
        time = datetime.fromisoformat(str(moment))
    except ValueError:
        raise UsageError(f"'{moment}' is not a date such as 2020-09-01 or 2020-09-01T12:00Z.") from None
    return int(time.replace(tzinfo=time.tzinfo or zone).timestamp())


def _spell(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S").removesuffix("T00:00:00")
