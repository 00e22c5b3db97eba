"""Requests of one kind that wait at the same time share one round trip and one computation."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Any

from herdless.http.backend import MOST_WAITING, Backend
from herdless.http.errors import busy
from herdless.http.session import Session

type Job[Q, A] = Callable[[Session, list[Q]], list[A]]
"""Gives an answer to each question. No answer may depend on the other questions."""
Waiting = list[tuple[Any, asyncio.Future[Any]]]

FULL = 64
"""A batch of this many requests waits for no more."""
QUIET_TURNS = 2
"""Turns of the event loop that it takes a request to get from its socket to its handler."""


class Batches:
    """A batch starts as soon as no more requests are on their way in, so none waits for a timer."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._room = backend, MOST_WAITING
        self._open: dict[Hashable, Waiting] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._turn = asyncio.Lock()

    async def ask[Q, A](self, job: Job[Q, A], question: Q, terms: Hashable = None) -> A:
        """Questions share a batch if they have the same `job` and `terms`."""
        if not self._room:
            raise busy("requests waiting")
        if (job, terms) not in self._open:
            self._open[job, terms] = []
            self._tasks.add(task := asyncio.create_task(self._answer(job, terms)))
            task.add_done_callback(self._tasks.discard)
        answer: asyncio.Future[A] = asyncio.get_running_loop().create_future()
        self._open[job, terms].append((question, answer))
        self._room -= 1
        try:
            return await answer
        finally:
            self._room += 1

    async def _answer(self, job: Job[Any, Any], terms: Hashable) -> None:
        async with self._turn:
            waiting, seen = self._open[job, terms], 0
            while seen < (seen := len(waiting)) < FULL:
                for _ in range(QUIET_TURNS):
                    await asyncio.sleep(0)
            # Whoever asks from now on must see what is stored from now on.
            del self._open[job, terms]
            try:
                answers = await self._backend.quick(lambda session: job(session, [asked for asked, _ in waiting]))
                for (_, future), answer in zip(waiting, answers, strict=True):
                    if not future.done():
                        future.set_result(answer)
            except Exception as error:
                for _, future in waiting:
                    if not future.done():
                        future.set_exception(error)
