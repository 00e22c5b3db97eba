"""The wall time of every command, on a tiny and a large input."""

import shutil
import time
from functools import partial
from pathlib import Path

from benchmarks.harness.bench import ROOT, Bench
from benchmarks.harness.files import ratings_file
from benchmarks.harness.processes import HERDLESS, run, running, timed
from benchmarks.harness.report import Figures, Report, Runs, cells, table
from benchmarks.harness.service import Service
from herdless.cli.options import environment
from herdless.stack.ports import free_port

TINY, LARGE = 100, 250_000
ON_FILES = (
    "score {file} --out scores.jsonl",
    "recommend {file} --out lists.jsonl",
    "forecast {file} --out forecasts.jsonl",
    "report {file} --out report.html",
    "evaluate scores {file}",
    "evaluate recommendations {file}",
    "simulate ratings --items {items} --out simulated.csv",
    "simulate bandits --runs 1 --rounds {rounds}",
)
ON_SERVICE = {
    "`send`": "send {file}",
    "`status --wait`, after it": "status --wait",
    "`status`": "status",
    "`watch scores --exit`": "watch scores --exit",
    "`evaluate live`": "evaluate live --split crowd=50,popular=50",
    "`refit`": "refit",
    "`export`": "export exported",
    "`rebuild`": "rebuild",
    "`status --wait`, after that": "status --wait",
}
STARTS = "starts"


def measure(bench: Bench) -> Runs:
    sizes = {"tiny": TINY, "large": bench.scaled(LARGE)}
    runs = bench.interleave({name: partial(_on_input, bench, ratings) for name, ratings in sizes.items()}, 1)
    return runs | bench.interleave({STARTS: partial(_quick_starts, bench), "servers": partial(_servers, bench)}, 1)


def _on_input(bench: Bench, ratings: int) -> Figures:
    fill = {"file": ratings_file(ratings), "items": max(1, ratings // 100), "rounds": max(1, ratings // 1000)}

    def seconds(line: str, variables: dict[str, str]) -> float:
        return timed([HERDLESS, *(word.format(**fill) for word in line.split())], folder, variables)["wall"]

    with bench.scratch() as folder:
        figures = {"Ratings": ratings}
        figures |= {f"`{line.split(' {')[0].split(' --')[0]}`": seconds(line, {}) for line in ON_FILES}
        with bench.prefix() as source, Service(bench, source) as service:
            service.start_worker()
            service.settle()
            return figures | {name: seconds(line, service.variables) for name, line in ON_SERVICE.items()}


def _quick_starts(bench: Bench) -> Figures:
    """On first use the libraries have been compiled by their installer, and herdless's own modules have not."""
    figures = {}
    for name, words in {"`--help`": ["--help"], f"`score`, {TINY} rows": ["score", ratings_file(TINY)]}.items():
        with bench.scratch() as folder:
            command, variables = [HERDLESS, *words], {"PYTHONPYCACHEPREFIX": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
            run(command, folder, variables)
            figures[name] = timed(command, folder, variables)["wall"]
            for package in "models", "streamer":
                shutil.rmtree(folder / ROOT.relative_to(ROOT.anchor) / package, ignore_errors=True)
            figures[f"{name}, on first use"] = timed(command, folder, variables)["wall"]
    return figures


def _servers(bench: Bench) -> Figures:
    with bench.scratch() as folder:
        ports = [f"--{server}-port={free_port()}" for server in ("kafka", "redis", "http")]
        commands = {"up": [f"--data-dir={folder / 'data'}", *ports], "demo": []}
        return {
            f"`{name}`, until ready": _until_ready(bench, [name, *flags], folder) for name, flags in commands.items()
        }


def _until_ready(bench: Bench, words: list[str], folder: Path) -> float:
    began = time.monotonic()
    with running([HERDLESS, *words], folder, environment(bench.options.downloads) | {"TMPDIR": str(folder)}) as process:
        process.wait_for_line("herdless is ready")
        seconds = time.monotonic() - began
        process.child.stop()
    return seconds


def report(runs: Runs) -> Report:
    sized = [[name, *cells(runs["tiny"], name), *cells(runs["large"], name)] for name in runs["tiny"][0]]
    starts = [[name, *cells(runs[kind], name)] for kind in (STARTS, "servers") for name in runs[kind][0]]
    return Report(table(["", "Wall, s"], starts) + "\n\n" + table(["Wall, s", "Tiny", "Large"], sized))
