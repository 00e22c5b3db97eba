"""The class of each output's records, from which its JSON Schema and its Avro schema follow."""

from herdless.engine.recommending.records import Recommendations
from herdless.engine.scoring.alerts import Alert
from herdless.engine.scoring.scores import Score
from herdless_models.herding.model import CategoryModel


class Model(CategoryModel, frozen=True, kw_only=True):
    """A category's score model. `corrected` says whether herding is removed, and `effect` is its size as a rating.

    `design` names what that rests on. The ends of `pull` and `lift` are those of 90% intervals.
    """

    category: str
    pull_low: float | None
    pull_high: float | None
    lift_low: float | None
    lift_high: float | None
    warnings: list[str]
    scale: str
    pooled: bool
    pinned: bool
    model_version: int
    version: int


RECORDS = {"scores": Score, "recommendations": Recommendations, "models": Model, "alerts": Alert}
