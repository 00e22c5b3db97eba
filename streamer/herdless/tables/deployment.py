"""What a deployment's tables were made with. It names the generation of keys and internal topics in use."""

import secrets

import msgspec

from herdless.errors import HerdlessError, InputError
from herdless.settings.scale import Scale
from herdless.tables.connection import Client
from herdless.tables.shard import Shard

FORMAT = 2
DEFAULT_SHARDS = 8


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

    @classmethod
    def new(cls, prefix: str, scale: Scale, shards: int | None, *, rebuilt: bool = False) -> "Deployment":
        return cls(FORMAT, prefix, secrets.token_hex(4), scale, shards or DEFAULT_SHARDS, rebuilt)

    @classmethod
    def load(cls, client: Client, prefix: str) -> "Deployment | None":
        stored = client.get(f"{prefix}:deployment")
        if stored is None:
            return None
        if (found := msgspec.json.decode(stored, type=_Format).format) > FORMAT:
            raise HerdlessError(f"the tables have format {found} and this herdless reads {FORMAT}; upgrade herdless")
        return msgspec.json.decode(stored, type=cls)

    @classmethod
    def require(cls, client: Client, prefix: str) -> "Deployment":
        if deployment := cls.load(client, prefix):
            return deployment
        raise HerdlessError(
            f"Redis has no tables with the prefix {prefix!r}; start `herdless up` or `herdless worker` first, "
            "or run `herdless rebuild` if Redis has lost them"
        )

    def store(self, client: Client, *, replace: bool) -> None:
        client.set(f"{self.prefix}:deployment", msgspec.json.encode(self), nx=not replace)

    def check(self, scale: Scale, shards: int | None) -> None:
        """Refuse settings that the tables were not made with."""
        for flag, wanted, held in ("--scale", scale, self.scale), ("--shards", shards or self.shards, self.shards):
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

    def shard(self, side: str, index: int) -> Shard:
        return Shard(self.namespace, f"{side}-{index}", index)
