"""The wall time of every command, on a tiny and a large input."""

import time
from functools import partial
from pathlib import Path

from benchmarks.harness.bench import Bench
from benchmarks.harness.files import ratings_file
from benchmarks.harness.processes import HERDLESS, run, running, timed
from benchmarks.harness.report import Figures, Report, Runs, Target, cells, column, table
from benchmarks.harness.service import Service
from herdless.cli.options import environment
from herdless.stack.ports import free_port

TINY, WARMING, LARGE, SENT = 100, 20_000, 250_000, 2_000_000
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
    "`refit`": "refit",
    "`export`": "export exported",
    "`rebuild`": "rebuild",
    "`status --wait`, after that": "status --wait",
}
QUICK = ("score", "recommend")
WARM, READ_ONLY, FIRST_USE = "Warm", "Warm, read-only install", "First use"
RATE = "events a second"


def measure(bench: Bench) -> Runs:
    warm_up(bench, "score", "recommend", "evaluate recommendations")
    sizes = {"tiny": TINY, "large": bench.scaled(LARGE)}
    runs = bench.interleave({name: partial(_on_input, bench, ratings) for name, ratings in sizes.items()}, 1)
    runs |= bench.interleave({"send": partial(_sending, bench), "servers": partial(_servers, bench)}, 1)
    return runs | _quick_starts(bench)


def warm_up(bench: Bench, *commands: str) -> None:
    """Compile the kernels, and the bytecode that an installer would have written."""
    for command in commands:
        run([HERDLESS, *command.split(), ratings_file(WARMING)], bench.folder, {"PYTHONDONTWRITEBYTECODE": ""})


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


def _sending(bench: Bench) -> Figures:
    """With the worker stopped, so that the cores are the command's and the broker's."""
    events = bench.scaled(SENT)
    with bench.prefix() as source, Service(bench, source) as service:
        service.start_worker()
        service.settle()
        service.stop_workers()
        return {RATE: events / timed([HERDLESS, "send", ratings_file(events)], bench.folder, service.variables)["wall"]}


def _quick_starts(bench: Bench) -> Runs:
    """Where Numba cannot write beside the source it uses the user's cache, which here starts empty."""
    with bench.scratch() as folder:
        read_only = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserWideCacheLocator", "XDG_CACHE_HOME": str(folder)}

        def seconds(variables: dict[str, str]) -> Figures:
            commands = {f"`{name}`, {TINY} rows": [HERDLESS, name, ratings_file(TINY)] for name in QUICK}
            commands["`--help`"] = [HERDLESS, "--help"]
            return {name: timed(command, folder, variables)["wall"] for name, command in commands.items()}

        first = {FIRST_USE: [seconds(read_only)]}
        return first | bench.interleave({WARM: partial(seconds, {}), READ_ONLY: partial(seconds, read_only)}, 3)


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
    kinds = WARM, READ_ONLY, FIRST_USE
    starts = [[name, *(cells(runs[kind], name)[0] for kind in kinds)] for name in runs[WARM][0]]
    starts += [[name, *cells(runs["servers"], name), "", ""] for name in runs["servers"][0]]
    sized = [[name, *cells(runs["tiny"], name), *cells(runs["large"], name)] for name in runs["tiny"][0]]
    slowest = [max(*warm.values(), *other.values()) for warm, other in zip(runs[WARM], runs[READ_ONLY], strict=True)]
    evaluating = column(runs["large"], "`evaluate recommendations`")
    targets = [
        Target(f"The slower of `score` and `recommend` on {TINY} rows, also read-only", slowest, " s", most=1),
        Target(f"`send`, {SENT:,} events, start and reading included", column(runs["send"], RATE), "/s", least=200_000),
        Target(f"`evaluate recommendations` on {LARGE:,} ratings", evaluating, " s", most=15),
    ]
    return Report(table(["Wall, s", *kinds], starts) + "\n\n" + table(["Wall, s", "Tiny", "Large"], sized), targets)
