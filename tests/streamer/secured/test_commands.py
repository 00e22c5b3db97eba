"""Every command against a Kafka that has TLS, SASL and ACLs, and a Redis that asks for a certificate and a password."""

import json
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from herdless.settings.service import WITH_PASSWORD
from herdless.stack.ports import free_port
from herdless.tables.connection import connect
from tests.support.secure_servers import PASSWORD, secure_redis
from tests.support.site import LiveSite

pytestmark = pytest.mark.service

WRONG = "wr0ng-and-secret"
PAGES = ("/", "/health/ready", "/metrics", "/v1/models", "/v1/items/lamp/score", "/v1/items/none/score")


@pytest.fixture(scope="module")
def secured(tmp_path_factory, secure):
    """A site with one worker, which logs in with SCRAM. Both servers allow it the least that the docs ask for."""
    folder = tmp_path_factory.mktemp("secured")
    broker, kafka = secure
    with (
        secure_redis(folder / "redis") as (_, redis),
        LiveSite(folder, **kafka | redis | {"kafka_sasl": "SCRAM-SHA-512"}) as site,
    ):
        broker.grant(site.connection.prefix)
        with connect(site.connection) as client:
            client.execute_command("ACL SETUSER default resetkeys", f"~{site.connection.prefix}:*", "-@dangerous")
        rows = [f"u{n},{'lamp' if n % 2 else 'desk'},{1 + n % 5},{1_600_000_000 + n}" for n in range(60)]
        (folder / "ratings.csv").write_text("\n".join(["user_id,item_id,rating,timestamp", *rows]))
        yield site, site.start_worker("--shards", 2)


def variant(site, **changes):
    other = LiveSite(site.folder)
    other.connection = replace(site.connection, **changes)
    return other


def page(worker, path):
    try:
        return urllib.request.urlopen(worker.url + path, timeout=60).read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.read().decode()


def test_every_command_works_and_shows_no_secret(secured):
    (site, worker), shown = secured, []
    plain, scram_256, scram_512 = (variant(site, kafka_sasl=mechanism) for mechanism in WITH_PASSWORD)
    in_url = variant(site, redis=site.connection.redis.replace("//", f"//:{PASSWORD}@"), redis_password=None)

    def run(where, *arguments):
        result = where.run(*arguments)
        shown.extend([result.stdout, result.stderr])
        return result.stdout

    def counts():
        lines = map(json.loads, run(scram_256, "watch", "scores", "--exit").splitlines())
        return {score["item_id"]: score["count"] for score in lines}

    run(plain, "send", "ratings.csv")
    run(scram_256, "status", "--wait")
    assert counts() == {"lamp": 30, "desk": 30}
    assert "default" in run(in_url, "refit")
    assert "60 ratings" in run(scram_512, "export", "saved")
    shown.append(plain.run("evaluate", "live", status=2).stderr)
    assert "no impression has" in shown[-1]  # Which it knows only from reading the tables.
    shown += [page(worker, path) for path in PAGES]
    shown += [" ".join(process.cmdline()) for process in worker.descendants()]
    shown += [path.read_text() for path in (site.folder / "saved").iterdir()]

    with variant(site, kafka_sasl="PLAIN") as second:
        run(plain, "rebuild")
        other = second.start_worker()
        assert json.loads(run(in_url, "status", "--wait", "--json"))["users"] == 60
    assert counts() == {"lamp": 30, "desk": 30}
    assert not [text for text in (*shown, worker.output, other.output) if PASSWORD in text]


def test_wrong_credentials_get_a_clear_message_without_the_secret(secured):
    site, _ = secured
    wrong_url = {"redis": site.connection.redis.replace("//", f"//:{WRONG}@"), "redis_password": None}
    cases = [
        (("worker", "--http-port", free_port()), {"kafka_password": WRONG}, "refused the login"),
        (("worker", "--http-port", free_port()), wrong_url, "refused the password"),
        (("send", "ratings.csv"), {"kafka_password": WRONG, "kafka_sasl": "PLAIN"}, "refused the login"),
        (("watch", "scores"), {"kafka_password": WRONG, "kafka_sasl": "SCRAM-SHA-256"}, "refused the login"),
        (("status",), {"redis_password": WRONG}, "refused the password"),
        (("refit",), {"redis_password": None}, "--redis-password"),
        (("status",), {"redis_ca_file": None}, "certificate"),
        (("status",), {"redis_cert_file": None}, "cannot reach Redis"),
        (("watch", "scores"), {"kafka_ca_file": None}, "TLS"),
    ]

    def refusal(case):
        arguments, changes, remedy = case
        result = variant(site, **changes).run(*arguments, status=1)
        text = result.stdout + result.stderr
        assert remedy in text, (case, text)
        assert not any(word in text for word in (WRONG, PASSWORD, "Traceback")), (case, text)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(refusal, cases))
