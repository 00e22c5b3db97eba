"""Real files, as their authors publish them."""

import csv
from pathlib import Path

import pytest

from herdless.errors import InputError
from herdless.files.reading import read_events
from herdless.settings.files import FileSettings
from herdless.settings.scale import Scale
from tests.streamer.files.samples import rows

DATA = Path(__file__).parents[4] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the real rating files are not part of the project")


@pytest.mark.parametrize(
    ("name", "kind", "scale", "count"),
    [
        ("movietweetings.csv.gz", "ratings", "0:10", 532_608),
        ("movietweetings-2013/ratings.dat", "ratings", "0:10", 141_695),
        ("movietweetings-2013/movies.dat", "catalog", "0:10", 12_611),
        ("ml-latest-small/ratings.csv", "ratings", "0.5:5:0.5", 100_836),
    ],
)
def test_every_row_is_read_in_silence(caplog, name, kind, scale, count):
    assert len(read_events(DATA / name, kind, FileSettings(), Scale.parse(scale))) == count
    assert "herdless.files" not in caplog.text


def test_titles_match_the_csv_module():
    path = DATA / "ml-latest-small" / "movies.csv"
    with path.open(encoding="utf-8", newline="") as file:
        titles = [" ".join(row["title"].strip().split("\xa0")) for row in csv.DictReader(file)]
    assert read_events(path, "catalog", FileSettings(), Scale()).title.tolist() == titles


def test_amazon_without_a_header_needs_columns_and_then_matches_its_twin():
    def facts(name, columns=""):
        return sorted(
            row[:4] for row in rows(read_events(DATA / name, "ratings", FileSettings(columns), Scale()), Scale())
        )

    with pytest.raises(InputError, match="--columns item_id,user_id,rating,timestamp"):
        facts("Magazine_Subscriptions.csv")
    assert facts("Magazine_Subscriptions.csv", "item_id,user_id,rating,timestamp") == facts("amazon-magazines.csv.gz")
