"""Work on other cores, for file commands. NumPy and Polars let go of the GIL while they compute."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def mapped[T, R](work: Callable[[T], R], parts: Iterable[T], threads: int, ahead: int = 8) -> Iterator[R]:
    """Like `map`, working at most so many parts `ahead` of the results.

    The caller's thread draws the parts, so that Ctrl-C still ends a wait for a pipe.
    """
    pool = ThreadPoolExecutor(threads)
    waiting: deque[Future[R]] = deque()
    try:
        for part in parts:
            waiting.append(pool.submit(work, part))
            while waiting and (len(waiting) > ahead or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
