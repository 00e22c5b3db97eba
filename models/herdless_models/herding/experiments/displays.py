"""The sequence design on a site where not every rater saw the raw history.

It looks for echoes of that history. Blind raters give none, and those who saw a score give fainter ones, which would
read as herding having gone. So it goes by the ratings from before each item's display changed, as far as they can tell.
"""

from collections.abc import Callable

import numpy as np

from herdless_models.arrays import Floats, owners, ranks
from herdless_models.herding.default.pull import Estimate, Finding, Form
from herdless_models.herding.default.stretches import Stretches
from herdless_models.herding.histories import Histories

TELLING_ERROR = 0.15
"""With this standard error of the pull, the ratings from before have as much say as all ratings together."""
TELLING_EVIDENCE = (1.0, 2.5)
"""However inexact, they get from none to all of the say over this range, so a correction that they warrant stays."""
MOST_BLIND = 0.5
"""No greater share of blind ratings is made up for."""


def by_sequence(
    histories: Histories, stretches: Stretches, measure: Callable[[Stretches], tuple[Finding, Form]]
) -> tuple[Finding, Form]:
    """Of raters who see the raw history. `stretches` are those of the whole `histories`."""
    finding, form = _of_sighted(histories, *measure(stretches))
    stated = ~np.isnan(histories.column("shown"))
    if not stated.any():
        return finding, form
    lengths = histories.lengths
    np.minimum.at(lengths, owners(histories.starts)[stated], ranks(histories.lengths)[stated])
    before = histories.between(0, lengths)
    early, early_form = _of_sighted(before, *measure(Stretches.of(before)))
    exact = 1 / (1 + float(early.site.error[0] / TELLING_ERROR) ** 4)
    say = max(exact, float(np.interp(early.site.evidence[0], TELLING_EVIDENCE, (0, 1))))
    if not say:
        return finding, form
    groups, site = _mixed(early.groups, finding.groups, say), _mixed(early.site, finding.site, say)
    parts = (say * mine + (1 - say) * getattr(form, name) for name, mine in vars(early_form).items())
    return Finding(groups, site, finding.doubt), Form(*parts)


def _of_sighted(histories: Histories, finding: Finding, form: Form) -> tuple[Finding, Form]:
    blind = np.count_nonzero(histories.column("blind")) / max(len(histories.levels), 1)
    return finding.times(1 / (1 - min(float(blind), MOST_BLIND))), form


def _mixed(early: Estimate, whole: Estimate, say: float) -> Estimate:
    """Where the whole histories give no estimate, the early one stands alone."""
    share: Floats = np.where(np.isfinite(whole.error), say, 1.0)
    error = share * early.error + (1 - share) * np.nan_to_num(whole.error, posinf=0)
    return Estimate(np.where(np.isfinite(error), share * early.value + (1 - share) * whole.value, 0), error)
