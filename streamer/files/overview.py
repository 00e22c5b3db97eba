"""What `score` and `recommend` print when they write no file."""

from collections.abc import Sequence

import numpy as np

from herdless.models.arrays import Ints
from herdless.streamer.engine.directory import Directory
from herdless.streamer.engine.recommending.records import Recommendations
from herdless.streamer.engine.site import Site
from herdless.streamer.events.texts import keys_of
from herdless.streamer.files.terminal import Signed, print_table, printable

BEST = 10
MOVED = 5
NOTICEABLE = 0.005
"""A smaller adjustment would print as 0.00."""
ALL_ROWS = "add --out {0}.csv, --out {0}.jsonl or --out /dev/stdout"


def print_scores(site: Site) -> None:
    items = site.directory
    rated = np.flatnonzero(items.count)
    if not len(rated):
        print("No item has a score, as every rating was withdrawn.")
        return
    _print_items("Best scores", items, rated[np.argsort(-items.score[rated], kind="stable")[:BEST]])
    for title, sign in (("Most overrated through herding", -1), ("Most underrated through herding", 1)):
        moved = rated[sign * items.herding_adjustment[rated] >= NOTICEABLE]
        if len(moved):
            order = np.argsort(-sign * items.herding_adjustment[moved], kind="stable")
            _print_items(title, items, moved[order[:MOVED]])
    print(f"{_count(int(items.count.sum()), 'rating')} of {_count(len(rated), 'item')}. {_findings(site)}")
    print(f"For every item, {ALL_ROWS.format('scores')}.")


def print_recommendations(site: Site, records: Sequence[Recommendations]) -> None:
    """`records` are the first few users' lists."""
    rows: list[list[object]] = []
    for record in records:
        shown = record.items[:3]
        titles = site.directory.title[site.directory.find(keys_of([item.item_id for item in shown]))].tolist()
        options = ", ".join(option.option for option in record.options)
        lines: list[list[object]] = [
            [title or item.item_id, item.expected_rating, item.reason]
            for item, title in zip(shown, titles, strict=True)
        ]
        for number, line in enumerate(lines or [["(nothing new to offer)", None, ""]]):
            rows.append([*((None, None) if number else (record.user_id, options)), *line])
    print_table(["User", "Options", "Item", "Expected", "Reason"], rows)
    print(f"\nThe first items for {len(records)} of {_count(len(site.activity), 'user')}.")
    print(f"For every list in full, {ALL_ROWS.format('lists')}.")


def _print_items(title: str, items: Directory, rows: Ints) -> None:
    shown = items.take(rows)
    columns: dict[str, Sequence[object]] = {
        "Item": shown.name.tolist(),
        "Title": shown.title.tolist(),
        "Ratings": shown.count.tolist(),
        "Raw mean": shown.raw_mean.tolist(),
        "Score": shown.score.tolist(),
        "90% low": shown.score_low.tolist(),
        "high": shown.score_high.tolist(),
        "Herding": list(map(Signed, shown.herding_adjustment)),
    }
    if not any(columns["Title"]):
        del columns["Title"]
    print_table(list(columns), zip(*columns.values(), strict=True), title)
    print()


def _findings(site: Site) -> str:
    models = dict(zip(site.category_names, site.models, strict=True))
    corrected = sorted((name for name in models if models[name].corrected), key=lambda name: -models[name].effect)
    if not corrected:
        return f"The model {site.scoring.model} made no correction for herding, so scores only allow for few ratings."
    step = site.scoring.scale.step
    sizes = ", ".join(f"{printable(name)} {models[name].effect * step:.2f}" for name in corrected[:3])
    where = f" in {len(corrected)} of {len(models)} categories" if len(models) > 1 else ""
    return f"The model {site.scoring.model} corrected for herding{where}. Typical correction: {sizes}."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
