"""The loop of `campaigns.find_campaigns`."""

import math
from typing import Any

import numpy as np

from herdless_models.arrays import Bools, Floats, Ints
from herdless_models.compiled import kernel
from herdless_models.herding.campaigns import DAY, SECOND, CampaignParameters, Watch

HOUR = 3_600_000_000
UNKNOWN_GAP = DAY
"""Ratings without times are never a campaign. For the pace of those that follow them, they lie this far apart."""
UNKNOWN_ITEM = 2.0
"""An item with no history is taken to have had this many ratings, with the shares below."""
AT_END = (0.25, 0.75)
NEWCOMERS = 0.9


@kernel
def search(
    end: Ints,
    time: Ints,
    timed: Bools,
    newcomer: Bools,
    starts: Ints,
    watch: Watch,
    held: Floats,
    p: CampaignParameters,
) -> Ints:
    """Set `held`, and give a row of item, first, stop and end for each campaign."""
    runs, current = np.empty((16, 4), np.int64), np.empty(2, np.int64)
    count = 0
    for item in range(len(watch)):
        w = watch[item]
        current[0] = current[1] = -1
        for at in range(starts[item], starts[item + 1]):
            gap = _gap(w, time[at]) if timed[at] and w.latest else UNKNOWN_GAP * (w.ratings > 0)
            suspect = _weigh_arrival(w, time[at], gap if timed[at] else math.inf, newcomer[at], p)
            lasting = time[at] - w.rush_start > p.longest
            for side in range(2):
                _weigh_level(w, side, side == end[at], p)
                if lasting or not w.found[side]:
                    w.found[side], current[side] = 0, -1
                if side != end[at] or not suspect or lasting:
                    continue
                if w.run_ratings[side] > p.fewest:
                    w.found[side] = max(w.found[side], _sureness(w, side, p))
                if w.found[side]:
                    held[at], position = w.found[side], at - starts[item]
                    if current[side] < 0:
                        if count == len(runs):
                            runs = np.concatenate((runs, runs))
                        current[side], count = count, count + 1
                    run = runs[current[side]]
                    run[0], run[2], run[3] = item, position + 1, side
                    run[1] = max(position + np.int64(w.run_first[side]) - np.int64(w.ratings), 0)
            _learn(w, 1 - max(w.found[0], w.found[1]), end[at], gap, newcomer[at], p)
            if timed[at]:
                w.latest = max(w.latest, time[at]) if w.latest else time[at]
            w.ratings += 1
    return runs[:count]


@kernel
def _gap(w: Any, time: int) -> float:
    """Since the last rating. Ratings that give the same whole hour are taken to give only their day."""
    w.ties = w.ties + 1 if time == w.latest and time % HOUR == 0 else 0
    return float(DAY / (w.ties + 1) ** 1.5 if w.ties else max(time - w.latest, 0) + SECOND)


@kernel
def _weigh_arrival(w: Any, time: int, gap: float, newcomer: bool, p: CampaignParameters) -> bool:
    """Add the evidence of pace and newness, and say whether this rating is one that a campaign might have sent."""
    usual_gaps, newness_before = math.inf, w.newness
    if w.usual_ratings > 1:
        usual_gaps = gap * (w.usual_ratings - 1) / (w.usual_time + SECOND)
    if usual_gaps > 20:
        w.pace = w.newness = 0
    else:
        pace = math.log(0.7 * p.quick) + (1 - p.quick) * usual_gaps
        if usual_gaps < 0.5:
            pace += math.log(1 + 0.3 * p.very_quick / (0.7 * p.quick) * math.exp((p.quick - p.very_quick) * usual_gaps))
        usual = (w.usual_newcomers + UNKNOWN_ITEM * NEWCOMERS) / (w.usual_ratings + UNKNOWN_ITEM)
        pace += w.pace
        newness = w.newness + _evidence(newcomer, usual, p) - p.newness_fading * usual_gaps
        most = p.arrival_evidence + p.reserve
        if max(pace, newness) > most:
            most += p.per_history * math.log1p(w.ratings / 100)
        w.pace, w.newness = min(max(pace, 0), most), min(max(newness, 0), most)
    if not (w.pace > 0 or min(w.newness, newness_before) > 0):
        w.rush_start, w.rush_first = time, w.ratings
        w.level[0] = w.level[1] = w.found[0] = w.found[1] = 0
    return bool(usual_gaps < 1 or (newcomer and w.newness > 0))


@kernel
def _weigh_level(w: Any, side: int, hit: bool, p: CampaignParameters) -> None:
    if w.level[side] == 0:
        if not hit:
            return
        w.run_first[side], w.run_ratings[side] = w.ratings, 0
    usual = (w.usual_at_end[side] + UNKNOWN_ITEM * AT_END[side]) / (w.usual_ratings + UNKNOWN_ITEM)
    w.level[side] = max(w.level[side] + _evidence(hit, usual, p), 0)
    w.run_ratings[side] += hit
    if w.found[side] == 1:
        w.level[side] = min(w.level[side], p.level_evidence + p.reserve)
    if w.level[side] == 0:
        w.found[side] = 0


@kernel
def _evidence(hit: bool, usual: float, p: CampaignParameters) -> float:
    """That a rating is from a campaign, given whether it has a trait that all bought ones and some usual ones have."""
    if not hit:
        return math.log(1 - p.foreign_share)
    return math.log(1 - p.foreign_share + p.foreign_share / max(usual, 0.02))


@kernel
def _sureness(w: Any, side: int, p: CampaignParameters) -> float:
    """From 0 to 1, by the weaker of the two kinds of evidence."""
    level, arrival = w.level[side] - p.level_evidence, w.pace + w.newness - p.arrival_evidence
    if min(level, arrival) <= 0:
        return 0.0
    history = p.per_history * math.log1p(w.ratings / 100)
    rush = p.per_rush * math.log1p((w.run_first[side] - w.rush_first) / 4)
    doubt = p.level_doubt + p.thin_doubt / (1 + w.run_first[side])
    return float(min(max(min((level - history - rush) / doubt, (arrival - history) / p.arrival_doubt), 0), 1))


@kernel
def _learn(w: Any, say: float, end: int, gap: float, newcomer: bool, p: CampaignParameters) -> None:
    kept = 1 - say * min(1 / p.memory_ratings, gap / p.memory_time)
    w.usual_ratings = kept * w.usual_ratings + say
    w.usual_newcomers = kept * w.usual_newcomers + say * newcomer
    w.usual_time = kept * w.usual_time + say * gap
    for side in range(2):
        w.usual_at_end[side] = kept * w.usual_at_end[side] + say * (side == end)
