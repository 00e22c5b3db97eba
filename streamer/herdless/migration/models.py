"""The score models of format 1, as today's."""

from typing import Any

import msgspec

from herdless.engine.scoring.model_set import ModelSet


def score_models(stored: dict[str, Any]) -> ModelSet:
    return msgspec.convert(stored, ModelSet)
