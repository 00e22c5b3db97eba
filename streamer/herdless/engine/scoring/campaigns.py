"""Items' campaigns, with moderators' verdicts and what each does to its item's score."""

from dataclasses import dataclass

import numpy as np

from herdless.engine.facts.descriptions import Descriptions, leading
from herdless.engine.facts.logs import Logs
from herdless.engine.scoring.model_set import ModelSet
from herdless.engine.scoring.scores import on_scale
from herdless.events import batches
from herdless.settings.scale import Scale
from herdless_models.arrays import Ints, owners
from herdless_models.herding import histories as marks
from herdless_models.herding.campaign_effects import scores_with_and_without
from herdless_models.herding.campaigns import find_campaigns
from herdless_models.herding.histories import Histories

_MARKS = {batches.UNDO: 0, batches.GENUINE: marks.GENUINE, batches.FAKE: marks.FAKE}
_WORDS = {marks.GENUINE: "genuine", marks.FAKE: "fake"}


@dataclass(frozen=True)
class Campaign:
    row: int
    """Of its item."""
    ratings: Ints
    """Their places among the flat entries of the logs."""
    start: int
    end: int
    """The times of the first and the last, in µs."""
    held_back: int
    """How many ratings' worth is left out of the default model's score."""
    judged: int
    """How many have a verdict."""
    verdict: str | None
    """`genuine` or `fake`, if verdicts cover them all: the word that stands on most."""
    score_with: float
    score_without: float
    """The item's score if they all counted, and if none did. Its other campaigns stay as they are."""


def judged_histories(logs: Logs, about: Descriptions, scale: Scale) -> Histories:
    """Of the items in `about`, with the verdict on each rating's time. Where periods overlap, the later word stands."""
    histories = logs.as_seen(scale)
    if not any(about.judged.values):
        return histories
    verdicts, times, marked = about.verdicts(), logs.times, np.zeros(len(histories.levels), np.uint8)
    for row, start, end, verdict in np.transpose([verdicts.item.codes, verdicts.start, verdicts.end, verdicts.verdict]):
        first, own = logs.starts[row], times[logs.starts[row] : logs.starts[row + 1]]
        marked[first + own.searchsorted(start) : first + own.searchsorted(end, "right")] = _MARKS[verdict]
    return histories.having(verdict=marked)


def campaigns_in(logs: Logs, about: Descriptions, models: ModelSet, scale: Scale) -> list[Campaign]:
    """Those in the whole `logs` of the items in `about`, by item and time."""
    histories = judged_histories(logs, about, scale)
    found = find_campaigns(histories)
    if not len(found):
        return []
    category, (index, starts) = leading(about.category), found.members(histories)
    scores = on_scale(scores_with_and_without(models.select(category)[0], category.codes, histories, found), scale)
    held = np.bincount(owners(starts), found.held_back(histories)[index], len(found))
    times, marked = histories.column("time"), histories.column("verdict")
    return [
        Campaign(row, own, int(times[own[0]]), int(times[own[-1]]), round(count), *_verdict(marked[own]), *pair)
        for row, own, count, pair in zip(
            found.item.tolist(), np.split(index, starts[1:-1]), held, scores.T.tolist(), strict=True
        )
    ]


def _verdict(marked: Ints) -> tuple[int, str | None]:
    return int(np.count_nonzero(marked)), _WORDS[int(np.bincount(marked).argmax())] if marked.all() else None
