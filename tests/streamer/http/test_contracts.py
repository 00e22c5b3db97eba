"""The generated documents are current and true, and the manual's examples do what they show."""

import doctest
import re
import shlex
from pathlib import Path

import jsonschema
import pytest
from openapi_spec_validator import validate

from herdless.http.api import ROUTES
from herdless.http.contracts.asyncapi import RECORDS, asyncapi
from herdless.http.contracts.manual import generated
from herdless.settings.service import INPUTS, OUTPUTS, ConnectionSettings
from tests.streamer.http import shop

DOCS = Path(__file__).parents[3] / "docs"


def test_the_committed_copies_are_current():
    files = generated(DOCS)
    stale = [path.name for path, text in files.items() if path.read_text("utf-8") != text]
    assert not stale, "run `python -m herdless.http.contracts docs`"
    assert set((DOCS / "contracts").rglob("*.json")) <= files.keys()


def test_every_answer_fits_the_openapi_document(api):
    document = api.get("/openapi.json")
    validate(document)
    for route in (route for route in ROUTES if not route.writes):
        path = route.path.replace("items/{id}", "items/bombed").replace("{id}", "bob")
        answer = api.get(
            path, **{"/v1/search": {"q": "steel"}, "/v1/scores": {"ids": ["kettle", "unrated"]}}.get(path, {})
        )
        schema = document["paths"][route.path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(answer, schema | {"components": document["components"]})


@pytest.mark.parametrize("topic", RECORDS)
def test_published_records_have_exactly_their_schemas_fields(api, live, topic):
    schema, records = api.get(f"/schemas/{topic}.json"), list(live.latest(topic).values())[:20]
    assert records
    for record in records:
        jsonschema.validate(record, schema)
        assert record.keys() == schema["$defs"][RECORDS[topic].__name__]["properties"].keys()


def test_events_fit_their_schemas(api):
    for kind, events in ("ratings", shop.RATINGS), ("choices", shop.CHOICES), ("catalog", shop.CATALOG):
        validator = jsonschema.Draft202012Validator(api.get(f"/schemas/{kind}.json"))
        assert all(map(validator.is_valid, events))
        assert not validator.is_valid(events[0] | {"item_id": ""})


def test_asyncapi_has_every_topic_under_the_sites_own_names():
    document = asyncapi(ConnectionSettings(topics=(("ratings", "reviews"),), fields=(("rating", "stars"),)))
    assert set(document["channels"]) == {*INPUTS, *OUTPUTS}
    assert document["channels"]["ratings"]["address"] == "reviews"
    assert "stars" in document["components"]["schemas"]["RatingEvent"]["properties"]
    assert [document["operations"][name]["action"] for name in ("ratings", "scores")] == ["receive", "send"]


def test_the_examples_in_the_manual(api):
    examples = re.findall(r"^\$ curl (.*)\n((?:[{ ].*\n)+)", (DOCS / "api.md").read_text("utf-8"), re.MULTILINE)
    assert len(examples) > 5
    api.items("/v1/top")  # The manual shows a complete list, and a first request may not wait for one.
    for command, shown in examples:
        url, *rest = shlex.split(command)
        reply = api.ask(url.removeprefix("http://127.0.0.1:6066"), rest[-1] if rest else None)
        assert doctest.OutputChecker().check_output(shown.replace("\n ", "").strip(), reply.text, doctest.ELLIPSIS), (
            reply
        )
