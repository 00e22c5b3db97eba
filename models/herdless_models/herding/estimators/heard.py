"""The default model: Eq. 1 under a fitted prior on quality, corrected as far as the evidence of herding warrants."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from herdless_models.arrays import Bools, Floats, Ints, find, owners
from herdless_models.herding.beliefs import Beliefs, Scores
from herdless_models.herding.campaigns import find_campaigns
from herdless_models.herding.default import outlook, population, sequence
from herdless_models.herding.default.posterior import default_scores, herding_adjustments
from herdless_models.herding.default.pull import Form
from herdless_models.herding.default.quality import Qualities, middles, with_mean
from herdless_models.herding.default.response import offset_for
from herdless_models.herding.default.stretches import Stretches
from herdless_models.herding.experiments.combining import Combined, combine
from herdless_models.herding.experiments.displays import by_sequence
from herdless_models.herding.experiments.reporting import evidence_by, flaws, measurements, reported
from herdless_models.herding.experiments.study import Study, prospects
from herdless_models.herding.groups import MIN_ITEMS, Groups, described
from herdless_models.herding.growth import with_growth
from herdless_models.herding.histories import Histories
from herdless_models.herding.model import KNOTS, CategoryModel, Measurement, matrix, vector
from herdless_models.herding.summaries import Summaries, summarise

SITE_ROUNDS, CATEGORY_ROUNDS = 6, 2
"""Of fitting the shape."""
EFFECT_ITEMS = 500
"""Of each category, that the size of its correction is measured on."""
INFORMATION = 0.85
"""What a rating tells, as a share of an independent one. Real raters come in waves that resemble each other."""


class Heard:
    weighs_ratings = True

    def default(self, name: str, n_levels: int) -> CategoryModel:
        return outlook.unfitted(
            population.unfitted(CategoryModel(name=name, n_levels=n_levels, information=INFORMATION))
        )

    def fit(self, name: str, groups: Groups, penalty: float) -> tuple[list[CategoryModel], CategoryModel]:
        default = self.default(name, groups.pool.n_levels)
        if not len(groups.pool):
            return [], default
        histories, pool = _without_campaigns(groups.histories), _without_campaigns(groups.pool)
        summaries, pool_summaries = (summarise(each, each.column("weight")) for each in (histories, pool))
        site = population.fit_shape(default, pool_summaries, SITE_ROUNDS)
        tested, starts = (histories, groups.starts) if len(groups) else (pool, np.array([0, len(pool)]))
        in_order = _in_known_order(tested)
        stretches = Stretches.of(in_order)
        usual = Qualities.of(np.array(site.shape)), np.array(site.prior)
        finding, form = by_sequence(in_order, stretches, lambda some: sequence.measure(some, starts, *usual))
        study = _experiments(groups, len(starts) - 1)
        found, measured = combine(finding, form, study), measurements(finding, np.diff(in_order.starts[starts]), study)
        site = structs.replace(site, ordered=bool(len(in_order.levels)), flaws=flaws(study))

        def finished(model: CategoryModel, row: int, parent: CategoryModel, own: Summaries) -> CategoryModel:
            return population.fit_prior(_with_findings(model, form, found, measured, row), parent, own)

        pooled, models = finished(site, -1, default, pool_summaries), []
        for group, rows in enumerate(map(np.arange, groups.starts[:-1], groups.starts[1:], strict=True)):
            own = summaries.take(rows)
            model = finished(population.fit_shape(site, own, CATEGORY_ROUNDS), group, pooled, own)
            # A category that has just enough items for a model of its own starts from the one that it had.
            model = population.blend(model, pooled, min(len(rows) / MIN_ITEMS - 1, 2) / 2)
            models.append(_with_report(model, own, groups.members(group)))
        pooled = structs.replace(pooled, evidence=0.0, prospects=prospects(groups.sample))
        pooled = _with_report(pooled, pool_summaries, groups.pool)
        return outlook.fit(models, pooled, histories, groups.starts, summaries, pool_summaries, stretches)

    def believe(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Beliefs:
        return outlook.believe(models, which, summaries)

    def score(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Scores:
        return default_scores(models, which, summaries)


def with_herding(model: CategoryModel, form: Form, estimate: float, error: float, pull: float) -> CategoryModel:
    """With θ and f for this `pull`, which is what an `estimate` with this standard `error` warrants."""
    known = bool(np.isfinite(error))
    model = structs.replace(
        model, pull=_rounded(estimate) if known else None, pull_error=_rounded(error) if known else None
    )
    if pull <= 0:
        return structs.replace(model, corrected=False, theta=(), f=(), reference=(), information=INFORMATION)
    qualities, levels = Qualities.of(np.array(model.shape)), np.arange(model.n_levels) - (model.n_levels - 1) / 2
    variance, typical = (
        np.array([qualities.variance_at(middles(qualities.means)), middles(qualities.means)]) @ model.prior
    )
    # Raters who conform tell less of the item, though they agree more.
    early = form.curve[KNOTS.index(16)]
    model = structs.replace(
        model,
        corrected=True,
        theta=matrix(np.outer(levels, levels) / variance),
        f=vector(pull * form.curve),
        reference=vector(with_mean(np.array(model.shape)[:, None], np.array([typical]))[:, 0]),
        conformity=_rounded(form.conformity),
        information=_rounded(INFORMATION * (1 - pull * early * form.conformity) ** 1.2),
        relative_error=_rounded(min(np.hypot(error, estimate - pull) / pull, 3)),
    )
    return structs.replace(model, offset=_rounded(offset_for(model, pull * form.lift)))


def _with_findings(
    model: CategoryModel, form: Form, found: Combined, measured: list[tuple[Measurement, ...]], row: int
) -> CategoryModel:
    """With the correction that this row warrants, and what it rests on."""
    design, pull = found.design[row], found.corrected_pull[row]
    model = with_herding(model, found.form_of(row, form.curve), found.pull.value[row], found.pull.error[row], pull)
    return structs.replace(
        model,
        design=design,
        evidence=evidence_by(design, measured[row]),
        site_evidence=evidence_by(design, measured[-1]),
        measurements=measured[row],
        relative_error=_rounded(found.relative_error[row]) if pull else 0.0,
        **reported(row, lift=found.lift),
    )


def _experiments(groups: Groups, n_groups: int) -> Study:
    sample = groups.sample
    if not (groups.steps or sample.column("blind").any()):
        return Study()
    group = find(groups.categories, groups.sample_category) if len(groups) else np.zeros(len(sample), np.int64)
    return Study.of(sample, _counted(sample), np.where(group < 0, n_groups, group), n_groups, groups.steps)


def _with_report(model: CategoryModel, summaries: Summaries, histories: Histories) -> CategoryModel:
    """With what it was fitted to, and how large its correction is there."""
    used = described(model.name, histories)
    model = structs.replace(model, items_used=used.items_used, ratings_used=used.ratings_used)
    if not model.corrected:
        return model
    herding = herding_adjustments(model, summaries.take(np.arange(min(len(summaries), EFFECT_ITEMS))))
    model = structs.replace(model, effect=_rounded(np.sqrt(np.mean(herding**2))))
    return with_growth(model, int(histories.lengths.max()))


def _without_campaigns(histories: Histories) -> Histories:
    return histories.where(_counted(histories))


def _counted(histories: Histories) -> Bools:
    """Not campaigns, even their first ratings, nor ratings that the site gives no weight."""
    kept = histories.column("weight") > 0
    kept[find_campaigns(histories).members(histories)[0]] = False
    return kept


def _in_known_order(histories: Histories) -> Histories:
    """An item is left empty unless all its ratings have times: the order of a file's rows may have any cause."""
    untimed = np.bincount(owners(histories.starts), ~histories.column("timed"), len(histories))
    return histories.between(0, histories.lengths * (untimed == 0))


def _rounded(value: float | Floats, decimals: int = 4) -> float:
    return round(float(value), decimals) + 0.0
