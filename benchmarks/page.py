"""The page of results: the template's prose around each section's tables."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from string import Template

from benchmarks.estimate import estimate
from benchmarks.harness.report import Target, number, table
from benchmarks.harness.results import Result

NAMES = ("stream", "live", "http", "scaling", "workers", "formats", "score", "paper", "policy", "curves", "commands")
SECTIONS = {name: import_module(f"benchmarks.sections.{name}") for name in NAMES}
TEMPLATE = Path(__file__).with_name("template.md")


def render(results: Mapping[str, Result]) -> str:
    measured = {name: results[name] for name in SECTIONS if name in results}
    reports = {name: SECTIONS[name].report(result.runs) for name, result in measured.items()}
    runs = [
        [f"`{name}`", result.date, result.commit, f"{result.size:g}", number(result.seconds)]
        for name, result in measured.items()
    ]
    return Template(TEMPLATE.read_text()).substitute(
        {name: reports[name].text if name in reports else f"Not measured: `make bench ARGS={name}`." for name in NAMES},
        million=estimate(results["stream"].runs["herdless"]) if "stream" in results else "It needs the stream section.",
        targets=verdicts([target for report in reports.values() for target in report.targets]),
        hardware="; or ".join(sorted({result.hardware for result in measured.values()})),
        versions="; or ".join(sorted({result.versions for result in measured.values()})),
        runs=table(["Section", "Date", "Commit", "Size", "Took, s"], runs),
    )


def verdicts(targets: list[Target]) -> str:
    return table(["What", "Measured", "Target", ""], [target.row() for target in targets]) if targets else ""


def write(results: Mapping[str, Result], destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.write_text(render(results))
    if "curves" in results:
        SECTIONS["curves"].draw(results["curves"].runs, destination.parent)
