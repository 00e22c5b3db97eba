"""The file arguments and flags that several commands share."""

from pathlib import Path

import click

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)

choices_option = click.option("--choices", type=INPUT, help="File of what users chose.")
figures_option = click.option("--out", type=OUTPUT, help="Also write the figures: JSON lines, or CSV to a .csv.")


def require_events(file: Path | None, choices: Path | None) -> None:
    if not (file or choices):
        raise click.UsageError("give a FILE of ratings, --choices FILE, or both")
