"""Metrics, and the alert rules under Prometheus's own checker."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.streamer.http.shop import CHOICES
from tests.support.servers import unavailable, wait_until

ROOT = Path(__file__).parents[3]
RULES = ROOT / "deploy/prometheus/rules.yml"
MANUAL = (ROOT / "docs/monitoring.md").read_text("utf-8")
REQUESTS = 'herdless_http_request_seconds_count{route="/v1/top",status="%d"}'

HEALTHY = {
    "up{}": "1+0x120",
    "herdless_ready{}": "1+0x120",
    "herdless_lag_records{}": "9000000-50000x120",
    'herdless_events_total{kind="ratings"}': "0+1000x120",
    'herdless_dead_letters_total{kind="ratings"}': "0+1x120",
    "herdless_refit_failed{}": "0+0x120",
    "herdless_refit_timestamp_seconds{}": "0+60x120",
    REQUESTS % 200: "0+1000x120",
    REQUESTS % 503: "0+1x120",
}
TROUBLES = [
    ({}, []),
    ({"herdless_ready{}": "0+0x120"}, ["HerdlessNoWorker", "HerdlessWorkerNotReady"]),
    ({"herdless_ready{}": "1", "up{}": "0+0x120"}, ["HerdlessNoWorker", "HerdlessWorkerNotReady"]),
    ({"herdless_lag_records{}": "0+5000x120"}, ["HerdlessFallingBehind"]),
    ({'herdless_dead_letters_total{kind="ratings"}': "0+50x120"}, ["HerdlessDeadLetters"]),
    ({"herdless_refit_failed{}": "1+0x120"}, ["HerdlessRefitFailing"]),
    ({"herdless_refit_timestamp_seconds{}": "0+0x120"}, ["HerdlessModelsStale"]),
    ({REQUESTS % 503: "0+50x120"}, ["HerdlessHttpErrors"]),
    ({'herdless_refusing_all{kind="ratings"}': "1+0x120"}, ["HerdlessRefusingAll"]),
    ({"herdless_settings_overruled{}": "1+0x120"}, ["HerdlessSettingsDiffer"]),
]


@pytest.fixture(scope="module")
def promtool():
    path = shutil.which("promtool") or unavailable("there is no promtool on PATH; Debian's prometheus package has it")

    def run(*arguments, text=None):
        done = subprocess.run([path, *arguments], input=text, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def samples(api):
    families = text_string_to_metric_families(api.ask("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_metrics_count_what_happened(api, scores):
    api.get("/v1/items/kettle/score")
    wait_until(lambda: samples(api)["herdless_events_total", "choices"] == len(CHOICES), "the worker's report")
    found = samples(api)
    assert found["herdless_events_total", "ratings"] == sum(score["count"] for score in scores.values())
    assert found["herdless_dead_letters_total", "ratings"] == 1
    assert found["herdless_http_request_seconds_count", "/v1/items/{id}/score", "200"] >= 1
    assert set(re.findall(r"herdless_\w+", RULES.read_text())) <= {name for name, *_ in found}
    wait_until(lambda: api.get("/v1/status")["traffic"][-1]["dead_letters"] == 1, "a sample of the traffic")


def test_a_lone_worker_holds_as_many_shards_as_there_are(api):
    assert [worker["shards"] for worker in api.get("/v1/status")["workers"]] == [2]
    assert samples(api)["herdless_shards",] == 2


def test_promtool_accepts_the_metrics_and_the_manuals_configuration(api, promtool, tmp_path):
    promtool("check", "metrics", text=api.ask("/metrics").text)
    shutil.copy(RULES, tmp_path)
    (tmp_path / "token").write_text("token")
    (tmp_path / "prometheus.yml").write_text(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])
    promtool("check", "config", tmp_path / "prometheus.yml")


def test_each_alert_fires_for_its_own_trouble_alone(promtool, tmp_path):
    tests = [
        {
            "interval": "1m",
            "input_series": [
                {"series": name.replace("{", '{job="herdless",instance="one",'), "values": values}
                for name, values in (HEALTHY | changes).items()
            ],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "110m",
                    "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts],
                }
            ],
        }
        for changes, alerts in TROUBLES
    ]
    (tmp_path / "tests.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests}))
    promtool("test", "rules", tmp_path / "tests.yml")
    declared = set(re.findall(r"alert: (\w+)", RULES.read_text()))
    assert (
        declared == {name for _, alerts in TROUBLES for name in alerts} == set(re.findall(r"`(Herdless\w+)`", MANUAL))
    )
