"""`make bench`: measure the chosen sections, and write the page from the latest result of each."""

import os
import signal
import time
from pathlib import Path

# As in the `herdless` command, and before NumPy loads. The peers inherit it.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import click

from benchmarks import page
from benchmarks.harness.bench import BUILD, ROOT, Bench, Options
from benchmarks.harness.results import Result, load_results
from herdless.cli.options import with_settings
from herdless.errors import HerdlessError
from herdless.settings.stack import DownloadSettings
from herdless.stack.cache import console


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(page.SECTIONS)))
@click.option("--size", type=click.FloatRange(0.01, 10), default=1.0, help="Factor on the size of every input.")
@click.option("--repeat", type=click.IntRange(1), help="Repetitions, in place of each section's own number.")
@click.option("--alone", is_flag=True, help="Leave the peers out of the stream section.")
@click.option("--render", is_flag=True, help="Only write the page again.")
@with_settings(downloads=DownloadSettings)
def command(
    sections: tuple[str, ...], size: float, repeat: int | None, alone: bool, render: bool, downloads: DownloadSettings
) -> None:
    """Measure SECTIONS, by default all. With --size, --repeat or --alone, results and page go to build/bench/trial."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    trial = size != 1 or repeat or alone
    results: Path = BUILD / ("trial" if trial else "results")
    destination = (results if trial else ROOT / "docs") / "benchmarks.md"
    try:
        with Bench(Options(size, repeat, alone, downloads)) as bench:
            for name in () if render else sections or page.SECTIONS:
                console.rule(name)
                began, section = time.monotonic(), page.SECTIONS[name]
                runs = section.measure(bench)
                Result.of(bench, runs, time.monotonic() - began).save(results, name)
                report = section.report(runs)
                click.echo("\n\n".join(filter(None, [report.text, page.verdicts(report.targets)])))
    except HerdlessError as error:
        raise click.ClickException(str(error)) from None
    page.write(load_results(results), destination)
    click.echo(f"Wrote {destination}")


if __name__ == "__main__":
    command()
