"""From what each design found to one correction for each group, and a last for categories too thin to be a group.

Designs are weighed by their precision. But a weaker one is only believed as far as the stronger ones' interval allows:
what misleads it does not fade with more data.
"""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.herding.beliefs import Z_90
from herdless_models.herding.default import pull as pulls
from herdless_models.herding.default.pull import Estimate, Finding, Form, borrowed, credence, warranted
from herdless_models.herding.experiments.blind import BlindResult
from herdless_models.herding.experiments.study import Study
from herdless_models.herding.model import BLIND, KNOTS, ROUNDING, SEQUENCE


@dataclass(frozen=True)
class CombiningParameters:
    usual_pull: float = 0.3
    """Where herding is certain but its pull is not, the estimate is drawn toward 0 by a prior of this spread."""
    push_doubt: float = 0.1
    lift_doubt: float = 0.15
    """Of the push and the lift that the order of ratings suggests. The lift's is in deviations of a rating."""
    pull_effect: float = 0.25
    """About how far a pull of 1 moves scores, likewise."""
    lift_on_show: float = 0.8
    """A raw mean holds about this share of the next rating's lift, as earlier ratings were lifted less."""
    least_say: float = 0.2
    """A correction is said to rest on the strongest design that has this share of the weight, or shows herding."""
    telling_lift: float = 0.05
    """It also rests on blind ratings that give the lift to within this error, in deviations of a rating."""


PARAMETERS = CombiningParameters()


@dataclass(frozen=True)
class Combined:
    """What is known: the `pull` and `lift`. And what is corrected for. Units are levels."""

    design: list[str | None]
    pull: Estimate
    lift: Estimate
    corrected_pull: Floats
    conformity: Floats
    corrected_lift: Floats
    """Of a rating that follows a long history, whose raw mean is on show."""
    relative_error: Floats

    def form_of(self, row: int, curve: Floats) -> Form:
        lift = self.corrected_lift[row] / max(self.corrected_pull[row], 1e-9)
        return Form(curve, float(self.conformity[row]), float(lift))


def combine(sequence: Finding, form: Form, study: Study) -> Combined:
    by_order = borrowed(sequence)
    unknown = Estimate.unknown(len(by_order.error))
    by_blind, by_rounding = (borrowed(each.pull) if each else unknown for each in (study.blind, study.rounding))
    pull = _joined(_joined(by_blind, by_rounding), by_order)
    corrected = warranted(pull)
    # Rounding tells the pull and not its kind. What the order of ratings does not show to be more is conformity.
    of_form = np.minimum(warranted(by_order), corrected)
    push, corrected_lift = of_form * (1 - form.conformity), of_form * form.lift
    lift, decisive = unknown, np.zeros(len(push), bool)
    size, doubt = corrected, np.hypot(pull.error, pull.value - corrected)
    if hidden := study.blind:
        lift, by_push = borrowed(hidden.lift.times(1 / hidden.deviation)).times(hidden.deviation), borrowed(hidden.push)
        sure = credence(joint_evidence([lift, by_blind, by_push, borrowed(hidden.closeness)]))
        decisive = (sure > 0) | (lift.error < PARAMETERS.telling_lift * hidden.deviation)
        believed, greatest = np.maximum(sure, credence(pull.evidence, pull.error)), pulls.PARAMETERS.greatest
        push = believed * np.clip(_beside(by_push, push, PARAMETERS.push_doubt), 0, greatest)
        likely = np.clip(pull.value / (1 + (pull.error / PARAMETERS.usual_pull) ** 2), 0, greatest)
        corrected = np.max([corrected, sure * likely, push], axis=0)
        late = _late_lift(lift, corrected, form, hidden)
        corrected_lift = believed * _beside(late, corrected_lift, PARAMETERS.lift_doubt * hidden.deviation)
        # Eq. 1 has no lift without a pull.
        corrected = np.maximum(corrected, np.minimum(np.abs(corrected_lift) / hidden.deviation, greatest))
        effect = PARAMETERS.pull_effect * hidden.deviation
        size, doubt = np.hypot(corrected_lift, effect * corrected), np.hypot(late.error, effect * doubt)
    say = [(pull.error.clip(0, 1e6) / each.error) ** 2 >= PARAMETERS.least_say for each in (by_blind, by_rounding)]
    rests_on = np.select([say[0] | decisive, say[1], np.isfinite(pull.error)], [BLIND, ROUNDING, SEQUENCE], "")
    conformity, relative_error = 1 - push / np.maximum(corrected, 1e-9), np.minimum(doubt / np.maximum(size, 1e-9), 3)
    design = [str(name) or None for name in rests_on]
    return Combined(design, pull, lift, corrected, conformity, corrected_lift, relative_error)


def joint_evidence(estimates: list[Estimate]) -> Floats:
    """That any of them differs from 0, in standard errors. It allows for there being several to choose from."""
    from scipy.special import log_ndtr, ndtri_exp

    log_chance = np.log(2) + log_ndtr(-np.abs([each.evidence for each in estimates]).max(axis=0))
    # 1 - (1 - p)^k is p times this sum, which stays exact where p is too small for a float.
    choices = sum((-np.expm1(log_chance)) ** power for power in range(len(estimates)))
    evidence: Floats = np.abs(ndtri_exp(log_chance + np.log(choices / 2)))
    return evidence


def _joined(stronger: Estimate, weaker: Estimate) -> Estimate:
    """Where the weaker lies outside the stronger's 90% interval, it is moved inside, and doubted by that much more."""
    allowed = np.clip(weaker.value, stronger.value - Z_90 * stronger.error, stronger.value + Z_90 * stronger.error)
    first, second = stronger.error**-2, 1 / (weaker.error**2 + (weaker.value - allowed) ** 2)
    total = np.maximum(first + second, 1e-300)
    error = np.where(first + second > 0, total**-0.5, np.inf)
    return Estimate((first * stronger.value + second * allowed) / total, error)


def _beside(measured: Estimate, suggested: Floats, doubt: float) -> Floats:
    return _joined(measured, Estimate(suggested, np.full(len(suggested), doubt))).value


def _late_lift(lift: Estimate, pull: Floats, form: Form, hidden: BlindResult) -> Estimate:
    """From that of the experiment's ratings, to that after a long history and with its raw mean on show."""
    reach = float(np.interp(np.log(hidden.positions), np.log(KNOTS), form.curve).mean())
    below_raw = hidden.apart + hidden.stated * (1 - PARAMETERS.lift_on_show) * lift.value
    by_display = reach * pull * below_raw / (1 - reach * pull * PARAMETERS.lift_on_show)
    return Estimate(lift.value - by_display, lift.error).times(float(form.curve.max()) / max(reach, 0.2))
