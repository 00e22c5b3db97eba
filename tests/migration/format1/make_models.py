"""Writes models.json: every kind of score model as format 1 stores it, and what it gave some items.

Run with the Python of an install of commit 8cdc324.
"""

from pathlib import Path

import msgspec
import numpy as np

from herdless.models.herding import registry
from herdless.models.herding.forecast import forecast
from herdless.models.herding.histories import summarise
from herdless.models.herding.simulate import World, simulate
from herdless.streamer.engine.model_set import ModelSet
from herdless.streamer.events.texts import Texts
from herdless.streamer.settings.scoring import ScoringSettings

CASES = [("heard", herding) for herding in ("none", "constant", "anchoring")]
CASES += [(name, "constant") for name in ("heard-paper", "heard-constant", "img", "bayesian")]
ITEMS = 40

cases = {}
for name, herding in CASES:
    histories, _ = simulate(World(items=3000 if name == "heard" else 100, herding=herding), np.random.default_rng(0))
    scoring, category = ScoringSettings(model=name), Texts(np.zeros(len(histories), np.int32), ["books"])
    models = ModelSet.default(scoring).refitted(scoring, histories, category, 1).pinned("books", True)
    items = histories.rows(0, ITEMS).between(0, 150)
    asked = [models.of("books").model], np.zeros(ITEMS, np.int64), summarise(items)
    cases[f"{name} {herding}"] = {
        "stored": models,
        "ratings": ["".join(map(str, row)) for row in np.split(items.levels, items.starts[1:-1])],
        "scores": registry.score(*asked).mean.round(5).tolist(),
        "forecasts": forecast(*asked, [50]).mean[:, 0].round(5).tolist(),
    }
Path(__file__).with_name("models.json").write_bytes(msgspec.json.encode(cases) + b"\n")
