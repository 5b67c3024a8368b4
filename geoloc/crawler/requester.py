"""Many requests to one server: side by side, within its limits, with retries, and stopping in good order."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from threading import Event
from typing import Any, NoReturn, TypeVar

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    stop_after_attempt,
    wait_random_exponential,
)
from yarl import URL

from geoloc.crawler.http.limits import Bucket
from geoloc.crawler.http.transport import Request, Transport, UnansweredError
from geoloc.crawler.reply import Reply
from geoloc.errors import GeolocError, TransientError
from geoloc.progress import progress

log = logging.getLogger(__name__)

ATTEMPTS = 9
FAILURES_BEFORE_ANY_ANSWER = 6
_OUTAGE_JOBS = 10
_INTERRUPT_GRACE_SECONDS = 1.5
_POLL_SECONDS = 0.1

Job = Callable[[], Awaitable[None]]
Result = TypeVar("Result")


class Requester:
    """`polite_seconds` names the server's rate limits, each with the pause to keep while it states none."""

    def __init__(
        self, base: URL, transport: Transport, polite_seconds: Mapping[str, float], wait_scale: float
    ) -> None:
        self._base, self.transport, self.wait_scale = base, transport, wait_scale
        self._buckets = {name: Bucket(seconds * wait_scale) for name, seconds in polite_seconds.items()}
        self._in_flight = self._failed_in_a_row = 0
        self._landed = asyncio.Event()
        self.halted: str | GeolocError | None = None
        """Why the work is to stop."""
        self.answered = False
        self.retries: Counter[str] = Counter()
        """By reason."""
        self.postponed = 0
        """Jobs that could not be done in this run."""
        self._failure: str | None = None

    async def supervise(self, steps: Coroutine[Any, Any, str], interrupted: Event) -> str:
        """Run the steps until they end or are halted, let requests in flight land, and say why it ended."""
        work = asyncio.create_task(steps)
        try:
            while not (work.done() or self.halted):
                await asyncio.wait([work], timeout=_POLL_SECONDS)
                if interrupted.is_set():
                    self.halt("interrupted")
            if work.done():
                return work.result()
            landing = asyncio.create_task(self._drained())
            while not (landing.done() or interrupted.is_set()):
                await asyncio.wait([landing], timeout=_POLL_SECONDS)
            await asyncio.wait([landing], timeout=_INTERRUPT_GRACE_SECONDS)
        finally:
            if work.cancel():
                with suppress(asyncio.CancelledError):
                    await work
        if isinstance(self.halted, GeolocError):
            raise self.halted
        return str(self.halted)

    def halt(self, reason: str | GeolocError) -> None:
        self.halted = self.halted or reason

    async def stop(self, reason: str | GeolocError) -> NoReturn:
        """Halt, and wait to be cancelled: raising would cancel requests in flight, which are paid for."""
        self.halt(reason)
        while True:
            await asyncio.Event().wait()

    async def _drained(self) -> None:
        """Return once nothing is in flight, and what landed has been stored."""
        while self._in_flight:
            self._landed.clear()
            await self._landed.wait()

    async def work(self, step: str, queues: Sequence[Sequence[Job]], workers: int) -> None:
        """Each queue has workers of its own, so that one spent allowance holds up no other."""

        async def worker(jobs: Iterator[Job]) -> None:
            for job in jobs:
                await self._try(job)
                advance(1)

        with progress(step, sum(map(len, queues))) as advance:
            try:
                async with asyncio.TaskGroup() as group:
                    for jobs in map(iter, queues):
                        for _ in range(workers):
                            group.create_task(worker(jobs))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None

    async def _try(self, job: Job) -> None:
        """One request that always fails must not block the rest, but ten in a row are an outage."""
        try:
            await job()
        except UnansweredError:
            self.postponed += 1
        except TransientError as error:
            self.postponed += 1
            self._failure = str(error)
            self._failed_in_a_row += 1
            if self._failed_in_a_row >= _OUTAGE_JOBS:
                outage = f"{self._base.host} keeps failing ({error}): run this again to resume."
                await self.stop(TransientError(outage))

    def raise_failures(self) -> None:
        if self._failure:
            raise TransientError(
                f"{self.postponed:,} request(s) kept failing ({self._failure}); "
                "the rest is saved, and running this again retries them."
            )

    async def retried(self, attempt: Callable[..., Awaitable[Result]], *arguments: Any) -> Result:
        """Raises TransientError if every attempt fails. Any other failure stops the work."""
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(TransientError),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_random_exponential(0.5 * self.wait_scale, max=60 * self.wait_scale),
            before_sleep=self._count_retry,
            reraise=True,
        )
        try:
            result: Result = await retrying(attempt, *arguments)
        except TransientError:
            raise
        except GeolocError as error:
            await self.stop(error)
        self._failed_in_a_row = 0
        return result

    def _count_retry(self, state: RetryCallState) -> None:
        reason = str(state.outcome and state.outcome.exception())
        self.retries[reason] += 1
        if not self.answered and self.retries.total() >= FAILURES_BEFORE_ANY_ANSWER:
            self.halt(TransientError(f"{self._base} does not answer ({reason})."))

    async def admit(self, request: Request) -> None:
        """Wait until the rate limits allow the request."""
        for name in request.buckets:
            await self._buckets[name].acquire()

    @contextmanager
    def in_flight(self) -> Iterator[None]:
        """Work that halts waits for this block."""
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._landed.set()

    async def send(self, request: Request) -> Reply:
        """A request that was admitted."""
        reply = None
        try:
            reply = await self.transport.send(request)
            self.answered = True
            return reply
        finally:
            refused = reply is not None and reply.status == 429
            self._buckets[request.bucket].release(reply.headers if reply else None, refused)
            if request.other_bucket:
                self._buckets[request.other_bucket].release()


def run_interruptibly(main: Callable[[Event], Coroutine[Any, Any, Result]]) -> Result:
    """Run `main` with an event that Ctrl-C sets.

    The event loop has a thread of its own: a notebook's thread already runs one, and Ctrl-C then lands
    here rather than between two writes that belong together.
    """
    interrupted = Event()
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(lambda: asyncio.run(main(interrupted)))
        try:
            # On Windows, Ctrl-C cannot end a wait that has no timeout.
            while not outcome.done():
                wait([outcome], timeout=_POLL_SECONDS)
            return outcome.result()
        except KeyboardInterrupt:
            log.info("Stopping. The same command resumes.")
            raise
        finally:
            interrupted.set()
