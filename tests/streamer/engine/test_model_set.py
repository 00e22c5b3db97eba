import numpy as np
import pytest

from herdless.engine.scoring.model_set import ModelSet
from herdless.errors import InputError
from herdless.events.texts import Texts
from herdless.settings.scoring import ScoringSettings
from herdless_models.herding.histories import Histories

SCORING = ScoringSettings(model="bayesian")


def refitted(models, version, names=("books", "toys")):
    levels = np.random.default_rng(version).integers(5, size=2000, dtype=np.uint8)
    category = Texts(np.arange(100) % len(names), list(names))
    return models.refitted(SCORING, Histories(levels, np.arange(0, 2001, 20), 5), category, version)


def versions(models):
    return {name: models.of(name).version for name in ("books", "toys", "unseen")}


def test_a_pin_holds_through_refits_until_it_is_lifted():
    models = refitted(refitted(ModelSet.default(SCORING), 1).pinned("toys", True), 2)
    assert versions(models) == {"books": 2, "toys": 1, "unseen": 2}
    assert versions(refitted(models, 3, ["books"]))["toys"] == 1
    assert versions(refitted(models.pinned("toys", False), 3))["toys"] == 3


def test_going_back_restores_and_pins_the_model_before():
    first = refitted(ModelSet.default(SCORING), 1)
    models = refitted(refitted(first, 2).reverted("books"), 3)
    assert models.of("books") == first.of("books")
    with pytest.raises(InputError, match="no earlier model"):
        models.reverted("books")


def test_unknown_names_are_refused():
    with pytest.raises(InputError, match="has no model"):
        ModelSet.default(SCORING).pinned("books", True)
    with pytest.raises(InputError, match="one of heard"):
        ModelSet.default(ScoringSettings(model="herd"))
