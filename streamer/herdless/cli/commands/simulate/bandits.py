"""`herdless simulate bandits`."""

from pathlib import Path

import click

from herdless.cli.parameters import OUTPUT, figures_option

PLOTS = (".png", ".svg", ".pdf")


@click.command(context_settings={"show_default": True})
@click.option("--users", type=click.IntRange(1, 200), default=10, help="The paper's M.")
@click.option("--picks", type=click.IntRange(1, 4), default=3, help="The paper's K, of five options.")
@click.option("--rounds", type=click.IntRange(1, 100_000), default=10_000, help="The paper's T.")
@click.option("--runs", type=click.IntRange(1, 1000), default=5, help="Worlds to average over. The paper has 50.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed gives the same figures.")
@click.option("--plot", type=OUTPUT, help="Draw regret over time, to a .png, .svg or .pdf.")
@figures_option
def command(users: int, picks: int, rounds: int, runs: int, seed: int, plot: Path | None, out: Path | None) -> None:
    """Race the policies in the crowd-learning paper's simulated world. ± is one standard error."""
    if plot and plot.suffix.lower() not in PLOTS:
        raise click.BadParameter(f"the name must end in one of {', '.join(PLOTS)}", param_hint="--plot")

    from herdless.evaluation import bandits
    from herdless.evaluation.showing import plot_regrets, print_regrets
    from herdless.files.writing import check_destination, replacing, write_records
    from herdless.terminal.progress import working

    for path in filter(None, (plot, out)):
        check_destination(path)
    with working(f"Playing {runs * rounds:,} rounds of {len(bandits.METHODS)} policies in two worlds"):
        curves = bandits.experiment(users, rounds, runs, picks, seed)
    print_regrets(curves)
    if out:
        write_records(curves.finals(), out)
    if plot:
        with replacing(plot) as file:
            plot_regrets(curves, file, plot.suffix.lower()[1:])
