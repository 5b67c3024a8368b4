"""Recognising each record's format, and accounting for each line."""

import io
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import DecodeError, Raw, Struct, ValidationError

from geoloc.errors import Refusal
from geoloc.etl.batch import Batch
from geoloc.etl.formats import FORMATS, respellings
from geoloc.etl.formats.base import (
    EMPTY_RESPONSE,
    ERROR_BODY,
    FOLLOW_LISTS,
    Aside,
    Format,
    Origin,
    has_any,
    seconds,
)
from geoloc.etl.formats.companions import with_companion
from geoloc.etl.formats.x_requests import with_request
from geoloc.files.json_text import TOO_LONG, values
from geoloc.records.decoding import decode_items, decode_keys, decode_valid
from geoloc.schemas.envelope import ENVELOPE_VERSION, Envelope
from geoloc.study.ledger import Tally

MAX_BARREN_LINES = 100_000
"""So many lines in a row without a record end an input."""
_BARREN = f"has {MAX_BARREN_LINES:,} lines in a row without a record, so no more of it was read"

_LATEST_TIME = 1 << 40
_FAULTS = (ValueError, DecodeError, RecursionError)
_IS_ARRAY = re.compile(rb"\s*\[")
_STARTS_SOUNDLY = re.compile(rb'[\s\[]*\{\s*("|$)')
_IS_ENCODED_TWICE = re.compile(rb'\s*"[\[{]')
_IS_ENVELOPE = re.compile(rb'\{"geoloc":%d,' % ENVELOPE_VERSION)
_is_error = has_any("errors", "error", "detail", "title")
_decode_envelope = msgspec.json.Decoder(Envelope).decode


class Exchange(Struct):
    """A recorded request and its response."""

    request: str
    status: int
    body: Raw
    headers: dict[str, Any] = {}


class LineReader:
    """Reads one block into a batch. `tally` is its account."""

    def __init__(self, batch: Batch, companion: bytes | None = None) -> None:
        """`companion` is the content of the file that `companion_of` names for this one."""
        self._batch, self._companion, self.tally = batch, companion, Tally()
        self._likely: Format | None = None
        self._in_crawl = False
        self._bad_records: list[tuple[str, bytes]] = []

    def read(self, data: bytes, is_document: bool) -> None:
        tally, bad_records, last_record = self.tally, self._bad_records, 0
        data, origin = with_companion(data, self._companion) if self._companion else (data, Origin())
        for number, line in enumerate([data] if is_document else io.BytesIO(data), 1):
            try:
                aside = self._record(line, origin)
            except _FAULTS as fault:
                if number - last_record > MAX_BARREN_LINES:
                    raise Refusal(_BARREN) from None
                bad_records.clear()
                try:
                    aside = self._mended(line, fault, origin)
                except _FAULTS as final:
                    bad_records.clear()
                    self._pass_over(number, line, final)
                    continue
            last_record = number
            if aside is None:
                tally.loaded += 1
                tally.usable += 1
            else:
                tally.notices += 1
                tally.usable += aside.usable
                tally.details[aside.what] += 1
            if bad_records:
                tally.bad_records += len(bad_records)
                for reason, text in bad_records:
                    tally.keep(number, reason, text)
                bad_records.clear()

    def _mended(self, line: bytes, fault: Exception, origin: Origin) -> Aside | None:
        """A second try at a line that is not strictly JSON."""
        if isinstance(fault, ValidationError) or not isinstance(fault, DecodeError) or b"{" not in line:
            raise fault
        if (as_json := respellings.from_python(line)) is not None:
            return self._record(as_json, origin)
        return self._several(values([line.decode()]), origin)

    def _pass_over(self, number: int, line: bytes, fault: Exception) -> None:
        if line.strip():
            self.tally.rejected += 1
            reason = "longer than 64 MB" if line.startswith(TOO_LONG) else _reason(fault, line)
            self.tally.keep(number, reason, line)
        else:
            self.tally.blank += 1

    def _record(self, raw: Any, origin: Origin) -> Aside | None:
        """Records mostly come in runs of one format, and trying that first saves reading each twice."""
        if self._in_crawl and _IS_ENVELOPE.match(raw):
            return self._envelope(raw)
        if likely := self._likely:
            try:
                record = likely.decode(raw)
            except ValidationError:
                pass
            else:
                return likely.read(self._batch, record, origin)
        if _IS_ARRAY.match(raw):
            return self._several(decode_items(raw), origin)
        if _IS_ENCODED_TWICE.match(raw):
            return self._record(msgspec.json.decode(raw, type=str).encode(), origin)
        return self._object(bytes(raw), origin)

    def _object(self, raw: bytes, origin: Origin) -> Aside | None:
        fields = decode_keys(raw)
        if "geoloc" in fields:
            if msgspec.json.decode(fields["geoloc"], type=int) > ENVELOPE_VERSION:
                raise ValueError("an envelope from a newer version of geoloc")
            self._in_crawl = True
            return self._envelope(raw)
        if "request" in fields and "body" in fields:
            return self._exchange(msgspec.json.decode(raw, type=Exchange))
        if (inner := respellings.inner_records(raw, fields)) is not None:
            return self._record(inner[0], origin) if len(inner) == 1 else self._several(inner, origin)
        for format_ in FORMATS:
            if format_.matches(fields):
                if format_.common:
                    self._likely = format_
                faults = len(self._bad_records)
                aside = format_.read(self._batch, self._decode(format_, raw), origin)
                if aside is EMPTY_RESPONSE and len(self._bad_records) > faults:
                    raise ValueError(self._bad_records[faults][0])
                return aside
        if _is_error(fields):
            return ERROR_BODY
        raise ValueError("JSON, but no known kind of post, profile or notice")

    def _several(self, records: Iterable[Any], origin: Origin) -> Aside | None:
        """Records that count as one line, which fails only if they all do."""
        outcomes, first_fault = set(), None
        for count, raw in enumerate(records):
            try:
                outcomes.add(self._record(raw, origin))
            except _FAULTS as fault:
                first_fault = first_fault or fault
                self._bad_records.append((_reason(fault, bytes(raw)), bytes(raw)))
                if count >= MAX_BARREN_LINES and not outcomes:
                    break
        if first_fault and not outcomes:
            raise first_fault
        if None in outcomes:
            return None
        return max(
            filter(None, outcomes), key=lambda aside: (aside.usable, aside.what), default=EMPTY_RESPONSE
        )

    def _decode(self, format_: Format, raw: bytes) -> Any:
        """Without those records of a page that do not fit their type."""

        def note(error: ValidationError, item: Raw) -> None:
            self._bad_records.append((f"a malformed record in a page: {error}", bytes(item)))

        with suppress(ValidationError):
            return format_.decode(raw)
        try:
            return decode_valid(respellings.with_usual_types(raw), format_.shape, note)
        except ValidationError as error:
            raise ValueError(f"a malformed {format_.name}: {error}") from None

    def _envelope(self, raw: Any) -> Aside | None:
        envelope = _decode_envelope(raw)
        time = min(max(envelope.time, 0), _LATEST_TIME)
        follow_list, is_seed = FOLLOW_LISTS.get(envelope.subject), envelope.subject == "seeds"
        origin = Origin(time, envelope.account, follow_list, bool(envelope.complete), is_seed)
        aside = self._record(envelope.body, origin) if envelope.status < 400 else ERROR_BODY
        if origin.owner is not None and origin.follow_list is not None:
            self._batch.follow_list(origin.owner, origin.follow_list, [], bool(origin.complete), time)
        # A crawl expects missing and protected accounts, and a file of nothing else is no mistake.
        return aside and aside._replace(usable=True)

    def _exchange(self, exchange: Exchange) -> Aside | None:
        if exchange.status >= 400:
            return ERROR_BODY
        date = seconds(str(exchange.headers.get("date"))) or 0
        origin = with_request(self._batch, Origin(max(date, 0)), exchange.request)
        return self._record(exchange.body, origin)


def _reason(fault: BaseException, line: bytes) -> str:
    """Without any of the line's own text."""
    if isinstance(fault, RecursionError):
        return "nested too deeply"
    if isinstance(fault, UnicodeError):
        return "not UTF-8"
    if isinstance(fault, ValidationError):
        return f"unexpected JSON: {fault}"
    if isinstance(fault, DecodeError):
        is_open = _STARTS_SOUNDLY.match(line) and sum(map(line.count, b"{[")) > sum(map(line.count, b"}]"))
        return "JSON that is cut off" if is_open else "not JSON, or broken JSON"
    return str(fault)
