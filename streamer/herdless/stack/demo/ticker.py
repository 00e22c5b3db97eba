"""A few readable lines at a time, out of the records of the output topics."""

from itertools import islice
from typing import Any

from herdless.terminal.printing import printable

Record = dict[str, Any]
LINES_OF_EACH_KIND = 3
NAME_WIDTH = 32


class Ticker:
    def __init__(self) -> None:
        self._shown: dict[tuple[str, str], object] = {}
        self._waiting: dict[str, dict[str, Record]] = {"models": {}, "alerts": {}, "scores": {}}

    @property
    def topics(self) -> list[str]:
        return list(self._waiting)

    def add(self, topic: str, record: Record) -> None:
        self._waiting[topic][record["category" if topic == "models" else "item_id"]] = record

    def lines(self) -> list[str]:
        """What is most worth saying of the records since the last call. Nothing is said twice."""
        models, alerts, scores = (list(waiting.values()) for waiting in self._waiting.values())
        for waiting in self._waiting.values():
            waiting.clear()
        # The largest corrections first, but not those of items with a handful of ratings, which are all prior.
        scores.sort(key=lambda score: -abs(score["score"] - score["raw_mean"]) * min(score["count"], 30) ** 2)
        models = [model for model in models if self._is_news("models", model["category"], model["corrected"])]
        alerts = [alert for alert in alerts if self._is_news("alerts", alert["item_id"], alert["start"])]
        fresh = (score for score in scores if self._is_news("scores", score["item_id"], _state(score)))
        return [
            *_model_lines(models),
            *map(_alert_line, alerts[:LINES_OF_EACH_KIND]),
            *map(_score_line, islice(fresh, LINES_OF_EACH_KIND)),
        ]

    def _is_news(self, topic: str, key: str, state: object) -> bool:
        before, self._shown[topic, key] = self._shown.get((topic, key)), state
        return state != before


def _state(score: Record) -> tuple[int, bool]:
    """Every refit nudges a score. It is shown again only for new ratings, or once herding is found."""
    return score["count"], score["herding_adjustment"] != 0


def _model_lines(models: list[Record]) -> list[str]:
    lines = []
    for corrected, verdict in [(True, "herding found and removed"), (False, "no evidence of herding so far")]:
        if names := [printable(model["category"][:NAME_WIDTH]) for model in models if model["corrected"] == corrected]:
            more = f" and {len(names) - 5} more" if len(names) > 5 else ""
            lines.append(f"Refit: {verdict} in {', '.join(names[:5])}{more}")
    return lines


def _alert_line(alert: Record) -> str:
    return (
        f"Campaign: {alert['count']} ratings averaging {alert['mean']:.1f} on {_name(alert)}, "
        f"which scores {alert['score_with']:.2f} with them and {alert['score_without']:.2f} without"
    )


def _score_line(score: Record) -> str:
    return (
        f"  {_name(score):<{NAME_WIDTH}} {score['count']:>6} ratings   raw {score['raw_mean']:.2f}   "
        f"score {score['score']:.2f} ({score['score_low']:.2f} to {score['score_high']:.2f})   "
        f"herding {score['herding_adjustment']:+.2f}"
    )


def _name(record: Record) -> str:
    return printable((record["title"] or record["item_id"])[:NAME_WIDTH])
