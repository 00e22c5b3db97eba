"""`make quality`: measure the chosen tables, and write each into its page."""

import os
import re
from pathlib import Path

# As in the `herdless` command, and before NumPy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import click

from benchmarks.quality import real, regret, simulated

DOCS = Path(__file__).parents[2] / "docs"
SIMULATED = {
    "accuracy": simulated.accuracy,
    "attacks": simulated.attacks,
    "forecasting": simulated.forecasting,
    "regret": regret.regret,
}
REAL = {"findings": real.findings, "later": real.later_ratings, "backtests": real.backtests}


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice([*SIMULATED, *REAL]))
@click.option("--data", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Holds the real ratings.")
def command(tables: tuple[str, ...], data: Path | None) -> None:
    """Measure TABLES: by default the simulated ones, and with --data all."""
    for name in tables or [*SIMULATED, *(REAL if data else ())]:
        if name in SIMULATED:
            heading, *rows = SIMULATED[name]()
        elif data:
            heading, *rows = REAL[name](data)
        else:
            raise click.UsageError(f"the table {name} needs --data")
        table = "".join(f"| {' | '.join(row)} |\n" for row in [heading, ["---"] * len(heading), *rows])
        click.echo(table)
        for page in DOCS / "scores.md", DOCS / "forecasts.md", DOCS / "policies.md":
            text = page.read_text("utf-8")
            if place := re.search(rf"<!-- make quality: {name} -->\n\n((\|.*\n)*)", text):
                page.write_text(text[: place.start(1)] + table + text[place.end(1) :], "utf-8")


if __name__ == "__main__":
    command()
