"""Scores in the stream: while a campaign lasts, and against those of a file."""

import json
import time
from dataclasses import replace

import numpy as np
import pytest

from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.facts.rules import stamp_of
from herdless.events.limits import DAY, SECOND
from herdless.events.texts import keys_of
from herdless.tables import entries
from herdless.worker.agents.items import ItemAgent
from herdless.worker.publishing.scores import ItemPublisher
from herdless_models.arrays import owners
from herdless_models.herding.simulate import World, simulate
from tests.streamer.worker.test_steps import listed, no_pacing, rated, rounds  # noqa: F401
from tests.support.events import columns

LAMP, START = keys_of(["lamp"]), 1_600_000_000 * SECOND


def ratings(first, times, levels):
    deltas, keys = rated("lamp", first, first + len(times))
    return replace(deltas, stamp=stamp_of(times, levels)), keys


def test_a_live_bomb_is_capped_without_reading_the_history_and_a_verdict_takes_effect_at_once(context, monkeypatch):
    async def never(*_):
        pass

    def counted(chunks, most=None):
        logs = unpack_logs(chunks, most)
        read.append(len(logs.user))
        return logs

    def score():
        return context.tables.scores(LAMP, context.view.models, 0)[0]

    read, unpack_logs, end = [], entries.unpack_logs, START + 2001 * DAY
    monkeypatch.setattr(ItemPublisher, "_merge_stale", never)
    with rounds(ItemAgent(context)) as play:
        play(listed("lamp"), ratings(0, START + DAY * np.arange(2000), 3 + np.arange(2000) % 2))
        before = score()
        monkeypatch.setattr(entries, "unpack_logs", counted)
        for first in range(0, 200, 20):
            play(ratings(2000 + first, end + SECOND * np.arange(first, first + 20), np.zeros(20, int)))
            assert before.score - context.tables.directory(LAMP).score[0] < 0.015
        assert max(read) == 20
        assert score().campaign_adjustment == pytest.approx(before.raw_mean - score().raw_mean, abs=0.015)

        verdict = {"item_id": "lamp", "start": end // SECOND, "end": end // SECOND + 3600, "verdict": "genuine"}
        about = Descriptions.of(columns("verdicts", [verdict]))
        play((about, about.keys))
        assert (score().campaign_adjustment, score().count) == (0, 2200)
        assert [(alert.count, alert.verdict) for alert in context.tables.alerts()] == [(200, "genuine")]


def test_kafka_and_a_file_give_the_same_scores(site, tmp_path):
    """Herded, with weights, campaigns and verdicts, and sent out of order in three waves."""
    rng, now = np.random.default_rng(0), int(time.time()) - 86_400
    histories = simulate(World(items=1500, median_ratings=12, herding="constant", strength=0.6), rng)[0]
    item = owners(histories.starts)
    times = np.concatenate([np.sort(rng.choice(10**8, size, replace=False)) for size in histories.lengths])
    users = np.concatenate([rng.choice(3000, size, replace=False) for size in histories.lengths])
    events = [
        {"user_id": f"u{user}", "item_id": f"i{row}", "rating": level + 1, "timestamp": now - 10**8 + at, "weight": w}
        for user, row, level, at, w in zip(
            *(each.tolist() for each in (users, item, histories.levels, times)),
            rng.choice([1, 1, 1, 0.5], len(item)).tolist(),
            strict=True,
        )
    ]
    bombed = [f"i{row}" for row in np.argsort(-histories.histograms()[:, 4])[:3]]
    events += [
        {"user_id": f"{name}-{k}", "item_id": name, "rating": 1, "timestamp": now + k, "weight": 1}
        for name in bombed
        for k in range(30)
    ]
    verdicts = [
        {"item_id": name, "start": now, "end": now + 60, "verdict": word}
        for name, word in zip(bombed, ["fake", "genuine"], strict=False)
    ]
    site.start_worker("--shards", 2)
    site.produce("verdicts", verdicts)
    for wave in np.array_split(rng.permutation(len(events)), [len(events) - 2000, len(events) - 50]):
        site.produce("ratings", [events[row] for row in wave])
    site.settle()

    for name, records in ("ratings", events), ("verdicts", verdicts):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    out = tmp_path / "scores.jsonl"
    site.run("score", tmp_path / "ratings.jsonl", "--verdicts", tmp_path / "verdicts.jsonl", "--out", out)
    filed = {score["item_id"]: score for score in map(json.loads, out.read_text().splitlines())}
    published, tables = site.latest("scores"), site.tables()
    served = {score.item_id: score for score in tables.scores(np.sort(keys_of(list(filed))), tables.fits.scores(), 0)}
    assert published.keys() == filed.keys()
    assert max(abs(score["herding_adjustment"]) for score in filed.values()) > 0.1
    assert [filed[name]["campaign_adjustment"] > 0 for name in bombed] == [True, False, True]
    for field in "score", "score_low", "score_high", "score_now", "herding_adjustment", "campaign_adjustment":
        wanted = [score[field] for score in filed.values()]
        assert [getattr(served[name], field) for name in filed] == pytest.approx(wanted, abs=1e-5)
        assert [published[name][field] for name in filed] == pytest.approx(wanted, abs=0.002)
