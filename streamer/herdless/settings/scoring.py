"""Settings of the score."""

import math
from dataclasses import dataclass

from herdless.errors import InputError
from herdless.settings.fields import setting
from herdless.settings.scale import Scale


@dataclass(frozen=True)
class ScoringSettings:
    scale: Scale = setting(Scale(), "The rating scale.", parse=Scale.parse, metavar="LOW:HIGH[:STEP]")
    model: str = setting("heard", "Score model: heard, heard-paper, heard-constant, img or bayesian.", metavar="NAME")
    penalty: float = setting(1.0, "The paper's λ, for heard-paper and heard-constant.", low=1e-6)
    shown_step: float | None = setting(
        None,
        "The site shows the raw mean rounded to this step, such as 0.5. The jumps then measure herding.",
        low=0.001,
        metavar="STEP",
    )

    def __post_init__(self) -> None:
        if self.shown_step is not None and not 0 < self.shown_step < math.inf:
            raise InputError(f"--shown-step must be a number above 0, such as 0.5, and not {self.shown_step}")
