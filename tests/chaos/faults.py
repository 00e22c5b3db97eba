"""The faults. Each returns once it is over, which may be before the workers have got over it."""

import signal
import time
from contextlib import contextmanager

from redis import Redis

from herdless.tables.connection import RECONNECT_SECONDS, TIMEOUT
from herdless.tables.generations import Generations
from tests.chaos.rig import frozen
from tests.chaos.traps import OPENING_STEPS
from tests.support.redis_nodes import EAGER, command, follow, promote
from tests.support.servers import running_redis

REDIS_OPTIONS = EAGER | {"appendonly": "no", "rdbcompression": "no", "enable-debug-command": "local"}
"""With snapshots alone, a Redis that is killed comes back as it was at the last SAVE."""
WRITES = {
    "offsets": (b"HSET", b":inputs"),
    "users": (b"MULTI", b"{users-", b"}:facts"),
    "items": (b"MULTI", b"{items-", b"}:log", b"}:dirty"),
    "scores": (b"MULTI", b"{items-", b"}:directory"),
}
"""How the proxy knows each kind of write."""


class Faults:
    def __init__(self, rig, brokers, redis, proxy, load, rng):
        self.rig, self.brokers, self.redis, self.proxy, self.load, self.rng = rig, brokers, redis, proxy, load, rng
        self.recoveries = []
        """Seconds from each SIGKILL until the events sent by then were stored and their scores published."""

    def kill(self, step):
        victim = self._spring(step, "kill")
        began = time.monotonic()
        self.rig.workers.remove(victim)
        victim.wait(60)
        assert victim.status == -signal.SIGKILL
        self.rig.add_worker()
        self._catch_up_with_news()
        self.recoveries.append(time.monotonic() - began)

    def freeze(self, step):
        """The worker wakes after others have taken over its shards and published newer records."""
        with self._frozen_worker(step):
            self._catch_up_with_news()

    def freeze_and_roll_back(self, step):
        """The snapshot holds the frozen worker's tokens, so Redis alone no longer keeps it out."""
        with self._frozen_worker(step):
            self._command("SAVE")
            self._catch_up_with_news()
            self._command("DEBUG", "RELOAD", "NOSAVE")

    def exception(self, step):
        self._spring(step, "raise")

    def join(self):
        self.rig.add_worker()
        self.rig.wait_until_ready()

    def leave(self):
        self.rig.wait_until_ready()
        self.rig.remove(self.rng.choice(self.rig.workers))

    def restart_broker(self, how):
        broker = self._some_broker()
        getattr(broker, how)()
        broker.start()

    def freeze_broker(self):
        """Until the workers have caught up without it, if there are others."""
        with frozen(self._some_broker().pid):
            if len(self.brokers) > 1:
                self._catch_up_with_news()
            else:
                time.sleep(TIMEOUT + 2)

    def freeze_redis(self):
        """For longer than a worker waits for Redis, so that a write which it has given up on runs after all."""
        with frozen(self.redis.pid):
            time.sleep(TIMEOUT + 2)

    def fail_over_redis(self, how):
        """A replica takes over the name. The old primary is `demoted`, has `crashed`, or goes on `unaware`.

        In the last two cases the replica lacks the latest writes.
        """
        old = self.redis
        new = self.rig.enter_context(running_redis(old.folder.with_name(f"redis-after-{old.port}"), REDIS_OPTIONS))
        follow(new, old)
        promote(new)
        if how == "crashed":
            self._catch_up_with_news()
            old.kill()
        self.redis = new
        self.proxy.lead_to(new.port)
        if how == "demoted":
            follow(old, new)
        elif how == "unaware":
            time.sleep(RECONNECT_SECONDS)
        self.rig.reader.client.connection_pool.disconnect()
        self._catch_up_with_news()
        old.kill()

    def rebuild(self, shards=None):
        """One that an earlier fault cuts short says so, and is run again."""
        for _ in range(3):
            if self._outcome(self.rig.start_rebuild(shards)):
                return self._wait_for_new_tables()
        raise AssertionError("three rebuilds in a row were cut short")

    def break_rebuild(self, how):
        """It is `killed`, meets a `failover`, or is `undone` by a Redis that goes back to before its switch."""
        if how == "undone":
            self._command("SAVE")
            self.rebuild()
            self._command("DEBUG", "RELOAD", "NOSAVE")
            return self._wait_for_new_tables()
        generations = Generations(self.rig.reader.client, self.rig.connection.prefix)
        generations.note_progress("")
        rebuild = self.rig.start_rebuild()
        self.rig.wait_for(lambda: generations.progress() or rebuild.status is not None, "the rebuild to begin")
        time.sleep(5 * self.rng.random())
        if how == "killed":
            rebuild.kill()
        else:
            self.fail_over_redis("crashed")
            self._outcome(rebuild)
        self._wait_for_new_tables()

    def restart_redis(self):
        with Redis.from_url(self.redis.url, retry=None) as client:
            client.shutdown(save=True)
        self.redis.stop()
        self.redis.start()

    def fill_redis(self):
        self._command("CONFIG", "SET", "maxmemory", 1)
        refused = self._refusals()
        self.rig.wait_for(lambda: self._refusals() >= refused + 10, "Redis to refuse writes")
        self._command("CONFIG", "SET", "maxmemory", 0)

    def roll_back_redis(self, how):
        """By a `crash`, or `silently`, as after a failover behind a proxy: no connection breaks."""
        self._command("SAVE")
        self._catch_up_with_news()
        if how == "crash":
            self.redis.kill()
            self.redis.start()
        else:
            self._command("DEBUG", "RELOAD", "NOSAVE")

    def drop_reply(self, write):
        self.rig.wait_for(self.proxy.drop_reply(*WRITES[write]), f"a write of {write}")

    def break_refit(self, action, tries=3):
        """A refit that fails keeps the old models and says so. After one whose process dies, another is made."""
        self.rig.catch_up()
        fits, trap = self.rig.reader.fits, self.rig.arm("refit", action)
        request = self.rig.wait_for(fits.request, "Redis")
        self.rig.wait_for(trap.victim, "a refit to begin")
        before = fits.latest().version
        fit = self.rig.wait_for(lambda: (fit := fits.latest()).request >= request and fit, "the refit to end")
        if action == "kill":
            assert fit.version > before, fit.failure
        elif fit.failure:
            assert fit.version == before
        else:
            # A refit that was already under way may have taken the trap, and ours has then succeeded.
            assert tries > 1, f"a refit that met {action!r} was taken for a good one"
            self.break_refit(action, tries - 1)

    def _spring(self, step, action):
        trap = self.rig.arm(step, action)
        if step not in OPENING_STEPS:
            return self.rig.victim_of(trap)
        # An error makes a worker open its shards again, unless one is doing so already.
        error = self.rig.arm("items before commit", "raise")
        victim = self.rig.victim_of(trap)
        error.disarm()
        return victim

    @contextmanager
    def _frozen_worker(self, step):
        assert len(self.rig.workers) > 1
        self.rig.wait_until_ready()
        victim = self._spring(step, "freeze")
        yield
        victim.signal(signal.SIGCONT)

    def _some_broker(self):
        """Only once the others could do without it."""
        self.brokers.restore()
        return self.rng.choice(self.brokers)

    def _outcome(self, rebuild):
        """Whether it switched. It may give up, but never for finding that events are missing."""
        rebuild.wait(900)
        output = rebuild.log.read_text()
        assert rebuild.status in (0, 1) and "Traceback" not in output, f"status {rebuild.status}:\n{output}"
        return rebuild.status == 0

    def _wait_for_new_tables(self):
        self._catch_up_with_news()
        self.rig.wait_until_ready()

    def _catch_up_with_news(self):
        # Long enough for every shard to have been sent something.
        time.sleep(0.5)
        self.load.wait_for_acknowledgements()
        self.rig.catch_up()

    def _refusals(self):
        return self._command("INFO", "errorstats").get("errorstat_OOM", {"count": 0})["count"]

    def _command(self, *words):
        return command(self.redis, *words)
