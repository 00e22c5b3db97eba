"""One step of publishing for item shards: merge logs, score, look for campaigns, send, and store."""

import msgspec
import numpy as np

from herdless.engine.facts.logs import Logs
from herdless.engine.scoring.alerts import Alert, find_alerts
from herdless.engine.scoring.directory import Directory
from herdless.engine.scoring.scores import RatedItems, Scored, score_items, score_records
from herdless.kafka.producer import Record
from herdless.tables import alerts, items, summaries
from herdless.tables.packing import pack_rows, unpack_rows
from herdless.tables.writes import Writes
from herdless.worker.claims import ClaimedShards
from herdless_models.arrays import Bools, Ints, Keys, pick, present

MERGE_FRACTION = 8
"""News merges a log once one entry in this many is unmerged, which bounds the amortised work per rating."""
STEP_RATINGS = 100_000
MOVE = 0.0002
"""The share of the scale by which a score or its interval must move for an idle item to be published again."""

_encode = msgspec.json.Encoder().encode
_random = np.random.default_rng(0)


async def refresh_items(
    shards: ClaimedShards, keys: Keys, waiting: list[int] | None = None, resend_after: int | None = None
) -> Keys:
    """Refresh as many of these sorted keys as fit in a step, and give the rest.

    With `waiting`, the sizes of the shards' dirty sets, the items have news: all are published, and only the logs that
    are due are merged. Otherwise every log is merged, and only the scores that this or a new model moves are published,
    with all those whose model has a version above `resend_after`.
    """
    context, news = shards.context, waiting is not None
    scale, models = context.tables.scale, context.view.models
    before, after = Writes(), Writes()
    blobs = shards.read(keys, *summaries.TABLES, "directory", "alerts")
    # An item whose name has not arrived yet is marked again when it does.
    known = np.flatnonzero(present(blobs[0]))
    stored = summaries.StoredItems.unpack([pick(column, known) for column in blobs[:3]], scale.levels)
    heads = stored.heads
    merge = stored.newly_judged | (heads.unmerged * MERGE_FRACTION >= np.maximum(heads.counts * news, 1))
    if not news:
        # Any log's alerts may be in doubt.
        merge |= present(pick(blobs[-1], known))
    now = ~merge | _fitting((heads.counts + heads.unmerged) * merge)
    taken: Keys = np.delete(keys, known[~now])
    left_over: Keys = keys[known[~now]]
    if not now.all():
        known, stored, merge = known[now], stored.take(np.flatnonzero(now)), merge[now]
    _, head_blobs, _, entry_blobs, alert_blobs = (pick(column, known) for column in blobs)
    keys, heads = keys[known], stored.heads
    if len(keys):
        version, merged = shards.next_version(), np.flatnonzero(merge)
        rated, logs = stored.current(shards, merge, scale)
        _store(after, keys, stored, rated, logs, merge)
        directory, scored = score_items(rated, models, scale)
        moved, relisted = _compare(directory, unpack_rows(Directory, entry_blobs), MOVE * (scale.high - scale.low))
        if resend_after is not None:
            moved |= scored.model_version > resend_after
        due = np.flatnonzero(moved | relisted | news | (rated.latest != heads.latest))
        after.put("directory", keys[due], pack_rows(directory.take(due)))

        had_record = present(head_blobs)
        found = find_alerts(logs.take(merged), rated.about.take(merged), models, scale, version)
        outputs = {
            "scores": _scores(directory, scored, due[had_record[due]], version),
            "alerts": _alerts(keys, alert_blobs, merged, *found, before, after),
        }
        await shards.send(outputs, before)
        for shard, rows in shards.split(keys[due]):
            shard.state.relistings += bool(relisted[due[rows]].any())
            shard.state.changes += len(rows) * news
    if waiting is not None:
        shards.drain(after, waiting, taken)
    shards.commit(after)
    return left_over


def _store(
    writes: Writes, keys: Keys, stored: summaries.StoredItems, rated: RatedItems, logs: Logs, merge: Bools
) -> None:
    """The logs that were merged, and the summaries that have changed."""
    heads = stored.heads
    rewritten, chunks = np.flatnonzero(merge & (heads.unmerged > 0)), heads.chunks.copy()
    if len(rewritten):
        chunks[rewritten] = items.put_merged(writes, keys, heads, logs, rewritten)
    changed = np.flatnonzero(merge | stored.behind)
    writes.put("summaries", keys[changed], pick(summaries.pack(rated, chunks), changed))
    writes.remove("stale", keys[merge])
    writes.add("stale", keys[~merge & (heads.unmerged > 0)])


def _fitting(size: Ints) -> Bools:
    """Which logs of these sizes fit in a step. At random: in order of key, a backlog would starve the last items."""
    order, fits = _random.permutation(len(size)), np.empty(len(size), bool)
    fits[order] = np.cumsum(size[order]) - size[order] < STEP_RATINGS
    return fits


def _compare(new: Directory, held: Directory, tolerance: float) -> tuple[Bools, Bools]:
    """Whether each item's score differs from its stored entry, and whether its listing does."""
    rows = np.searchsorted(new.keys, held.keys)
    moved, relisted, known = np.ones(len(new), bool), np.zeros(len(new), bool), new.take(rows)
    numbers = ("count", "first_seen", "score", "score_low", "score_high", "herding_adjustment", "campaign_adjustment")
    moved[rows] = np.any([np.abs(getattr(known, name) - getattr(held, name)) > tolerance for name in numbers], axis=0)
    relisted[rows] = (known.category.keys != held.category.keys) | (known.available != held.available)
    relisted[rows] |= (known.title.keys != held.title.keys) | (known.tags.keys != held.tags.keys)
    relisted[rows] |= known.deleted != held.deleted
    return moved, relisted


def _scores(directory: Directory, scored: Scored, rows: Ints, version: int) -> tuple[Keys, list[Record]]:
    rated, gone = rows[directory.count[rows] > 0], rows[directory.count[rows] == 0]
    scores = score_records(directory, scored, rated, version)
    records: list[Record] = [(score.item_id.encode(), _encode(score), None) for score in scores]
    records += [(name.encode(), None, None) for name in directory.name[gone].tolist()]
    return directory.keys[np.concatenate([rated, gone])], records


def _alerts(
    keys: Keys, stored: list[bytes | None], merged: Ints, found: list[Alert], owner: Ints, before: Writes, after: Writes
) -> tuple[Keys, list[Record]]:
    """The records that bring the alerts topic up to date for the `merged` rows, of which `owner` gives each alert's."""
    campaigns: dict[int, alerts.Alerts] = {row: {} for row in merged.tolist() if stored[row]}
    for row, alert in zip(merged[owner].tolist(), found, strict=True):
        campaigns.setdefault(row, {})[alert.key] = alert
    rows: list[int] = []
    records: list[Record] = []
    for row, current in campaigns.items():
        held, item = alerts.unpack(stored[row]), keys[[row]]
        if changes := alerts.news(held, current):
            before.put("alerts", item, [alerts.pack(held | dict.fromkeys(changes))])
            if current:
                after.put("alerts", item, [alerts.pack({key: changes.get(key) or held[key] for key in current})])
            else:
                after.delete("alerts", item)
            rows += [row] * len(changes)
            records += [(key.encode(), _encode(alert) if alert else None, None) for key, alert in changes.items()]
    return keys[rows], records
