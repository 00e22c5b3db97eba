"""A site's ratings as one page that needs no server. Its size does not grow with the site."""

import heapq
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
import numpy as np

from herdless.engine.scoring.findings import conclude
from herdless.engine.scoring.forecasting import ItemForecast, Question
from herdless.engine.site import VERSION, Site
from herdless.pages import assets
from herdless.pages.campaigns import CurrentAlert, current_alerts
from herdless.pages.evidence import explained
from herdless.pages.examples import gap_shares, same_mean, same_score
from herdless.pages.history import history_of
from herdless.pages.ranking import CORRECTIONS, entries, least_ratings, ranked, telling
from herdless_models.arrays import Floats, Ints
from herdless_models.herding import registry

LISTED = 10
CATEGORIES, CURVES = 24, 8
"""How many categories have their evidence shown, and how many a curve in Figure 6."""
PROMOTION, AHEAD = 50, 200
"""The what-if of Figure 8: so many top ratings, and then so many real ones."""


def render(site: Site, name: str) -> bytes:
    # With no "<" in the data, no title can close the element that holds it.
    data = msgspec.json.encode(findings(site, name)).decode().replace("<", "\\u003c")
    library, script, style = (
        assets.chart_library().read_text("utf-8"),
        assets.script("report"),
        assets.text("style.css"),
    )
    policy = assets.policy(f"{assets.digest(library)} {assets.digest(script)}", assets.digest(style))
    page = assets.text("report.html").format(policy=policy, style=style, data=data, library=library, script=script)
    return page.encode()


def findings(site: Site, name: str) -> dict[str, Any]:
    """All that the page shows."""
    items, scale, names = site.directory, site.scoring.scale, site.category_names
    least = least_ratings(items)
    lists: dict[str, Ints] = {by: ranked(items, by, LISTED, telling(items, by, least)) for by in CORRECTIONS}
    lists["score"], span = ranked(items, "score", LISTED), float(scale.high - scale.low)
    pairs = {
        "same_score": same_score(items, site.item_category, span),
        "same_mean": same_mean(items, span, partial(_rises, site)),
    }
    ratings = np.bincount(site.item_category, items.count, len(names))
    corrected = np.array([model.corrected for model in site.models]) & (ratings > 0)
    shown = [at for at in np.lexsort((-ratings, ~corrected))[:CATEGORIES].tolist() if ratings[at]]
    models = {model.category: model for model in explained(site.model_set, scale, VERSION)}
    alerts = [alert for alert, _ in current_alerts(site.logs, site.descriptions, items.score, site.model_set, scale)]
    rows = np.unique(np.concatenate([*lists.values(), *pairs.values()]))
    place = {row: number for number, row in enumerate(rows.tolist())}
    return {
        "name": name,
        "model": site.scoring.model,
        "conclusion": conclude(site.model_set.pooled.model, scale),
        "levels": scale.values,
        "rows": len(site.ratings),
        "ratings": int(ratings.sum()),
        "items": int(np.count_nonzero(items.count)),
        "categories": int(np.count_nonzero(ratings)),
        "corrected": int(corrected.sum()),
        "least": least,
        "details": _details(site, rows, alerts),
        "lists": {title: [place[row] for row in listed.tolist()] for title, listed in (lists | pairs).items()},
        "models": [models[names[at]] for at in shown if names[at] in models],
        "gaps": [(names[at], gaps) for at in shown if (gaps := gap_shares(items, site.item_category == at))][:CURVES],
        "campaigns": len(alerts),
        "alerts": heapq.nlargest(LISTED, alerts, key=lambda alert: abs(alert.score_with - alert.score_without)),
    }


def _details(site: Site, rows: Ints, alerts: list[CurrentAlert]) -> list[dict[str, Any]]:
    scale, summaries, which = site.scoring.scale, site.summaries.take(rows), site.item_category[rows]
    listed = entries(site.directory.take(rows))
    histograms = summaries.histograms().tolist()
    distributions = registry.score(site.models, which, summaries).distribution.tolist()
    return [
        {
            "item": msgspec.structs.asdict(listed[at])
            | {"histogram": histograms[at], "distribution": distributions[at]},
            "history": history_of(site.logs.take(rows[at : at + 1]), scale),
            "alerts": [alert for alert in alerts if alert.item_id == listed[at].item_id][-LISTED:],
            "forecast": forecast,
        }
        for at, forecast in enumerate(_promoted(site, rows))
    ]


def _promoted(site: Site, rows: Ints) -> Iterator[ItemForecast]:
    scale = site.scoring.scale
    return site.forecasts(rows, Question.parse(scale, AHEAD, f"{PROMOTION}x{scale.high:f}"))


def _rises(site: Site, rows: Ints) -> Floats:
    """Shape (rows, 2): how far the promotion lifts each raw mean at once, and after AHEAD more ratings."""
    means = [
        [(each.mean_injected, each.mean_after), (each.raw_mean, each.without and each.without.mean_after)]
        for each in _promoted(site, rows)
    ]
    promoted, alone = np.array(means, float).swapaxes(0, 1)
    rises: Floats = promoted - alone
    return rises
