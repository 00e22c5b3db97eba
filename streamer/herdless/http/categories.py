"""Tells a misspelt category from one that has nothing to show."""

from http import HTTPStatus

from herdless.events.limits import DEFAULT_CATEGORY
from herdless.http.backend import Backend
from herdless.http.errors import RequestError
from herdless.http.session import Session

SHOWN = 10


async def require_category(backend: Backend, name: str | None) -> None:
    """Raise RequestError if no event has named it."""

    def look_again(session: Session) -> set[str] | None:
        if (registered := session.tables.control.categories()) is None:
            return None
        session.categories = {DEFAULT_CATEGORY, *registered}
        return session.categories

    # The tables never forget a category, so only a name that is new to the session costs a round trip.
    if name is None or (backend.session and name in backend.session.categories):
        return
    if (known := await backend.slow(look_again)) and name not in known:
        raise RequestError(
            HTTPStatus.NOT_FOUND, "unknown_category", f"there is no category {name!r}; {_hint(name, known)}"
        )


def _hint(name: str, known: set[str]) -> str:
    if alike := sorted(other for other in known if other.casefold() == name.strip().casefold()):
        return f"names are exact, letter case included: try {' or '.join(map(repr, alike[:SHOWN]))}"
    more = f" and {len(known) - SHOWN:,} more" if len(known) > SHOWN else ""
    return f"there are {', '.join(map(repr, sorted(known)[:SHOWN]))}{more}"
