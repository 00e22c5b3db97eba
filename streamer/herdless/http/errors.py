"""Why a request gets no answer."""

from http import HTTPStatus

import msgspec


class Problem(msgspec.Struct):
    """The body of every error. `error` is a stable code, and `message` gives the cause and the remedy."""

    error: str
    message: str


class RequestError(Exception):
    def __init__(self, status: HTTPStatus, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.problem = status, Problem(code, message)


def unavailable(reason: str) -> RequestError:
    return RequestError(HTTPStatus.SERVICE_UNAVAILABLE, "unavailable", reason)


def busy(what: str) -> RequestError:
    return RequestError(HTTPStatus.TOO_MANY_REQUESTS, "busy", f"this worker has too many {what}; try again shortly")


def unknown_item(item_id: str) -> RequestError:
    message = f"there is no item {item_id!r}; ids are exact, and /v1/search finds them"
    return RequestError(HTTPStatus.NOT_FOUND, "unknown_item", message)
