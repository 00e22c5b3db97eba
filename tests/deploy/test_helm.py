import json
import subprocess
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor

from herdless.cli.commands.worker import command as worker
from tests.support.tools import tool

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm"
SERVERS = {"kafka": "a:9092,b:9092", "redis": "redis://redis:6379"}
MINIMAL = {"image": {"repository": "example/herdless"}, "settings": SERVERS | {"private_network": True}}
SECURED = MINIMAL | {
    "settings": SERVERS
    | {"kafka_sasl": "SCRAM-SHA-512", "kafka_username": "worker", "prefix": "shop", "shards": 4, "refresh_rate": 10**6},
    "secret": {"name": "vault", "keys": {"http_token": "token", "kafka_password": "kafka", "redis_password": "redis"}},
    "authorities": {"kafka": {"name": "kafka-ca", "key": "ca.crt"}, "redis": {"name": "redis-ca", "key": "ca.crt"}},
    "autoscaling": {"enabled": True, "lagPerReplica": 2_000_000},
}
OAUTH = SECURED | {
    "settings": SECURED["settings"] | {"kafka_sasl": "OAUTHBEARER", "kafka_token_url": "https://id.example/token"},
    "certificates": {"kafka": "kafka-client", "redis": "redis-client"},
}
MSK = MINIMAL | {
    "settings": MINIMAL["settings"] | {"kafka_sasl": "AWS_MSK_IAM", "kafka_aws_region": "eu-west-1"},
    "serviceAccountName": "herdless",
    "autoscaling": {"enabled": True},
}


def helm(values, *arguments):
    command = [tool("helm", "kubernetes-helm >=3.14"), *arguments, CHART, "--values", "-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def rendered(values):
    result = helm(values, "template", "shop")
    assert result.returncode == 0, result.stderr
    return {manifest["kind"]: manifest for manifest in yaml.safe_load_all(result.stdout)}


def container(manifests):
    (only,) = manifests["Deployment"]["spec"]["template"]["spec"]["containers"]
    return only


@pytest.mark.parametrize("values", [MINIMAL, SECURED, OAUTH, MSK])
def test_the_chart_passes_lint_and_the_worker_takes_its_settings(values):
    linted = helm(values, "lint", "--strict")
    assert linted.returncode == 0, linted.stdout
    options = {option.envvar: option for option in worker.params}
    for variable in container(rendered(values))["env"]:
        assert variable["name"] in options
        if "value" in variable:
            options[variable["name"]].type.convert(variable["value"], None, None)


def test_the_pod_runs_this_version_with_probes_behind_the_service():
    manifests = rendered(MINIMAL)
    pod = container(manifests)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert pod["image"] == f"example/herdless:{version}"
    assert pod["livenessProbe"]["httpGet"]["path"] == "/health/live"
    assert pod["readinessProbe"]["httpGet"]["path"] == "/health/ready"
    assert manifests["Service"]["spec"]["selector"] == manifests["Deployment"]["spec"]["template"]["metadata"]["labels"]
    assert "ScaledObject" not in manifests


def test_secrets_are_references_and_authorities_are_mounted():
    pod = container(rendered(SECURED))
    variables = {variable.pop("name"): variable for variable in pod["env"]}
    assert variables["HERDLESS_HTTP_TOKEN"] == {"valueFrom": {"secretKeyRef": {"name": "vault", "key": "token"}}}
    mounts = {mount["mountPath"] for mount in pod["volumeMounts"]}
    assert str(Path(variables["HERDLESS_KAFKA_CA_FILE"]["value"]).parent) in mounts


def test_scaling_follows_the_groups_lag_beyond_the_shards():
    manifests = rendered(SECURED)
    scaling = manifests["ScaledObject"]["spec"]
    assert scaling["maxReplicaCount"] == 8 and "replicas" not in manifests["Deployment"]["spec"]
    (trigger,) = scaling["triggers"]
    expected = {"consumerGroup": "shop", "lagThreshold": "2000000", "sasl": "scram_sha512", "tls": "enable"}
    assert trigger["metadata"].items() >= expected.items()
    assert trigger["authenticationRef"]["name"] == manifests["TriggerAuthentication"]["metadata"]["name"]
    login = manifests["TriggerAuthentication"]["spec"]
    assert [source["parameter"] for source in login["env"] + login["secretTargetRef"]] == ["username", "password", "ca"]
    assert "TriggerAuthentication" not in rendered(MINIMAL | {"autoscaling": {"enabled": True}})


def test_certificates_and_tokens_reach_the_worker_and_the_scaler():
    manifests = rendered(OAUTH)
    pod, login = container(manifests), manifests["TriggerAuthentication"]["spec"]
    files = [Path(variable["value"]) for variable in pod["env"] if variable["name"].endswith("_FILE")]
    mounts = {mount["mountPath"]: mount["name"] for mount in pod["volumeMounts"]}
    volumes = {volume["name"] for volume in manifests["Deployment"]["spec"]["template"]["spec"]["volumes"]}
    assert len(files) == 6 and {mounts[str(file.parent)] for file in files} <= volumes
    assert {source["name"] for source in login["env"]} <= {variable["name"] for variable in pod["env"]}
    parameters = {source["parameter"] for source in login["env"] + login["secretTargetRef"]}
    assert parameters == {"username", "password", "oauthTokenEndpointUri", "ca", "cert", "key"}

    manifests = rendered(MSK)
    expected = {"sasl": "oauthbearer", "saslTokenProvider": "aws_msk_iam", "awsRegion": "eu-west-1", "tls": "enable"}
    assert manifests["ScaledObject"]["spec"]["triggers"][0]["metadata"].items() >= expected.items()
    assert manifests["Deployment"]["spec"]["template"]["spec"]["serviceAccountName"] == "herdless"


def test_twice_as_many_workers_as_shards_each_hold_tables():
    partitions = {"choices": 4, "internal.0.items": 4, "internal.0.users": 4, "ratings": 4, "erasures": 1}
    cluster = SimpleNamespace(partitions_for_topic=lambda topic: set(range(partitions[topic])))
    members = dict.fromkeys("abcdefgh", RoundRobinPartitionAssignor.metadata(list(partitions)))
    dealt = RoundRobinPartitionAssignor.assign(cluster, members).values()
    assert [sum("internal" in place.topic for place in share.partitions()) for share in dealt] == [1] * 8


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"kafka": ""}, "Set settings.kafka"),
        ({"private_network": False}, "secret.keys.http_token"),
        ({"kafka_password": "open"}, "secret.keys"),
        ({"redis": "redis://:open@redis"}, "secret.keys.redis_password"),
        ({"kafka_sasl": "PLAIN"}, "kafka_username"),
        ({"kafka_sasl": "AWS_MSK_IAM"}, "kafka_aws_region"),
    ],
)
def test_values_that_cannot_work_or_would_leak_are_refused(settings, remedy):
    result = helm(MINIMAL | {"settings": MINIMAL["settings"] | settings}, "template", "shop")
    assert result.returncode != 0 and remedy in result.stderr


def test_the_manuals_example_renders():
    example = (ROOT / "docs/deployment.md").read_text().partition("```yaml")[2].partition("```")[0]
    assert "ScaledObject" in rendered(yaml.safe_load(example))
