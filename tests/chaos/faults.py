"""The faults. Each returns once the workers have got over it."""

import signal
import time
from contextlib import contextmanager

from redis import Redis

from herdless.tables.connection import TIMEOUT
from tests.chaos.rig import frozen
from tests.chaos.traps import OPENING_STEPS

REDIS_OPTIONS = {"appendonly": "no", "rdbcompression": "no", "enable-debug-command": "local"}
"""With snapshots alone, a Redis that is killed comes back as it was at the last SAVE."""
WRITES = {
    "offsets": (b"HSET", b":inputs"),
    "users": (b"MULTI", b"{users-", b"}:facts"),
    "items": (b"MULTI", b"{items-", b"}:log", b"}:dirty"),
    "scores": (b"MULTI", b"{items-", b"}:directory"),
}
"""How the proxy knows each kind of write."""


class Faults:
    def __init__(self, rig, kafka, redis, proxy, rng):
        self.rig, self.kafka, self.redis, self.proxy, self.rng = rig, kafka, redis, proxy, rng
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

    def restart_kafka(self, how):
        getattr(self.kafka, how)()
        self.kafka.start()

    def freeze_server(self, name):
        """For longer than a worker waits for Redis, so that a write which it has given up on runs after all."""
        with frozen(getattr(self, name).pid):
            time.sleep(TIMEOUT + 2)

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
        self.rig.wait_for(self.proxy.drop_reply(*WRITES[write]).is_set, f"a write of {write}")

    def break_refit(self, action, tries=3):
        """A refit that fails keeps the old models and says so. After one whose process dies, another is made."""
        fits = self.rig.reader.fits
        trap, request = self.rig.arm("refit", action), fits.request()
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
        if step in OPENING_STEPS:
            self.exception("items before commit")
        return self.rig.victim_of(trap)

    @contextmanager
    def _frozen_worker(self, step):
        assert len(self.rig.workers) > 1
        victim = self._spring(step, "freeze")
        yield
        victim.signal(signal.SIGCONT)

    def _catch_up_with_news(self):
        # Long enough for every shard to have been sent something.
        time.sleep(0.5)
        self.rig.catch_up()

    def _refusals(self):
        return self._command("INFO", "errorstats").get("errorstat_OOM", {"count": 0})["count"]

    def _command(self, *words):
        with Redis.from_url(self.redis.url, socket_timeout=60) as client:
            return client.execute_command(*words)
