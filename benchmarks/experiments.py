"""The figures of docs/experiment-methods.md, from simulated sites: `python -m benchmarks.experiments [TABLE ...]`."""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.herding import registry
from herdless_models.herding.beliefs import Z_90
from herdless_models.herding.default.pull import Finding
from herdless_models.herding.experiments.exposures import Steps
from herdless_models.herding.experiments.study import Study
from herdless_models.herding.histories import Histories
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.simulate import Catalogue, Display, World, draw_catalogue
from herdless_models.herding.summaries import summarise

HIDING = World(items=600, median_ratings=15, blind_share=0.2)
ROUNDING = World(items=1000, median_ratings=15, steps=Steps(0.5))
KINDS = {
    "No herding": {"herding": "none"},
    "No herding; quality wanders and fades": {"herding": "none", "drift": 0.3, "fading": 0.05},
    "Raters move 35% of the way to the average": {"herding": "anchoring"},
    "Eq. 1": {"herding": "saturating"},
}
LOOP = World(items=2000, median_ratings=20, herding="constant")
GENERATIONS = 4


def coverage(sites: int, seed: int) -> Iterator[list[str]]:
    """How often the 90% intervals hold the truth. Eq. 1 has no one pull: it depends on the item and the position."""
    yield ["Site", "Blind: lift", "Blind: pull", "Rounding: pull"]
    for number, (name, kind) in enumerate(KINDS.items()):
        hiding, rounding = (replace(world, **kind) for world in (HIDING, ROUNDING))  # type: ignore[arg-type]
        pull, held = {"none": 0.0, "anchoring": hiding.strength}.get(hiding.herding), []
        for site in range(sites):
            rng = np.random.default_rng([seed, number, site])
            catalogue = draw_catalogue(hiding, rng)
            blind, histories = _studied(catalogue, None).blind, catalogue.histories
            sighted = ~histories.column("blind")
            sighted[histories.starts[:-1]] = False
            found = [blind is not None and _holds(blind.lift, catalogue.sway[sighted].mean())]
            if pull is not None:
                rounded = _studied(draw_catalogue(rounding, rng), rounding.steps).rounding
                found += [each is not None and _holds(each.pull, pull) for each in (blind, rounded)]
            held.append(found)
        yield [name, *(f"{share:.1%}" for share in np.mean(held, axis=0)), *[""] * (3 - len(held[0]))]


def closed_loop(sites: int, seed: int) -> Iterator[list[str]]:
    """The mean error of the scores of a site that shows them, and its root mean square, averaged over a few sites."""
    yield ["Site", "Raw mean on show", *(f"Score on show, generation {number}" for number in range(1, GENERATIONS))]
    for blind_share, stated in ((0.1, True), (0.1, False), (0.0, True), (0.0, False)):
        world, rngs = (
            replace(LOOP, blind_share=blind_share),
            [[seed, len(KINDS), site] for site in range(max(sites // 100, 1))],
        )
        errors = [list(generations(world, np.random.default_rng(rng), stated)) for rng in rngs]
        figures = np.mean([[(error.mean(), np.sqrt(np.mean(error**2))) for error in site] for site in errors], axis=0)
        name = f"{blind_share:.0%} blind, " + ("with `shown`" if stated else "without `shown`")
        yield [name, *(f"{mean:+.3f} ({typical:.3f})" for mean, typical in figures)]


def generations(world: World, rng: np.random.Generator, stated: bool, count: int = GENERATIONS) -> Iterator[Floats]:
    """Each catalogue's errors. Its raters see live scores by a model that was fitted to all the earlier ones."""
    display, catalogues = None, []
    for _ in range(count):
        catalogue = draw_catalogue(world, rng, display)
        known = {name: column for name, column in catalogue.histories.known.items() if stated or name != "shown"}
        catalogues.append(replace(catalogue.histories, known=known))
        histories = Histories.concatenate(catalogues)
        model = registry.fit("heard", histories, np.zeros(len(histories), np.int64), 1)[0][0]
        yield _scores(model, catalogues[-1]) - catalogue.truth
        display = _showing(model, stated)


def _showing(model: CategoryModel, stated: bool) -> Display:
    def display(so_far: Histories) -> Floats:
        return _scores(model, so_far if stated else so_far.having(shown=np.full(len(so_far.levels), np.nan)))

    return display


def _scores(model: CategoryModel, histories: Histories) -> Floats:
    return registry.score([model], np.zeros(len(histories), np.int64), summarise(histories)).mean


def _studied(catalogue: Catalogue, steps: Steps | None) -> Study:
    histories = catalogue.histories
    return Study.of(histories, np.ones(len(histories.levels), bool), np.zeros(len(histories), np.int64), 1, steps)


def _holds(finding: Finding, truth: float) -> bool:
    return bool(abs(finding.site.value[0] - truth) <= Z_90 * finding.site.error[0])


def main() -> None:
    tables = {"coverage": coverage, "closed-loop": closed_loop}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", default=list(tables), help=", ".join(tables))
    parser.add_argument("--sites", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1000)
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - tables.keys():
        parser.error(f"there is no table {min(unknown)}")
    for name in arguments.tables:
        for number, row in enumerate(tables[name](arguments.sites, arguments.seed)):
            print(f"| {' | '.join(row)} |" + ("" if number else "\n" + "|---" * len(row) + "|"), flush=True)
        print()


if __name__ == "__main__":
    main()
