"""Failures that a user can act on. The command line prints their message and no traceback."""


class HerdlessError(Exception):
    """Something outside the program went wrong. The message names the cause and the remedy."""

    exit_status = 1


class InputError(HerdlessError, ValueError):
    """Bad usage or unusable input."""

    exit_status = 2


class UnreachableError(HerdlessError):
    """A server does not answer. It may yet, so a worker waits where a command gives up."""


class DeniedError(HerdlessError):
    """A server answers, and refuses. Its operator can change that, so a worker that has started waits for it."""
