"""Waiting for the workers to consume, refit and publish."""

import time
from collections.abc import Callable

from herdless.admin.progress import Progress
from herdless.errors import HerdlessError
from herdless.kafka.topics import Topics
from herdless.tables.control import HURRY, REBUILDING, REFIT_COMING
from herdless.tables.fits import Fit
from herdless.tables.reader import TableReader

POLL_INTERVAL = 0.1
FLAG_SECONDS = 2.0
PATIENCE = 60.0
"""Seconds without any worker, after which waiting is given up."""


class Waiter:
    """Waits for the workers, saying what for."""

    def __init__(self, tables: TableReader, say: Callable[[str], None]) -> None:
        self.tables, self._say = tables, say

    def until_settled(self, topics: Topics) -> None:
        """Until all that Kafka holds now has been consumed, refitted and published."""
        tables, progress = self.tables, Progress(self.tables, topics)
        self.until_readable(topics, topics.inputs)
        self.until(progress.unread)
        self.until(lambda: "the rebuild" if REBUILDING in tables.control.flags() else None)
        self.until(lambda: "scores to publish" if progress.unpublished("items") else None, REFIT_COMING)
        fit = tables.fits.latest()
        if fit.changes != tables.states().changes:
            fit = self.for_refit(force=False)
        self.until(lambda: self._unswept("items", fit), REFIT_COMING)
        self.until(lambda: self._lists(progress) or self._unswept("users", fit), HURRY)
        self.for_models(fit)
        self.until_readable(topics, topics.outputs)

    def until_readable(self, topics: Topics, names: list[str]) -> None:
        """Kafka acknowledges a transaction before readers see its records, or anybody's records behind them."""
        written = topics.written(names)

        def held_back() -> str | None:
            late = sorted({place[0] for place, end in topics.ends(names).items() if end < written.get(place, 0)})
            return f"unfinished transactions on {', '.join(late)}" if late else None

        self.until(held_back)

    def for_refit(self, *, force: bool) -> Fit:
        """Unless forced, a refit under way will do if it turns out to have seen everything."""
        fits, changes = self.tables.fits, self.tables.states().changes
        if not force:
            self.until(lambda: "a refit" if self.tables.control.refitting() else None, REFIT_COMING)
        if force or fits.latest().changes < changes:
            request = fits.request()
            self.until(lambda: "a refit" if fits.latest().request < request else None, REFIT_COMING)
        if failure := fits.latest().failure:
            raise HerdlessError(f"the refit failed, so the old models stay: {failure}. The worker's log has more.")
        return fits.latest()

    def for_models(self, fit: Fit) -> None:
        self.until(lambda: "models to publish" if self.tables.fits.latest().published < fit.version else None)

    def until(self, pending: Callable[[], str | None], flag: str | None = None) -> None:
        control, seen_at = self.tables.control, time.monotonic()
        while what := pending():
            self._say(f"Waiting for {what}")
            if flag:
                control.raise_flag(flag, FLAG_SECONDS)
            if flag == HURRY:
                control.lower_flag(REFIT_COMING)
            if control.heartbeats():
                seen_at = time.monotonic()
            elif self.tables.replaced():
                raise HerdlessError("the tables were rebuilt or lost during the wait; run the command again")
            elif time.monotonic() - seen_at > PATIENCE:
                raise HerdlessError(f"no worker is running, with {what} left; start `herdless worker`")
            time.sleep(POLL_INTERVAL)

    def _lists(self, progress: Progress) -> str | None:
        return f"{self.tables.unpublished('users'):,} lists to publish" if progress.unpublished("users") else None

    def _unswept(self, side: str, fit: Fit) -> str | None:
        behind = any(state.swept < fit.version for state in getattr(self.tables.states(), side))
        return f"the {side} to be brought up to the new models" if behind else None
