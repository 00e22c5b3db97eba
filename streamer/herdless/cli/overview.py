"""What `score` and `recommend` print when they write no file."""

from collections.abc import Sequence

import numpy as np

from herdless.engine.recommending.records import Recommendations
from herdless.engine.scoring.directory import Directory
from herdless.engine.site import Site
from herdless.events.texts import keys_of
from herdless.pages.ranking import NOTICEABLE, least_ratings, ranked, telling
from herdless.terminal.printing import Signed, print_table, printable
from herdless_models.arrays import Ints

BEST = 10
MOVED = 5
ALL_ROWS = "add --out {0}.csv, --out {0}.jsonl or --out /dev/stdout"


def print_scores(site: Site) -> None:
    items = site.directory
    if not (rated := np.count_nonzero(items.count)):
        print("No item has a score, as every rating was withdrawn.")
        return
    _print_items("Best scores", items, ranked(items, "score", BEST))
    least = least_ratings(items)
    lists = {by: ranked(items, by, MOVED, telling(items, by, least)) for by in ("overrated", "underrated")}
    for by, moved in lists.items():
        if len(moved):
            _print_items(f"Most {by} through herding", items, moved)
    if least > 1 and any(map(len, lists.values())):
        print(f"The lists on herding keep to items with {least} ratings or more.")
    print(f"{_count(int(items.count.sum()), 'rating')} of {_count(int(rated), 'item')}. {_findings(site)}")
    if capped := int(np.count_nonzero(items.campaign_adjustment)):
        print(f"Campaigns were capped on {_count(capped, 'item')}; `herdless report` lists them.")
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
        lines = lines or [["(nothing new to offer)", None, ""]]
        for number, line in enumerate(lines):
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
        "90% interval": [
            f"{low:.2f} to {high:.2f}" for low, high in zip(shown.score_low, shown.score_high, strict=True)
        ],
        "Herding": list(map(Signed, shown.herding_adjustment)),
        "Campaigns": list(map(Signed, shown.campaign_adjustment)),
    }
    if not any(columns["Title"]):
        del columns["Title"]
    if not items.herding_adjustment.any():
        del columns["Herding"]
    if not shown.campaign_adjustment.any():
        del columns["Campaigns"]
    print_table(list(columns), zip(*columns.values(), strict=True), title)
    print()


def _findings(site: Site) -> str:
    items, names = site.directory, site.category_names
    rated = np.bincount(site.item_category, items.count > 0, len(names))
    sizes = np.sqrt(np.bincount(site.item_category, items.herding_adjustment**2, len(names)) / np.maximum(rated, 1))
    corrected = [at for at in np.argsort(-sizes, kind="stable") if sizes[at] >= NOTICEABLE]
    if not corrected and site.scoring.model != "heard":
        return f"The model {site.scoring.model} made no correction for herding."
    if not corrected and not site.model_set.pooled.model.ordered:
        return "The ratings have no times, so what each rater saw is unknown: herding was neither tested nor corrected."
    if not corrected:
        return "No clear sign of herding, so no correction for it."
    if np.count_nonzero(rated) == 1:
        return f"The correction for herding is typically {sizes.max():.2f}."
    largest = ", ".join(f"{printable(names[at])} {sizes[at]:.2f}" for at in corrected[:3])
    return (
        f"Corrected for herding in {len(corrected)} of {np.count_nonzero(rated)} categories. Typical size: {largest}."
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
