"""What each category's model says of herding, in words that claim no more than its evidence."""

from herdless.engine.output_records import Model
from herdless.engine.scoring.findings import DESIGN_WORDS, Answer, conclude, is_tested
from herdless.engine.scoring.model_set import ModelSet
from herdless.pages.ranking import NOTICEABLE
from herdless.settings.scale import Scale
from herdless_models.herding.model import CategoryModel

FINDINGS: dict[Answer, str] = {
    "yes": "Herding shown",
    "probably": "Signs of herding",
    "no": "No herding to speak of",
    "cannot tell": "No clear sign of herding",
}
TOO_FEW = "Not tested: too few ratings"


class ExplainedModel(Model, frozen=True, kw_only=True):
    """A record of the models topic, with its `finding` in a few words and the `grounds` for it, both for people."""

    finding: str
    grounds: str


def explained(models: ModelSet, scale: Scale, version: int) -> list[ExplainedModel]:
    described = []
    for record in models.records(scale, version):
        model = Model(**record)
        finding, grounds = _explanation(model, models.pooled.model, scale)
        described.append(ExplainedModel(**record, finding=finding, grounds=f"{grounds} {_effect(model)}"))
    return described


def _explanation(model: Model, site: CategoryModel, scale: Scale) -> tuple[str, str]:
    sample = f"{model.ratings_used:,} of its ratings, from {model.items_used:,} of its items"
    if model.name != "heard":
        if model.corrected:
            return "Herding assumed", f"The model {model.name} fits herding to {sample}, without testing for it."
        return "Herding not tested", f"The model {model.name} does not look for herding here."
    if not model.ordered:
        return "Not tested: no times", "The ratings have no times, so what each rater saw is unknown."
    if model.design is None or model.pull is None or not is_tested(site):
        return TOO_FEW, "There are too few ratings to test for herding."
    estimate = (
        f"going by {DESIGN_WORDS[model.design]}, each point more in the average on show moves the next rating by "
        f"{model.pull:+z.2f} (90% interval {model.pull_low:+z.2f} to {model.pull_high:+z.2f})."
    )
    if model.pooled or not is_tested(model):
        return TOO_FEW, f"There are too few ratings to test it alone. On the whole site, {estimate}"
    return FINDINGS[conclude(model, scale).answer], f"Fitted to {sample}, and {estimate}"


def _effect(model: Model) -> str:
    if not model.corrected:
        return "Scores are not corrected for it."
    size = f"{model.effect:.2f}" if model.effect >= NOTICEABLE else "less than 0.01"
    return f"The correction typically moves a score by {size}."
