"""The score models in force, one per category: fitting them, pinning them and going back."""

from typing import Any

import msgspec
import numpy as np

from herdless.engine.scoring.findings import interval, warnings_of
from herdless.errors import InputError
from herdless.events.texts import Texts
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless_models.arrays import Ints
from herdless_models.herding import registry
from herdless_models.herding.experiments.exposures import Steps
from herdless_models.herding.histories import Histories
from herdless_models.herding.model import CategoryModel, Measurement


class Versioned(msgspec.Struct, frozen=True):
    model: CategoryModel
    version: int
    """When it was fitted, in microseconds; 0 for the default before any fit, and 1 in file commands."""
    pooled: bool = False
    """Whether it is the model that thin categories share. Its counts are then not the category's own."""


class Category(msgspec.Struct, frozen=True):
    current: Versioned
    previous: Versioned | None = None
    pinned: bool = False


class ModelSet(msgspec.Struct, frozen=True):
    pooled: Versioned
    """For a category that no fit has seen."""
    categories: dict[str, Category]

    @classmethod
    def default(cls, scoring: ScoringSettings) -> ModelSet:
        if scoring.model not in registry.MODELS:
            raise InputError(f"there is no model {scoring.model!r}; set --model to one of {', '.join(registry.MODELS)}")
        steps_of(scoring.shown_step, scoring.scale)
        return cls(Versioned(registry.default_model(scoring.model, scoring.scale.levels), 0, True), {})

    def of(self, category: str) -> Versioned:
        return self.categories[category].current if category in self.categories else self.pooled

    def refitted(self, scoring: ScoringSettings, sample: Histories, category: Texts, version: int) -> ModelSet:
        """Fit every category that is not pinned, from a sample chosen by `registry.sample_rows`."""
        _, names, index = category.distinct()
        steps = steps_of(scoring.shown_step, scoring.scale)
        models, pooled = registry.fit(scoring.model, sample, index, len(names), scoring.penalty, steps)
        categories = {name: held for name, held in self.categories.items() if held.pinned}
        for name, model in zip(names, models, strict=True):
            categories.setdefault(name, Category(Versioned(model, version, model is pooled), self.of(name)))
        return ModelSet(Versioned(pooled, version, True), categories)

    def pinned(self, name: str, pin: bool) -> ModelSet:
        return self._with(name, msgspec.structs.replace(self._category(name), pinned=pin))

    def reverted(self, name: str) -> ModelSet:
        """Go back to the category's model before this one, and pin it."""
        held = self._category(name)
        if held.previous is None:
            raise InputError(f"category {name!r} has no earlier model to go back to")
        return self._with(name, Category(held.previous, None, pinned=True))

    def select(self, category: Texts) -> tuple[list[CategoryModel], Ints]:
        """The model of each value of `category`, and its version for each row."""
        chosen = [self.of(name) for name in category.values]
        return [held.model for held in chosen], np.array([held.version for held in chosen], np.int64)[category.codes]

    def records(self, scale: Scale, version: int) -> list[dict[str, Any]]:
        """The records of the models topic."""
        return [
            {
                "category": name,
                **_on_scale(held.current.model, scale),
                "scale": str(scale),
                "pooled": held.current.pooled,
                "pinned": held.pinned,
                "model_version": held.current.version,
                "version": version,
            }
            for name, held in sorted(self.categories.items())
        ]

    def _category(self, name: str) -> Category:
        if name not in self.categories:
            raise InputError(f"category {name!r} has no model; `herdless status` lists those that have")
        return self.categories[name]

    def _with(self, name: str, category: Category) -> ModelSet:
        return ModelSet(self.pooled, self.categories | {name: category})


def steps_of(shown_step: float | None, scale: Scale) -> Steps | None:
    """In levels, for a site that rounds to multiples of this step. Raises InputError."""
    if shown_step and shown_step > scale.high - scale.low:
        raise InputError(f"--shown-step {shown_step:g} is wider than the scale {scale}; for half stars, give 0.5")
    return Steps(shown_step / scale.step, -scale.low / scale.step) if shown_step else None


def _on_scale(model: CategoryModel, scale: Scale) -> dict[str, Any]:
    """A model's fields, with its sizes as ratings and their intervals."""

    def lift_of(found: CategoryModel | Measurement) -> dict[str, Any]:
        sizes = {"lift": found.lift, "lift_error": found.lift_error}
        return {name: size and round(size * scale.step, 6) for name, size in sizes.items()}

    _, pull_low, pull_high = interval(model.pull, model.pull_error)
    _, lift_low, lift_high = interval(model.lift, model.lift_error, scale.step)
    return {
        **msgspec.structs.asdict(model),
        **lift_of(model),
        "effect": model.effect * scale.step,
        "measurements": [msgspec.structs.replace(found, **lift_of(found)) for found in model.measurements],
        "pull_low": pull_low,
        "pull_high": pull_high,
        "lift_low": lift_low,
        "lift_high": lift_high,
        "warnings": warnings_of(model),
    }
