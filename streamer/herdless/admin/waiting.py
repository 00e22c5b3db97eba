"""Waiting for the workers to consume, refit and publish."""

import time
from collections.abc import Callable

from herdless.admin.pinning import pins_end
from herdless.admin.progress import Progress
from herdless.errors import HerdlessError
from herdless.kafka.topics import Topics
from herdless.tables.control import HURRY, REBUILDING, REFIT_COMING
from herdless.tables.deployment import Deployment
from herdless.tables.fits import Fit
from herdless.tables.generations import Generations
from herdless.tables.in_force import InForce
from herdless.tables.placement import KEYED, Phase, Placement
from herdless.tables.reader import TableReader

POLL_INTERVAL = 0.1
FLAG_SECONDS = 2.0
PATIENCE = 60.0
"""Seconds without any worker, after which waiting is given up."""


class _ReplacedError(HerdlessError):
    pass


class Waiter:
    """Waits for the workers, saying what for."""

    def __init__(self, tables: TableReader, say: Callable[[str], None]) -> None:
        self.tables, self._say, self._prefix = tables, say, tables.deployment.prefix

    def until_settled(self, topics: Topics) -> None:
        """Until all that Kafka holds now has been consumed, refitted and published, by whichever tables are in use."""
        while True:
            try:
                return self._settle(topics)
            except _ReplacedError:
                self.tables = TableReader(client := self.tables.client, Deployment.require(client, self._prefix))

    def _settle(self, topics: Topics) -> None:
        tables, progress = self.tables, Progress(self.tables, topics)
        while doing := Generations(tables.client, self._prefix).progress():
            self._say(f"Waiting for a rebuild: {doing}")
            time.sleep(POLL_INTERVAL)
        self._check_tables()
        self.until(self._settings)
        self.until_readable(topics, topics.inputs)
        self.until(progress.unread)
        self.until(lambda: "the rebuild" if REBUILDING in tables.control.flags() else None)
        self.until(lambda: "the pins" if tables.fits.latest().pins != pins_end(topics) else None)
        self.until(lambda: "scores to publish" if progress.unpublished("items") else None, REFIT_COMING)
        fit = tables.fits.latest()
        if fit.changes != tables.states().changes:
            fit = self.for_refit(force=False)
        if (in_force := InForce.load(tables.client, self._prefix)) and fit.settings not in ("", in_force.digest):
            fit = self.for_refit(force=True)
        self.until(lambda: self._unswept("items", fit), REFIT_COMING)
        self.until(lambda: self._lists(progress) or self._unswept("users", fit), HURRY)
        self.for_models(fit)
        self.until(lambda: self._misplaced(topics), HURRY)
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
            self._check_tables()
            if control.heartbeats():
                seen_at = time.monotonic()
            elif time.monotonic() - seen_at > PATIENCE:
                raise HerdlessError(f"no worker is running, with {what} left; start `herdless worker`")
            time.sleep(POLL_INTERVAL)

    def _check_tables(self) -> None:
        if self.tables.replaced():
            raise _ReplacedError("the tables were rebuilt or lost during the wait; run the command again")

    def _settings(self) -> str | None:
        in_force, workers = InForce.load(self.tables.client, self._prefix), self.tables.control.heartbeats()
        vacant = in_force and workers and all(worker.settings != in_force.digest for worker in workers)
        return "the workers' new settings to take over" if vacant else None

    def _misplaced(self, topics: Topics) -> str | None:
        placement = Placement.load(self.tables.control)
        settled = placement.phase is Phase.SETTLED and placement.layout == topics.layout(KEYED)
        return None if settled else "the outputs' records to be checked, and moved to their partitions"

    def _lists(self, progress: Progress) -> str | None:
        return f"{self.tables.unpublished('users'):,} lists to publish" if progress.unpublished("users") else None

    def _unswept(self, side: str, fit: Fit) -> str | None:
        behind = any(state.swept < fit.version for state in getattr(self.tables.states(), side))
        return f"the {side} to be brought up to the new models" if behind else None
