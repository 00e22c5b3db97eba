"""What a deployment's tables were made with. It names the generation of keys and internal topics in use."""

import secrets

import msgspec

from herdless.errors import HerdlessError, InputError
from herdless.settings.scale import Scale
from herdless.tables.connection import Client
from herdless.tables.shard import Shard

FORMAT = 2
DEFAULT_SHARDS = 8
SHARING_WORKERS = 3
RESTORED = "restored"
"""An empty internal topic of this name says what `Deployment.restored` does, and outlives Redis."""

_SWAP = """
local stored = redis.call('GET', KEYS[1])
if (stored and cjson.decode(stored).generation or '') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2])
return 1
"""


class _Format(msgspec.Struct):
    format: int


class Deployment(msgspec.Struct, frozen=True):
    format: int
    prefix: str
    generation: str
    scale: Scale
    shards: int
    rebuilt: bool
    """Whether an earlier generation may have left records on the output topics."""
    restored: bool = False
    """Whether the tables hold events that came from an export, and may be on no input topic."""
    earlier_shards: tuple[int, ...] = ()
    """The counts that rebuilds have changed. Workers may still be started with them."""

    @classmethod
    def new(cls, prefix: str, scale: Scale, shards: int | None, *, rebuilt: bool = False) -> Deployment:
        return cls(FORMAT, prefix, secrets.token_hex(4), scale, shards or DEFAULT_SHARDS, rebuilt)

    def successor(self, scale: Scale, shards: int | None) -> Deployment:
        new = self.new(self.prefix, scale, shards or self.shards, rebuilt=True)
        return msgspec.structs.replace(new, earlier_shards=tuple({*self.earlier_shards, self.shards} - {new.shards}))

    @classmethod
    def load(cls, client: Client, prefix: str) -> Deployment | None:
        stored = client.get(f"{prefix}:deployment")
        if stored is None:
            return None
        if (found := msgspec.json.decode(stored, type=_Format).format) > FORMAT:
            raise HerdlessError(f"the tables have format {found} and this herdless reads {FORMAT}; upgrade herdless")
        if found < FORMAT:
            raise HerdlessError(f"the tables have format {found}; start a worker of this version, which migrates them")
        return msgspec.json.decode(stored, type=cls)

    @classmethod
    def require(cls, client: Client, prefix: str) -> Deployment:
        if deployment := cls.load(client, prefix):
            return deployment
        raise HerdlessError(
            f"Redis has no tables with the prefix {prefix!r}; start `herdless up` or `herdless worker` first, "
            "or run `herdless rebuild` if Redis has lost them"
        )

    def store(self, client: Client, *, replace: bool) -> None:
        client.set(f"{self.prefix}:deployment", msgspec.json.encode(self), nx=not replace)

    def store_instead_of(self, client: Client, generation: str | None) -> bool:
        """Whether that was still the one in use."""
        expected = generation or ""
        return bool(client.eval(_SWAP, 1, f"{self.prefix}:deployment", expected, msgspec.json.encode(self)))

    def check(self, scale: Scale, shards: int | None) -> None:
        """Refuse settings that the tables were not made with."""
        shards = self.shards if shards is None or shards in self.earlier_shards else shards
        for flag, wanted, held in ("--scale", scale, self.scale), ("--shards", shards, self.shards):
            if wanted != held:
                raise InputError(
                    f"the tables were made with {flag} {held}, not {wanted}; start with {flag} {held}, "
                    f"or change them with `herdless rebuild {flag} {wanted}`"
                )

    @property
    def namespace(self) -> str:
        return f"{self.prefix}:{self.generation}"

    def topic(self, side: str) -> str:
        """The internal topic of the `users` or the `items`."""
        return f"{self.prefix}.internal.{self.generation}.{side}"

    def publishers(self, side: str) -> dict[str, set[int]]:
        """The transactional ids under which records are sent, in every generation, with the shards that each is for.

        Beside one for each shard, there is one for each share that Kafka deals to one, two or three workers.
        """
        shares = {
            f"{self.prefix}.{side}-{first}-of-{workers}": set(range(first, self.shards, workers))
            for workers in range(1, SHARING_WORKERS + 1)
            for first in range(workers)
        }
        single = {f"{self.prefix}.{side}-{index}": {index} for index in range(self.shards)}
        return {name: shards for name, shards in shares.items() if len(shards) > 1} | single

    def shard(self, side: str, index: int) -> Shard:
        return Shard(self.namespace, f"{side}-{index}", index)
