"""The answer of `herdless evaluate herding`, as records and for people."""

import textwrap

import click

from herdless.engine.scoring.findings import Conclusion, Finding, pull_shown
from herdless.engine.scoring.model_set import ModelSet
from herdless.settings.scale import Scale
from herdless.terminal.printing import print_table

SHOWN_CATEGORIES = 20
LINE_WIDTH = 110


def findings_of(models: ModelSet, scale: Scale) -> list[Finding]:
    """The site's, and then those of each category that has a model of its own."""
    own = [(name, models.of(name)) for name in sorted(models.categories) if not models.of(name).pooled]
    return [
        Finding.of(name, found, scale)
        for name, held in [(None, models.pooled), *own]
        for found in held.model.measurements
    ]


def print_conclusion(conclusion: Conclusion) -> None:
    paragraphs = [conclusion.headline, *conclusion.details, *(f"Warning: {text}" for text in conclusion.warnings)]
    click.echo("\n\n".join(textwrap.fill(text, LINE_WIDTH, break_on_hyphens=False) for text in paragraphs))


def print_corrections(models: ModelSet, scale: Scale) -> None:
    """Nothing, if no category has an estimate."""
    records = [record for record in models.records(scale, 0) if record["design"]]
    own = sorted((record for record in records if not record["pooled"]), key=lambda record: -record["ratings_used"])
    small = [record | {"category": "(small ones)"} for record in records if record["pooled"]][:1]
    rows = [
        [record["category"], record["design"], pull_shown(record), record["effect"] if record["corrected"] else "none"]
        for record in own[:SHOWN_CATEGORIES] + small
    ]
    if not rows:
        return
    click.echo()
    print_table(["Category", "Design", "Pull", "Correction"], rows)
    if len(own) > SHOWN_CATEGORIES:
        click.echo(f"... and {len(own) - SHOWN_CATEGORIES:,} more; --out has all.")
    click.echo("Each category uses every design, and borrows from the site. Ranges are 90% intervals.")
