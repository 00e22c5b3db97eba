"""`herdless simulate ratings`."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path

import click

from herdless.cli.options import with_settings
from herdless.cli.parameters import OUTPUT
from herdless.errors import InputError
from herdless.settings.fields import setting
from herdless.settings.scale import Scale

MOST_RATINGS = 100_000_000
HERDING = ("none", "constant", "saturating", "growing", "anchoring", "copying")


@dataclass(frozen=True)
class WorldSettings:
    items: int = setting(3000, "Items in the catalogue.", low=1, high=10_000_000)
    median_ratings: float = setting(
        60.0, "Ratings of the median item; the mean is 1.65 times that.", low=1, high=10_000
    )
    herding: str = setting("saturating", "A form of the paper's f, or another kind of herding.", choices=HERDING)
    strength: float = setting(0.35, "Share of a change in the shown mean that the next rating repeats.", low=0, high=1)
    drift: float = setting(0.0, "How far quality wanders, in standard deviations of a rating.", low=0, high=2)
    fading: float = setting(0.0, "How far it falls each time a history doubles, likewise.", low=-1, high=1)
    opening: float = setting(0.0, "How far an item's first ratings lie from its later ones, likewise.", low=0, high=2)
    flops: float = setting(0.0, "Share of items that are far worse than the rest.", low=0, high=1)
    blind_share: float = setting(0.0, "Share of users who are shown no ratings, and say so.", low=0, high=1)


@dataclass(frozen=True)
class CatalogueSettings:
    scale: Scale = setting(Scale(), "The rating scale.", parse=Scale.parse, metavar="LOW:HIGH[:STEP]")
    shown_step: float = setting(0.0, "Raters see the mean rounded to this step, or exactly if it is 0.", low=0)
    categories: int = setting(1, "Categories that the items are dealt into.", low=1, high=10_000)
    seed: int = setting(0, "Seed of the random numbers.", low=0)


@click.command()
@click.option("--out", type=OUTPUT, required=True, help="The ratings, as CSV, or as JSON lines to a .jsonl.")
@click.option("--truth", type=OUTPUT, help="Each item's true quality.  [default: NAME.truth.csv beside --out]")
@with_settings(world=WorldSettings, catalogue=CatalogueSettings)
def command(out: Path, truth: Path | None, world: WorldSettings, catalogue: CatalogueSettings) -> None:
    """Write a herded catalogue, and the mean rating that each item would have had without herding."""
    import numpy as np

    from herdless.engine.scoring.model_set import steps_of
    from herdless.evaluation.scores_simulated import truths, write_ratings
    from herdless.files.writing import check_destination, write_records
    from herdless.terminal.progress import working
    from herdless_models.herding.simulate import World, simulate

    if any(isinstance(value, float) and math.isnan(value) for value in (vars(world) | vars(catalogue)).values()):
        raise InputError("a setting of the world is NaN; give it a number")
    if world.items * world.median_ratings * 1.65 > MOST_RATINGS:
        raise InputError(f"that is over {MOST_RATINGS:,} ratings; lower --items or --median-ratings")
    if truth is None and out.name != "-" and (out.is_file() or not out.exists()):
        truth = out.with_name(Path(out.name.removesuffix(".gz")).stem + ".truth.csv")
    if truth and truth.resolve() == out.resolve():
        raise InputError(f"--out and --truth are both {out}; give them different names")
    for path in filter(None, (out, truth)):
        check_destination(path)
    rng, steps = np.random.default_rng(catalogue.seed), steps_of(catalogue.shown_step, catalogue.scale)
    with working("Simulating"):
        histories, quality = simulate(World(**asdict(world), n_levels=catalogue.scale.levels, steps=steps), rng)
        write_ratings(histories, catalogue.scale, catalogue.categories, rng, out, world.blind_share)
    click.echo(f"Wrote {len(histories.levels):,} ratings of {world.items:,} items to {out}", err=True)
    if truth:
        write_records(truths(quality, catalogue.scale), truth)
        click.echo(f"Wrote each item's true quality to {truth}", err=True)
