"""What a route is, and how its parameters are read."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, get_origin, get_type_hints

import msgspec
from msgspec import Meta

from herdless.errors import InputError
from herdless.events.limits import MAX_CATEGORY_LENGTH, MAX_ID_LENGTH
from herdless.http.backend import Backend, Lane
from herdless.http.batches import Batches
from herdless.http.scans import Scans

Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
Name = Annotated[str, Meta(min_length=1, max_length=MAX_CATEGORY_LENGTH)]
PathId = Annotated[Id, Meta(description="Percent-encoded. For `.` and `..`, put `-` here and add `?id=`.")]
MOST_IDS = 1000
Ids = Annotated[list[Id], Meta(max_length=MOST_IDS)]


class Query(msgspec.Struct, frozen=True):
    pass


class OneQuery(Query, frozen=True):
    id: PathId


class Sources:
    """What routes answer from."""

    def __init__(self, backend: Backend) -> None:
        self.backend, self.batches, self.scans = backend, Batches(backend), Scans(backend)
        self.sending = Lane("verdicts waiting", 16)
        """For writing to Kafka, so that no reader waits while it is down."""


Handler = Callable[[Sources, Any], Awaitable[msgspec.Struct]]


@dataclass(frozen=True)
class Route:
    """The handler's docstring describes the route, and its annotations give the parameters and the answer."""

    path: str
    handler: Handler
    posted: bool
    """Whether the parameters may also come as a JSON body."""
    writes: bool
    """Whether it changes something. It then takes only POST, and the gate asks more of it."""

    @property
    def methods(self) -> list[str]:
        return ["POST"] if self.writes else ["GET", "HEAD", *["POST"] * self.posted]

    @cached_property
    def query(self) -> type[Query]:
        kind: type[Query] = get_type_hints(self.handler)["query"]
        return kind

    @cached_property
    def answer(self) -> Any:
        return get_type_hints(self.handler)["return"]

    def parse(self, path: Mapping[str, str], pairs: Iterable[tuple[str, str]], body: bytes) -> Query:
        """From the path's variables, the query string's pairs and the body. Raises InputError."""
        try:
            given = msgspec.json.decode(body, type=dict[str, Any]) if body else {}
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"the body must be a JSON object of parameters: {error}") from None
        for name, value in pairs:
            if name in self._lists and isinstance(given.setdefault(name, []), list):
                given[name].append(value)
            elif name in given:
                raise InputError(f"`{name[:60]}` is given twice; give it once")
            else:
                given[name] = value
        if unknown := given.keys() - set(self.query.__struct_fields__):
            known = ", ".join(name for name in self.query.__struct_fields__ if name not in path) or "none"
            raise InputError(f"there is no parameter `{min(unknown)[:60]}`; this route takes {known}")
        try:
            return msgspec.convert({**path, **given}, self.query, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(self._explained(str(error))) from None

    @cached_property
    def _lists(self) -> set[str]:
        return {field.name for field in msgspec.structs.fields(self.query) if _is_list(field.type)}

    def _explained(self, error: str) -> str:
        """The parameter's name, what is wrong with it, and what it is for."""
        reason, _, place = error.rpartition(" - at `$.")
        name = place.rstrip("`").partition("[")[0]
        if name not in self.query.__struct_fields__:
            return error
        schema = msgspec.json.schema_components([self.query])[1][self.query.__name__]["properties"][name]
        return f"`{name}`: {reason[:200]}. {schema['description']}"


def route(path: str, *, posted: bool = False, writes: bool = False) -> Callable[[Handler], Route]:
    return lambda handler: Route(path, handler, posted, writes)


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, getattr(annotation, "__args__", ())))
