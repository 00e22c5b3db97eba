"""Routes that give somewhere to start from."""

import heapq
from itertools import islice

import msgspec

from herdless.events.limits import DEFAULT_CATEGORY
from herdless.http.api.route import Query, Sources, route
from herdless.http.session import Session

EXAMPLES = 5


class Categories(msgspec.Struct):
    """In alphabetical order. `default` holds the items that have none."""

    categories: list[str]


class ExampleUsers(msgspec.Struct):
    user_ids: list[str]


@route("/v1/categories")
async def categories(sources: Sources, query: Query) -> Categories:
    """The categories that events have named or, past `--max-categories`, those with a score model."""

    def answer(session: Session) -> Categories:
        named = session.tables.control.categories() or session.view.models.categories
        return Categories(sorted({DEFAULT_CATEGORY, *named}, key=lambda name: (name.casefold(), name)))

    return await sources.backend.slow(answer)


@route("/v1/example-users")
async def example_users(sources: Sources, query: Query) -> ExampleUsers:
    """The ids of a few active users, to try other routes with."""

    def answer(session: Session) -> ExampleUsers:
        pages = islice(filter(len, session.tables.scan_activity()), 1)
        users = [pair for page in pages for pair in zip(page.lengths.tolist(), page.names, strict=True)]
        return ExampleUsers([name for _, name in heapq.nlargest(EXAMPLES, users)])

    return await sources.backend.slow(answer)
