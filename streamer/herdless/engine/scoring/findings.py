"""What the models say of herding, on the rating scale and in plain words."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from herdless.settings.scale import Scale
from herdless_models.herding.beliefs import Z_90
from herdless_models.herding.model import BLIND, ROUNDING, SEQUENCE, CategoryModel, Measurement

Answer = Literal["yes", "probably", "no", "cannot tell"]
Interval = tuple[float, float, float] | tuple[None, None, None]


@dataclass(frozen=True)
class Standards:
    proof: float = 3.0
    """The evidence that shows herding, in standard errors."""
    power: float = 0.84
    """An experiment is planned to reach so many more, and then succeeds four times in five."""
    useless_error: float = 1.0
    """A pull that is less sure than this could be anything from none to all, so it counts as untested."""
    slight_lift: float = 0.025
    """As a share of the scale."""
    slight_pull: float = 0.1
    slight_closeness: float = 0.1
    """An experiment whose intervals are within these has found that there is no herding to speak of."""
    usual_share: float = 0.1
    """Of raters who are blind, for a site that has yet to choose."""


STANDARDS = Standards()
DESIGN_WORDS = {
    BLIND: "an experiment that hid the ratings from some raters",
    ROUNDING: "the jumps in the rounded average",
    SEQUENCE: "the order of ratings alone, which is the weakest evidence",
}
_ALLOWED_FOR = "The intervals are wider for it."
WARNINGS = {
    "items": f"Blind ratings fall on other items than the rest do, so they do not look random. {_ALLOWED_FOR}",
    "clumps": f"Some items have far more of the blind ratings than chance would give them. {_ALLOWED_FOR}",
    "raters": "Blind raters differ from the rest in how new, active or generous they are. Either they were not picked "
    f"at random, or hiding the ratings changes who rates. {_ALLOWED_FOR}",
    "first_ratings": "Blind raters differ from the rest even on items with no ratings to hide, so they do not look "
    f"random. {_ALLOWED_FOR}",
    "placebo": "Ratings also jump where the rounded average does not. Check that --shown-step is how the site rounds. "
    + _ALLOWED_FOR,
}


class Finding(msgspec.Struct):
    """What one design found in one category, or in the site if that is None. Intervals are 90%."""

    category: str | None
    design: str
    ratings: int
    evidence: float
    pull: float | None
    pull_low: float | None
    pull_high: float | None
    lift: float | None
    lift_low: float | None
    lift_high: float | None
    closeness: float | None
    closeness_low: float | None
    closeness_high: float | None

    @classmethod
    def of(cls, category: str | None, found: Measurement, scale: Scale) -> Finding:
        effects = (
            *interval(found.pull, found.pull_error),
            *interval(found.lift, found.lift_error, scale.step),
            *interval(found.closeness, found.closeness_error),
        )
        return cls(category, found.design, found.ratings, found.evidence, *effects)


class Conclusion(msgspec.Struct):
    """Whether the site's raters are swayed by the ratings that they see, and by which design that is known.

    Unless an experiment has settled it, `blind_ratings_needed` more would, which takes `days_needed`.
    """

    answer: Answer
    design: str | None
    headline: str
    details: list[str]
    warnings: list[str]
    blind_ratings_needed: int | None = None
    days_needed: int | None = None


def interval(value: float | None, error: float | None, unit: float = 1.0) -> Interval:
    """The value and the ends of its 90% interval."""
    if value is None or error is None:
        return None, None, None
    value, low, high = (round(unit * (value + side * Z_90 * error), 4) + 0.0 for side in (0, -1, 1))
    return value, low, high


def pull_shown(record: dict[str, Any]) -> str:
    """The pull in a record of the models topic, with its interval."""
    return "" if record["pull"] is None else "{pull:+z.2f} ({pull_low:+z.2f} to {pull_high:+z.2f})".format(**record)


def warnings_of(model: CategoryModel) -> list[str]:
    return [WARNINGS[flaw] for flaw in model.flaws]


def is_tested(model: CategoryModel) -> bool:
    return any(found.design == BLIND or found.pull_error <= STANDARDS.useless_error for found in model.measurements)


def conclude(site: CategoryModel, scale: Scale) -> Conclusion:
    """From the pooled model, which holds the whole site's measurements."""
    if site.name != "heard":
        return Conclusion("cannot tell", None, f"The model {site.name} does not test for herding.", [], [])
    if not site.ordered:
        headline = "Cannot tell: the ratings have no times, so what each rater saw is unknown."
        return Conclusion("cannot tell", None, headline, [], [])
    if not is_tested(site):
        untested = Conclusion("cannot tell", None, "Cannot tell: there are too few ratings to test.", [], [])
        return _with_plan(untested, site, scale)
    answer, design, headline = _answer(site)
    details = [_described(Finding.of(None, found, scale)) for found in site.measurements]
    conclusion = Conclusion(answer, design, headline, details, warnings_of(site))
    return conclusion if answer in ("yes", "no") else _with_plan(conclusion, site, scale)


def _answer(site: CategoryModel) -> tuple[Answer, str | None, str]:
    experiments = [found for found in site.measurements if found.design != SEQUENCE]
    for found in experiments:
        if found.evidence >= STANDARDS.proof:
            by = DESIGN_WORDS[found.design]
            if any((flaw == "placebo") == (found.design == ROUNDING) for flaw in site.flaws):
                return "probably", found.design, f"Probably: herding shows in {by}, but a check on it fails."
            return "yes", found.design, f"Yes: raters are swayed by the ratings that they see, as shown by {by}."
    allowed = min((found.pull + Z_90 * found.pull_error for found in experiments), default=math.inf)
    for found in site.measurements:
        if STANDARDS.proof * found.pull_error <= found.pull <= allowed + Z_90 * found.pull_error:
            return "probably", found.design, f"Probably: there are signs of herding in {DESIGN_WORDS[found.design]}."
    for found in experiments:
        if _is_slight(found, site.n_levels):
            what = "the ratings on show sway" if found.design == BLIND else "the average on show sways"
            return "no", found.design, f"No: {what} raters little if at all, going by {DESIGN_WORDS[found.design]}."
    design = site.design or SEQUENCE
    return "cannot tell", design, f"Cannot tell: there is no clear sign of herding in {DESIGN_WORDS[design]}."


def _is_slight(found: Measurement, n_levels: int) -> bool:
    def at_most(value: float | None, error: float | None) -> float:
        return (value or 0) + Z_90 * (math.inf if error is None else error)

    if found.design == ROUNDING:
        return at_most(found.pull, found.pull_error) < STANDARDS.slight_pull
    lift = at_most(abs(found.lift or 0), found.lift_error) / (n_levels - 1)
    return lift < STANDARDS.slight_lift and at_most(found.closeness, found.closeness_error) < STANDARDS.slight_closeness


def _described(found: Finding) -> str:
    def between(name: str, form: str) -> str:
        value, low, high = (format(getattr(found, name + end), form) for end in ("", "_low", "_high"))
        return f"{value} ({low} to {high})"

    pull = f"each point more on show moves the next rating by {between('pull', '+z.2f')}"
    if found.design == ROUNDING:
        return (
            f"By rounding, in {found.ratings:,} ratings: {pull}. That leaves out any sway of histograms and texts, "
            "and is too low if ratings that were once on show are missing."
        )
    if found.design == SEQUENCE:
        return f"By sequence, in {found.ratings:,} ratings: {pull}. Changing quality can pass for this."
    return (
        f"By {found.ratings:,} blind ratings: seeing the others moves a rating by {between('lift', '+z.2f')} on "
        f"average, and brings it {between('closeness', 'z.0%')} closer to their average; {pull}. Hiding ratings can "
        "also change who rates, which counts as part of the effect."
    )


def _with_plan(conclusion: Conclusion, site: CategoryModel, scale: Scale) -> Conclusion:
    if site.prospects is None or (site.flaws and set(site.flaws) != {"placebo"}):
        return conclusion
    share = min(site.prospects.blind_share or STANDARDS.usual_share, 0.5)
    wanted_error = STANDARDS.slight_lift * (scale.levels - 1) / (STANDARDS.proof + STANDARDS.power)
    needed, more = site.prospects.variance / (1 - share) / wanted_error**2, ""
    for found in site.measurements:
        if found.lift_error:
            needed, more = found.ratings * max((found.lift_error / wanted_error) ** 2 - 1, 0.5), " more"
    ratings, pace = int(float(f"{max(needed, 100):.2g}")), site.prospects.ratings_per_day
    days = math.ceil(ratings / (share * pace)) if pace else None
    plan = f"It would take about {ratings:,}{more} blind ratings to tell whether seeing the others moves a rating by "
    plan += f"{STANDARDS.slight_lift * (scale.high - scale.low):.2g}."
    if days:
        often = f"{pace:,.0f} ratings a day" if pace >= 10 else f"{max(365 * pace, 2):,.0f} ratings a year"
        plan += f" At this site's recent {often}, with {share:.0%} of raters blind, that is {_duration(days)}."
    return msgspec.structs.replace(
        conclusion, details=[*conclusion.details, plan], blind_ratings_needed=ratings, days_needed=days
    )


def _duration(days: int) -> str:
    if days <= 90:
        return f"{days} days" if days > 1 else "a day"
    return f"{days / 30.4:.0f} months" if days < 730 else f"{days / 365:,.0f} years"
