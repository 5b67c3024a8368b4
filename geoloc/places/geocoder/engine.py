"""The geocoder: the user's overrides, then coordinates, then names, then the user's server."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from geoloc.arrays import Bools, Floats
from geoloc.errors import InputError, UsageError
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geocoder.batches import map_batches
from geoloc.places.geocoder.choice import Answers, choose
from geoloc.places.geocoder.cleaning import HOLDS_LINK, Joined
from geoloc.places.geocoder.context import Mentions
from geoloc.places.geocoder.describing import PLACE_FIELDS, Results, find_code, find_geonames_id
from geoloc.places.geocoder.kinds import Level
from geoloc.places.geocoder.mentions import find_spans, tokenise
from geoloc.places.geocoder.names import names
from geoloc.places.geocoder.points import is_doubtful, read_point
from geoloc.places.geocoder.readings import score_readings
from geoloc.places.geocoder.spelling import MAX_CHARACTERS, fold
from geoloc.places.geometry import LOCAL_MILES, is_place, miles_between
from geoloc.progress import progress

if TYPE_CHECKING:
    import pandas as pd

    from geoloc.places.geocoder.server import Server

# log10 of how much likelier a namesake is for lying in the study area. A smaller area says more.
_FAVOUR = {Level.TOWN: 3.5, Level.REGION: 3.5, Level.COUNTRY: 2.0}
_STUDY_AREA_MILES = 100
# Further than this from any town, a point is at sea or made up.
_MAX_POINT_MILES = 100
# Two numbers seldom fall in a town of this size by chance.
_DOUBTFUL_POINT_PEOPLE = 100_000
_POINT_CONFIDENCE = 0.99
_REMOTE_POINT_CONFIDENCE = 0.5
_SERVER_CONFIDENCE = 0.5
_MAX_ID_DIGITS = 11
_MAY_HOLD_POINT = re.compile(r"[0-9](?:[.,]\d|\s?[°º˚])")


class Geocoder:
    """Turns profile strings into places.

    `prefer` names the study area. `overrides` pairs a string with a place, as a GeoNames id or in
    words, or with "" for no place. `server` is asked about the strings that are left over.
    """

    def __init__(
        self,
        prefer: Sequence[str] = (),
        overrides: Sequence[tuple[str, str]] = (),
        server: "Server | None" = None,
    ) -> None:
        self._names = names()
        self._server = server
        # The study area is itself read as a name, with nothing favoured yet.
        self.favour: Floats | None = None
        self.favour = self._study_area(prefer) if prefer else None
        self._overrides = self._resolve(overrides)

    def locate(self, texts: Sequence[str], advance: Callable[[int], None] | None = None) -> Results:
        """The result for each text. `advance` is told how many more have been read."""
        answers = self._read_names(texts, advance)
        is_point = self._read_points(texts, answers)
        is_answered = is_point.copy()
        if self._overrides:
            for at, text in enumerate(texts):
                if (place := self.override(text)) is not None:
                    answers.set(at, place, 1.0)
                    is_answered[at] = True
        if self._server:
            left_over = np.flatnonzero((answers.place < 0) & ~is_answered).tolist()
            self._ask(self._server, texts, left_over, answers)
        return Results(answers, is_point)

    def table(self, texts: Sequence[str]) -> "pd.DataFrame":
        """A row for each text. Each distinct text is read once."""
        import pandas as pd

        numbers: dict[str, int] = {}
        codes = np.fromiter((numbers.setdefault(text, len(numbers)) for text in texts), np.intp, len(texts))
        distinct = list(numbers)
        with progress("Geocoding", len(distinct), "strings") as advance:
            columns = self.locate(distinct, advance).columns()
        table = pd.DataFrame(columns, dtype=object).astype(PLACE_FIELDS)
        table.insert(0, "text", pd.Series(storable(distinct), dtype="str"))
        return table.take(codes).reset_index(drop=True)

    def override(self, text: str) -> int | None:
        """The place that the user gives for a string, -1 if they say that it is none, or else None."""
        return self._overrides.get(_override_key(text)) if self._overrides else None

    def _read_names(self, texts: Sequence[str], advance: Callable[[int], None] | None = None) -> Answers:
        answers = Answers.empty(len(texts))

        def answer(part: slice, mentions: Mentions) -> int:
            choose(answers[part], mentions, score_readings(mentions, self._names), self.favour, self._names)
            return len(texts[part])

        for count in map_batches(answer, texts, self._names):
            if advance:
                advance(count)
        return answers

    def _read_points(self, texts: Sequence[str], answers: Answers) -> Bools:
        """Answer each pair of coordinates with its town, and say which texts held one."""
        is_point = np.zeros(len(texts), bool)
        points = {at: p for at in Joined(texts).rows_with(_MAY_HOLD_POINT) if (p := read_point(texts[at]))}
        if points:
            rows, (lat, lon) = np.array(list(points)), np.array(list(points.values())).T
            on_globe = is_place(lat, lon)
            rows, lat, lon = rows[on_globe], lat[on_globe], lon[on_globe]
            towns = gazetteer().town_at(lat, lon)
            miles = miles_between(lat, lon, self._names.lat[towns], self._names.lon[towns])
            confidence = np.where(miles <= LOCAL_MILES, _POINT_CONFIDENCE, _REMOTE_POINT_CONFIDENCE)
            in_large_town = (miles <= LOCAL_MILES) & (gazetteer().population[towns] >= _DOUBTFUL_POINT_PEOPLE)
            near = miles <= _MAX_POINT_MILES
            near[~in_large_town] &= np.array(
                [not is_doubtful(texts[at]) for at in rows[~in_large_town].tolist()], bool
            )
            answers.set(rows[near], towns[near], confidence[near])
            is_point[rows[near]] = True
        return is_point

    def _ask(self, server: "Server", texts: Sequence[str], rows: list[int], answers: Answers) -> None:
        tokens = tokenise([texts[at] for at in rows], self._names)
        spans = find_spans(tokens, self._names)
        is_open = ~tokens.is_number
        is_open[spans[self._names.roles(spans.phrase) > 0].words()[1]] = False
        # Known jokes stay here, since some hamlet is called "Heaven". So do coordinates and addresses.
        rows = [rows[at] for at in np.unique(tokens.text[is_open]).tolist()]
        rows = [at for at in rows if not (read_point(texts[at]) or HOLDS_LINK.search(texts[at]))]
        for at, match in zip(rows, server.search([texts[at][:MAX_CHARACTERS] for at in rows]), strict=True):
            if match:
                town = int(gazetteer().town_at(match.lat, match.lon))
                miles = miles_between(match.lat, match.lon, self._names.lat[town], self._names.lon[town])
                if miles <= _MAX_POINT_MILES:
                    answers.set(at, self._names.within[town, match.level], _SERVER_CONFIDENCE)

    def _find(self, labels: Sequence[str], what: str, error: type[Exception]) -> list[int]:
        """The place that each label means: a GeoNames id, a code such as "US" or "US.TX", or a name."""
        places = []
        for label, named in zip(labels, self._read_names(labels).place.tolist(), strict=True):
            is_id = label.isdecimal() and len(label) <= _MAX_ID_DIGITS
            place = find_geonames_id(int(label)) if is_id else find_code(label)
            if place < 0 and (named < 0 or label.isdecimal()):
                raise error(f"The {what} {label!r} is no known place.")
            places.append(place if place >= 0 else named)
        return places

    def _study_area(self, labels: Sequence[str]) -> Floats:
        index = self._names
        favour = np.zeros(len(index.level))
        for area in self._find(labels, "study area", UsageError):
            level = Level(index.level[area])
            if level == Level.TOWN:
                miles = miles_between(index.lat, index.lon, index.lat[area], index.lon[area])
                inside = miles <= _STUDY_AREA_MILES
            else:
                inside = index.within[:, level] == area
            inside[area] = True
            favour = np.maximum(favour, _FAVOUR[level] * inside)
        return favour

    def _resolve(self, overrides: Sequence[tuple[str, str]]) -> dict[str, int]:
        labels = list({label.strip() for _, label in overrides if label.strip().lower() not in ("", "none")})
        places = dict(zip(labels, self._find(labels, "override", InputError), strict=True)) if labels else {}
        resolved: dict[str, int] = {}
        for text, label in overrides:
            place = places.get(label.strip(), -1)
            if resolved.setdefault(_override_key(text), place) != place:
                raise InputError(f"The overrides give {text!r} two different places.")
        return resolved


def storable(texts: Iterable[str]) -> list[str]:
    """Arrow cannot hold half of a surrogate pair, which JSON can."""
    return [text.encode(errors="replace").decode() for text in texts]


def _override_key(text: str) -> str:
    return " ".join(fold(text).split())
