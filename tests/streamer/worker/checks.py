"""What must hold of a settled deployment."""

import json
from collections import defaultdict


def assert_outputs_match(site, reference):
    scores, lists, seen = site.latest("scores"), site.latest("recommendations"), reference.seen()
    assert {item: score["histogram"] for item, score in scores.items()} == reference.histograms()
    assert all(score["category"] == reference.categories[item].split("|")[0] for item, score in scores.items())
    assert lists.keys() == seen.keys()
    for user, record in lists.items():
        assert not {item["item_id"] for item in record["items"]} & reference.unavailable
        assert not {item["item_id"] for item in record["items"] if item["reason"] != "again"} & seen[user]


def assert_versions_never_fall(site, topic):
    versions = defaultdict(list)
    for record in site.records(topic):
        if record.value:
            versions[record.key].append(json.loads(record.value)["version"])
    assert versions
    assert all(each == sorted(each) for each in versions.values())


def stored_bytes(site):
    """Every key, field and value of the deployment in Redis, end to end."""
    client, parts = site.tables().client, []
    # SCAN may give a key twice, if the shared Redis resizes its table meanwhile.
    for key in set(client.scan_iter(f"{site.connection.prefix}:*")):
        kind = client.type(key)
        if kind == b"hash":
            parts += [part for pair in client.hgetall(key).items() for part in pair]
        elif kind == b"zset":
            parts += client.zrange(key, 0, -1)
        else:
            parts += client.smembers(key) if kind == b"set" else [client.get(key) or b""]
    return b"".join(parts)
