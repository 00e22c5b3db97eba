"""What `status` and `refit` print."""

from collections.abc import Iterator
from typing import Any

import click

from herdless.admin.status import Status
from herdless.engine.scoring.findings import pull_shown
from herdless.tables.control import Heartbeat
from herdless.terminal.printing import print_table, printable

SHOWN_MODELS = 30


def print_status(status: Status) -> None:
    form = f"scale {status.scale}, {status.shards} shards"
    unpublished = f"{status.unpublished_scores:,} scores, {status.unpublished_recommendations:,} lists"
    ready = sum(not heartbeat.trouble for heartbeat in status.workers)
    lines = [
        f"Tables        {status.items:,} items, {status.users:,} users; {form}",
        f"Lag           {status.lag:,} events, {status.internal_lag:,} batches between agents",
        f"To publish    {unpublished}",
        f"Dead letters  {status.dead_letters:,}" + " (see `herdless watch dead-letters`)" * bool(status.dead_letters),
        f"Workers       {ready} ready of {len(status.workers)}",
        *(f"              {worker.worker}: {note}" for worker in status.workers for note in _notes(worker)),
    ]
    if status.rebuild:
        lines.append(f"Rebuild       {status.rebuild}")
    if status.refit_failure:
        lines.append(f"Last refit    failed: {status.refit_failure}")
    click.echo("\n".join(map(printable, lines)) + "\n")
    print_models(status.models)


def _notes(worker: Heartbeat) -> Iterator[str]:
    if worker.trouble:
        yield worker.trouble
    if worker.overruled:
        yield f"ignores its {', '.join(worker.overruled)}, as other workers have other settings"
    if worker.refusing:
        yield f"is refusing all {' and '.join(worker.refusing)}"


def print_models(models: list[dict[str, Any]]) -> None:
    if not models:
        click.echo("No model has been fitted yet.")
        return
    largest = sorted(models, key=lambda model: (not model["pinned"], model["pooled"], -model["ratings_used"]))[
        :SHOWN_MODELS
    ]
    rows = [
        [
            m["category"],
            m["name"],
            *(("too few", None) if m["pooled"] else (m["ratings_used"], m["evidence"])),
            m["design"],
            pull_shown(m),
            m["effect"] if m["corrected"] else "none",
            str(m["model_version"]),
            "pinned" if m["pinned"] else "",
        ]
        for m in largest
    ]
    print_table(["Category", "Model", "Ratings used", "Evidence", "Design", "Pull", "Correction", "Version", ""], rows)
    if len(models) > len(largest):
        click.echo(f"... and {len(models) - len(largest):,} more; `herdless status --json` has all.")
    click.echo(
        "Evidence of herding is in standard errors, by the design named. Pull is how far a rating follows the average\n"
        "on show, with its 90% interval. Correction is the typical size on the rating scale."
    )
    for warning in dict.fromkeys(warning for model in models for warning in model["warnings"]):
        click.echo(f"Warning: {warning}")
