import json

import pytest

from herdless.engine.scoring.model_set import Category, ModelSet
from herdless.tables.fits import Fit, Fits
from herdless.tables.shard import Shards
from herdless.worker.refit import process as refitter
from herdless.worker.upkeep.placing import first_placement


def test_a_refit_whose_process_keeps_dying_is_reported_as_failed(context, monkeypatch):
    def die(*_):
        raise SystemExit

    monkeypatch.setattr(refitter, "fit_models", die)
    fits = context.tables.fits
    request = fits.request()
    for _ in range(refitter.MAX_ATTEMPTS):
        with pytest.raises(SystemExit):
            refitter.Refitter(context.settings).poll()
        assert fits.latest().failure is None
    refitter.Refitter(context.settings).poll()
    assert "3 refits in a row were cut short" in fits.latest().failure
    assert (fits.latest().request, fits.latest().attempts) == (request, 0)


def test_a_refit_waits_for_the_rescoring_after_the_last_but_not_for_ever(context):
    tables, interval = context.tables, context.settings.worker.refit_interval
    shards = Shards(tables.client, [tables.deployment.shard("items", index) for index in range(4)], 4)
    shards.claim()

    def due(swept, intervals):
        for shard, version in zip(shards, swept, strict=True):
            shard.state.changes, shard.state.swept = 1, version
        shards.commit()
        return refitter.Refitter(context.settings)._due(Fit(2, ended=tables.control.clock() - intervals * interval))

    assert due([2, 2, 2, 2], intervals=2)
    assert not due([2, 2, 1, 2], intervals=2)
    assert due([2, 2, 1, 2], intervals=refitter.MAX_DELAY + 1)


def test_the_models_version_rises_when_redis_goes_back_to_an_older_fit(site, context):
    tables, default = context.tables, ModelSet.default(context.settings.scoring).pooled
    first_placement(tables, context.topics)
    for version in 7, 5:
        (fits := Fits(tables.client, tables.deployment)).claim()
        fits.commit(Fit(version), ModelSet(default, {"books": Category(type(default)(default.model, version))}))
        refitter.Refitter(context.settings).poll()
    first, second = (json.loads(record.value) for record in site.records("models"))
    assert (first["model_version"], second["model_version"]) == (7, 5)
    assert first["version"] < second["version"] == tables.model_records()[0]["version"]
