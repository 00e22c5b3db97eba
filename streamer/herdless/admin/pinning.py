"""An operator's changes to the models in force."""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from herdless.engine.scoring.model_set import ModelSet
from herdless.errors import InputError
from herdless.events.times import next_version
from herdless.tables.fits import Fits
from herdless.tables.reader import TableReader
from herdless.tables.shard import FencedError


def change_models(tables: TableReader, change: Callable[[ModelSet], ModelSet]) -> None:
    """A refit under way loses its claim by this, and runs again on top of the change."""
    fits = Fits(tables.client, tables.deployment)
    while True:
        with suppress(FencedError):
            fit, models = fits.claim(), fits.scores()
            if models is None:
                raise InputError("no model has been fitted yet; run `herdless refit` first")
            return fits.commit(replace(fit, version=next_version(fit.version)), change(models))
