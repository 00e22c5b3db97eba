"""The score models in force, one per category: fitting them, pinning them and going back."""

from typing import Any

import msgspec
import numpy as np

from herdless.errors import InputError
from herdless.events.texts import Texts
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless_models.arrays import Ints
from herdless_models.herding import registry
from herdless_models.herding.histories import Histories
from herdless_models.herding.model import CategoryModel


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
    def default(cls, scoring: ScoringSettings) -> "ModelSet":
        if scoring.model not in registry.MODELS:
            raise InputError(f"there is no model {scoring.model!r}; set --model to one of {', '.join(registry.MODELS)}")
        return cls(Versioned(registry.default_model(scoring.model, scoring.scale.levels), 0, True), {})

    def of(self, category: str) -> Versioned:
        return self.categories[category].current if category in self.categories else self.pooled

    def refitted(self, scoring: ScoringSettings, sample: Histories, category: Texts, version: int) -> "ModelSet":
        """Fit every category that is not pinned, from a sample chosen by `registry.sample_rows`."""
        _, names, index = category.distinct()
        models, pooled = registry.fit(scoring.model, sample, index, len(names), scoring.penalty)
        categories = {name: held for name, held in self.categories.items() if held.pinned}
        for name, model in zip(names, models, strict=True):
            categories.setdefault(name, Category(Versioned(model, version, model is pooled), self.of(name)))
        return ModelSet(Versioned(pooled, version, True), categories)

    def pinned(self, name: str, pin: bool) -> "ModelSet":
        return self._with(name, msgspec.structs.replace(self._category(name), pinned=pin))

    def reverted(self, name: str) -> "ModelSet":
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
                **msgspec.structs.asdict(held.current.model),
                "effect": held.current.model.effect * scale.step,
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

    def _with(self, name: str, category: Category) -> "ModelSet":
        return ModelSet(self.pooled, self.categories | {name: category})
