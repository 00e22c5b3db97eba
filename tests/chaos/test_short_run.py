import json

import pytest

from tests.chaos.runs import run, stage
from tests.chaos.traffic import WITHDRAWN, Traffic
from tests.chaos.traps import NO_OFFSET_CHECK
from tests.chaos.verdict import faults_in
from tests.support.brokers import Brokers
from tests.support.processes import listening
from tests.support.reference import Reference
from tests.support.servers import running_kafka

SCHEDULE = [
    ("exception", "ingest during send"),
    ("kill", "users before commit"),
    ("drop_reply", "items"),
    ("break_refit", "nan"),
    ("freeze_and_roll_back", "scores before send"),
    ("exception", "lists before transaction ends"),
    ("fill_redis",),
    ("restart_broker", "kill"),
    ("drop_reply", "users"),
    ("fail_over_redis", "crashed"),
    ("exception", "users during send"),
    ("restart_redis",),
]


def test_faults_under_load_lose_nothing_and_count_nothing_twice(tmp_path):
    # The broker is killed and started again, so this also shows that it finds its data in a folder with an odd name.
    with running_kafka(tmp_path / "Zoë's data: #1, 2") as kafka:
        assert [host for host, _ in listening(kafka.pid)] == ["127.0.0.1"] * 2
        outcome = run(
            tmp_path, Brokers([kafka]), Traffic(1, users=3000, items=200), SCHEDULE, seed=1, events=30_000, shards=3
        )
    assert outcome.problems == []
    assert list((kafka.folder / "data").glob("*.ratings-0"))


def test_the_suite_fails_without_the_offset_check(tmp_path, kafka):
    traffic = Traffic(1, users=3000, items=200)
    events = traffic.chunk(5000)
    with stage(tmp_path, kafka, shards=2, variables={NO_OFFSET_CHECK: "1"}) as (rig, _, _):
        rig.add_worker()
        rig.wait_until_ready()
        # Ratings alone until the trap has sprung: a step of choices or erasures may have no deltas to repeat.
        trap = rig.arm("users before commit", "raise")
        rig.produce("ratings", events["ratings"])
        rig.victim_of(trap)
        rig.produce("choices", events["choices"])
        rig.settle()
        problems = faults_in(rig, traffic)
    assert any(problem.startswith("stored histograms") for problem in problems), problems


@pytest.mark.parametrize("fixed", [False, True])
def test_the_fast_reference_agrees_with_the_plain_one(fixed):
    traffic, events = Traffic(2, users=50, items=20, fixed=fixed), {"ratings": [], "choices": [], "erasures": []}
    for _ in range(400):
        for name, values in traffic.chunk(20).items():
            events[name] += [json.loads(value) for value in values if value not in traffic.bad]
    plain = Reference(**events)
    ratings = {(f"u{user}", f"i{item}"): stars for user, item, _, stars in traffic.ratings().T if stars != WITHDRAWN}
    assert ratings == plain.ratings
    assert sorted((f"u{user}", f"i{item}") for user, item, _ in traffic.choices().T) == sorted(plain.choices.elements())
