import re
from dataclasses import fields

import click
import pytest
from click.testing import CliRunner

from herdless.cli.options import environment, with_settings
from herdless.errors import InputError
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import ConnectionSettings
from herdless_models.herding.registry import MODELS


def parsed(*arguments, **variables):
    found = []

    @click.command()
    @with_settings(scoring=ScoringSettings, connection=ConnectionSettings)
    def command(scoring, connection):
        found.extend([scoring, connection])

    result = CliRunner().invoke(command, list(map(str, arguments)), env=variables)
    return found or result.output


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path):
    config = tmp_path / "herdless.toml"
    config.write_text('scale = "0:10"\nmodel = "img"\npenalty = 2\nkafka-tls = true\n[topics]\nratings = "reviews"\n')
    scoring, connection = parsed("--config", config, "--penalty", 4, HERDLESS_PENALTY="3", HERDLESS_MODEL="bayesian")
    assert scoring == ScoringSettings(Scale(0, 10), "bayesian", 4)
    assert (connection.kafka_tls, connection.topic("ratings"), connection.topic("scores")) == (
        True,
        "reviews",
        "herdless.scores",
    )


def test_the_help_names_every_model():
    """It cannot ask the registry, whose imports would slow `--help` down."""
    (text,) = (field.metadata["description"] for field in fields(ScoringSettings) if field.name == "model")
    assert set(re.split(r", | or ", text.removeprefix("Score model: ").removesuffix("."))) == set(MODELS)


def test_a_misspelt_key_is_named(tmp_path):
    (tmp_path / "herdless.toml").write_text('scael = "0:10"\n')
    assert "scael" in parsed("--config", tmp_path / "herdless.toml")


def test_settings_pass_to_another_process_and_secrets_stay_out_of_their_repr():
    groups = [
        ScoringSettings(Scale(0.5, 5, 0.5)),
        ConnectionSettings(redis_password="hunter2", fields=(("rating", "r"),)),
    ]
    assert parsed(**environment(*groups)) == groups
    assert "hunter2" not in repr(groups)


@pytest.mark.parametrize("text", ["5", "5:1", "1:5:0", "1:5:0.3", "0:100", "a:b", "1:nan", "1:inf"])
def test_a_bad_scale_is_a_usage_error(text):
    assert "Invalid value for '--scale'" in parsed("--scale", text)


@pytest.mark.parametrize(
    ("flag", "text", "reason"),
    [("--scale", "1-5", "such as 1:5"), ("--scale", "0:100", "at most 21"), ("--topics", "reviews", "NAME=VALUE")],
)
def test_a_refused_value_comes_with_the_reason(flag, text, reason):
    assert reason in parsed(flag, text)


@pytest.mark.parametrize(("ratings", "scale"), [([0, 10, 7], "0:10"), ([0.5, 3.5], "0.5:5:0.5"), ([73.2], "None")])
def test_the_scale_that_fits(ratings, scale):
    assert str(Scale().fitted_to(ratings)) == scale


@pytest.mark.parametrize("settings", [{"prefix": "a{b}"}, {"topics": (("rating", "x"),)}, {"kafka_sasl": "PLAIN"}])
def test_bad_connection_settings(settings):
    with pytest.raises(InputError):
        ConnectionSettings(**settings)


@pytest.mark.parametrize("brokers", ["kafka:port", "kafka:99999", "[::1", "a..b:9092", ""])
def test_a_malformed_broker_is_a_usage_error(brokers):
    with pytest.raises(InputError, match="--kafka takes HOST:PORT"):
        ConnectionSettings(brokers)


@pytest.mark.parametrize(
    "brokers", ["kafka", "[::1]:9092", "b-1.shop.example.:9093, kafka_2:1", "SASL_SSL://kafka:9092"]
)
def test_the_usual_ways_to_name_brokers(brokers):
    assert parsed("--kafka", brokers)[1].kafka == brokers
