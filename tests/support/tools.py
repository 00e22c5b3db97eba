"""Command-line tools that tests need, fetched into the user's cache."""

from herdless.stack.cache import FetchError
from herdless.stack.programs import Package, fetch_program
from tests.support.servers import DOWNLOADS, unavailable


def tool(command, specification):
    """The path of `command` in the conda-forge package that `specification` names."""
    try:
        return fetch_program(Package(command, command, specification, "bin"), DOWNLOADS)
    except FetchError as error:
        unavailable(str(error))
