"""Settings of the score."""

from dataclasses import dataclass

from herdless.settings.fields import setting
from herdless.settings.scale import Scale


@dataclass(frozen=True)
class ScoringSettings:
    scale: Scale = setting(Scale(), "The rating scale.", parse=Scale.parse, metavar="LOW:HIGH[:STEP]")
    model: str = setting("heard", "Score model: heard, heard-paper, heard-constant, img or bayesian.", metavar="NAME")
    penalty: float = setting(1.0, "The paper's λ, for heard-paper and heard-constant.", low=1e-6)
