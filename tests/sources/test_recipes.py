"""The three recipes of docs/sources.md, followed on one real worker."""

import json
import re
import tomllib
from contextlib import closing
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from kafka import TopicPartition

from herdless.cli.commands.check import command as check_command
from herdless.events.texts import keys_of
from herdless.kafka import clients
from herdless.kafka.topics import Topics
from herdless.settings.service import OUTPUTS
from tests.sources.captured import TABLES, captured, truth
from tests.sources.recipes import debezium_config, listed_titles, recipe
from tests.sources.records import Read
from tests.support.registry import serializer, small_registry
from tests.support.servers import wait_until
from tests.support.site import LiveSite


@pytest.fixture
def registry():
    with small_registry() as server:
        yield server


@pytest.fixture
def site(tmp_path, kafka, redis_server, registry):
    # These become variables, which override the file.
    settings = {
        "schema_registry": registry.url,
        "output_format": tomllib.loads(recipe("Avro")["toml"])["output_format"],
    }
    with LiveSite(tmp_path, kafka=kafka.address, redis=redis_server.url, **settings) as live:
        yield live


def produce(site, topic, records):
    """Each is a key, a value and a partition."""
    with Topics(site.connection) as topics, closing(clients.producer(site.connection)) as producer:
        if topic not in topics.existing():
            with closing(clients.admin(site.connection)) as admin:
                admin.create_topics({topic: {"num_partitions": 2}}, wait_for_metadata=True)
        for key, value, partition in records:
            producer.send(topic, value, key, partition=partition)
        producer.flush()


def histograms(site):
    return {item: score["histogram"] for item, score in site.latest("scores").items()}


def test_the_recipes_work_together_through_an_outage_of_the_registry(site, registry):
    theirs, clicks, avro = f"site-{site.connection.prefix}", recipe("a clickstream"), recipe("Avro")
    config = [avro["toml"].replace('"reviews"', f'"{theirs}.avro"'), debezium_config(theirs), clicks["toml"]]
    # TOML wants the settings for the whole service first.
    parts = [text.replace('"clickstream"', f'"{theirs}.clicks"').partition("[[") for text in config]
    (site.folder / "herdless.toml").write_text("".join([p[0] for p in parts] + [p[1] + p[2] for p in parts]))
    for table in TABLES:
        produce(site, f"{theirs}.public.{table}", [(r.key, r.value, r.partition) for r in captured("wrapped", table)])
    produce(site, f"{theirs}.clicks", [(None, line, 0) for line in clicks["json"].encode().splitlines()])
    review = {"customer": "bob", "sku": "kettle", "stars": 4.5, "written": datetime(2024, 3, 14, tzinfo=UTC)}
    produce(site, f"{theirs}.avro", [(None, serializer(AvroSerializer, registry, avro["json"], "r")(review), 0)])

    checked = site.run("check", "--config", "herdless.toml").stdout
    assert f"{theirs}.clicks: of 4 records, 1 would be skipped and 0 refused." in checked
    assert '{"user_id":"bob","item_id":"kettle","rating":4.5,"timestamp":"2024-03-14T00:00:00.000000Z"}' in checked
    with Topics(site.connection) as topics:
        assert not [name for name in topics.existing() if name.startswith(site.connection.prefix)]

    worker = site.start_worker("--config", "herdless.toml", "--shards", 1)
    expected = truth()["histograms"] | {"desk": [0] * 6 + [1, 0, 0], "kettle": [0] * 7 + [1, 0]}
    assert site.settle()["workers"][0]["skipped"][f"{theirs}.clicks"] == 1
    assert histograms(site) == expected
    assert listed_titles(site) == truth()["titles"] | dict.fromkeys(["lamp", "desk", "kettle"], "")
    assert "a7" in site.latest("recommendations")
    assert {f"{site.connection.topic(name)}-value" for name in OUTPUTS[:3]} <= registry.subjects.keys()
    assert first_score_as_avro(site, registry)["item_id"] in expected

    evolved = json.loads(avro["json"])
    evolved["fields"].insert(0, {"name": "shop", "type": "string", "default": "de"})
    value = serializer(AvroSerializer, registry, json.dumps(evolved), "r")(review | {"customer": "cy"})
    registry.failure = 503, b"down"
    produce(site, f"{theirs}.avro", [(None, value, 0)])
    worker.wait_for("cannot use the schema registry")
    (site.folder / "more.csv").write_text("user_id,item_id,rating\ndee,kettle,1\n")
    site.run("send", "more.csv", "--config", "herdless.toml")
    wait_until(lambda: counted(site, "kettle") == 2, "send")
    registry.failure = None
    wait_until(lambda: counted(site, "kettle") == 3, "the record that waited for its schema")
    assert site.tables().control.dead_letters() == 0
    assert [len(site.records(topic)) for topic in (f"{theirs}.avro", "ratings")] == [2, 1]


def counted(site, item):
    return site.tables().directory(keys_of([item])).count.sum()


def first_score_as_avro(site, registry):
    topic = site.connection.topic("scores")
    with closing(clients.consumer(site.connection, auto_offset_reset="earliest")) as consumer:
        consumer.assign([TopicPartition(topic, 0)])
        read = AvroDeserializer(
            SchemaRegistryClient({"url": registry.url}), conf={"subject.name.strategy.type": "TOPIC"}
        )
        return read(next(consumer).value, SerializationContext(topic, MessageField.VALUE))


def test_check_names_the_settings_that_would_mend_a_source(site):
    topic = f"site-{site.connection.prefix}"
    produce(site, topic, [(record.key, record.value, record.partition) for record in captured("wrapped", "reviews")])
    source = {"topic": topic, "kind": "ratings"}

    def check(source, scale="1:5", status=1):
        flags = ["--kafka", site.connection.kafka, "--prefix", site.connection.prefix, "--scale", scale]
        result = CliRunner().invoke(check_command, [*flags, "--sources", json.dumps([source])], catch_exceptions=False)
        assert result.exit_code == status
        return result.output

    def following(output):
        advised = re.findall(r'(?:give|perhaps) ((?:envelope|where|fields)\S* = "[a-z_]+")', output)
        return source | tomllib.loads("\n".join(dict.fromkeys(advised)))

    source = following(check(source))
    source = following(check(source))
    assert "--scale 1:5:0.5 fits" in check(source)
    assert " 0 refused" in check(source, "1:5:0.5", status=0)
    assert Read([source], captured("wrapped", "reviews"), "1:5:0.5").histograms == truth()["histograms"]
    assert "no such topic" in check(source | {"topic": f"{topic}-typo"})
