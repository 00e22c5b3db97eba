"""What each design found, in the form that a model keeps."""

from typing import Any

import numpy as np

from herdless_models.arrays import Ints
from herdless_models.herding.default.pull import Estimate, Finding
from herdless_models.herding.experiments import randomness
from herdless_models.herding.experiments.combining import joint_evidence
from herdless_models.herding.experiments.study import Study
from herdless_models.herding.model import BLIND, ROUNDING, SEQUENCE, Measurement

DECIMALS = 4


def measurements(sequence: Finding, ratings: Ints, study: Study) -> list[tuple[Measurement, ...]]:
    """For each group, and last for the site. The `sequence` design had so many `ratings` in each group."""
    designs = []
    if hidden := study.blind:
        lift, pull, push, closeness = map(_rows, (hidden.lift, hidden.pull, hidden.push, hidden.closeness))
        effects = {"pull": pull, "lift": lift, "closeness": closeness}
        designs.append((BLIND, hidden.ratings, joint_evidence([lift, pull, push, closeness]), effects))
    if study.rounding:
        pull = _rows(study.rounding.pull)
        designs.append((ROUNDING, study.rounding.ratings, pull.evidence, {"pull": pull}))
    pull = _rows(sequence)
    doubted = Estimate(pull.value, np.hypot(pull.error, sequence.doubt))
    designs.append((SEQUENCE, np.append(ratings, 0), pull.evidence, {"pull": doubted}))
    return [
        tuple(
            Measurement(design, int(used.sum() if row < 0 else used[row]), round(float(evidence[row]), 2), **figures)
            for design, used, evidence, effects in designs
            if (figures := reported(row, **effects))["pull"] is not None
        )
        for row in (*range(len(ratings)), -1)
    ]


def reported(row: int, **effects: Estimate) -> dict[str, Any]:
    """This row of each, as NAME and NAME_error. Both are None if it is not known."""
    return {
        name + suffix: round(float(column[row]), DECIMALS) + 0.0 if np.isfinite(estimate.error[row]) else None
        for name, estimate in effects.items()
        for suffix, column in (("", estimate.value), ("_error", estimate.error))
    }


def evidence_by(design: str | None, measured: tuple[Measurement, ...]) -> float:
    return next((each.evidence for each in measured if each.design == design), 0.0)


def flaws(study: Study) -> tuple[str, ...]:
    """The checks that fail: those of `randomness`, and the rounding design's `placebo`."""
    found = [name for name, z in study.blind.flaws.items() if z >= randomness.SUSPECT] if study.blind else []
    return (*found, "placebo") if study.rounding and study.rounding.suspect else tuple(found)


def _rows(finding: Finding) -> Estimate:
    groups, site = finding.groups, finding.site
    return Estimate(np.append(groups.value, site.value), np.append(groups.error, site.error))
