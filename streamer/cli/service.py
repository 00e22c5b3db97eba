"""What the commands that talk to a running service show."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
from rich.console import Console
from rich.progress import Progress

from herdless.streamer.events.batches import Events, kind_of
from herdless.streamer.files.terminal import print_table, printable
from herdless.streamer.service.progress import Waiter
from herdless.streamer.service.sending import send_events
from herdless.streamer.service.status import Status
from herdless.streamer.settings.scale import Scale
from herdless.streamer.settings.service import ConnectionSettings
from herdless.streamer.tables.reader import TableReader

SHOWN_MODELS = 30


@contextmanager
def waiting(tables: TableReader) -> Iterator[Waiter]:
    with Console(stderr=True).status("Waiting") as spinner:
        yield Waiter(tables, spinner.update)


def send_shown(connection: ConnectionSettings, events: Events, scale: Scale) -> None:
    topic, console = connection.topic(kind_of(events)), Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(f"Sending to {topic}", total=len(events))
        send_events(connection, events, scale, lambda sent: bar.advance(task, sent))
    click.echo(f"Sent {len(events):,} events to {topic}.")


def print_status(status: Status) -> None:
    form = f"scale {status.scale}, {status.shards} shards" + ", being rebuilt" * status.rebuilding
    unpublished = f"{status.unpublished_scores:,} scores, {status.unpublished_recommendations:,} lists"
    ready = sum(not pulse.trouble for pulse in status.workers)
    lines = [
        f"Tables        {status.items:,} items, {status.users:,} users; {form}",
        f"Lag           {status.lag:,} events, {status.internal_lag:,} batches between agents",
        f"To publish    {unpublished}",
        f"Dead letters  {status.dead_letters:,}" + " (see `herdless watch dead-letters`)" * bool(status.dead_letters),
        f"Workers       {ready} ready of {len(status.workers)}",
        *(f"              {pulse.worker}: {pulse.trouble}" for pulse in status.workers if pulse.trouble),
    ]
    if status.refit_failure:
        lines.append(f"Last refit    failed: {status.refit_failure}")
    click.echo("\n".join(map(printable, lines)) + "\n")
    print_models(status.models)


def print_models(models: list[dict[str, Any]]) -> None:
    if not models:
        click.echo("No model has been fitted yet.")
        return
    largest = sorted(models, key=lambda model: (not model["pinned"], _pooled(model), -model["ratings_used"]))[
        :SHOWN_MODELS
    ]
    rows = [
        [
            m["category"],
            m["name"],
            *(("too few", None) if _pooled(m) else (m["ratings_used"], m["evidence"])),
            m["effect"] if m["corrected"] else "none",
            str(m["model_version"]),
            "pinned" if m["pinned"] else "",
        ]
        for m in largest
    ]
    print_table(["Category", "Model", "Ratings used", "Evidence", "Correction", "Version", ""], rows)
    if len(models) > len(largest):
        click.echo(f"... and {len(models) - len(largest):,} more; `herdless status --json` has all.")
    click.echo("Evidence of herding is in standard errors. Correction is its typical size on the rating scale.")


def _pooled(model: dict[str, Any]) -> bool:
    """A thin category shares the site's pooled model, which has no trend, and whose counts are not the category's."""
    return model["name"] == "heard" and not model["trend"]
