"""Public rating data through real Kafka. It is not part of the project, so these tests skip without it."""

import csv
import gzip
import json
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from herdless.events.texts import keys_of
from tests.support.reference import Reference
from tests.support.stored import stored_statistics

DATA = Path(__file__).parents[4] / "shared" / "data"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public rating data is not beside the project")


def read(name):
    with gzip.open(DATA / name, "rt") as file:
        return [
            row | {"rating": int(row["rating"]), "timestamp": int(row["timestamp"])} for row in csv.DictReader(file)
        ]


@pytest.mark.published
def test_a_stream_of_magazine_ratings_scores_like_the_file(site):
    events = read("amazon-magazines.csv.gz")
    site.start_worker()
    site.produce("ratings", events)
    site.settle()
    site.run("score", DATA / "amazon-magazines.csv.gz", "--out", "scores.jsonl")

    streamed, histograms = site.latest("scores"), Reference(events).histograms()
    assert streamed.keys() == histograms.keys()
    for item, histogram in histograms.items():
        assert streamed[item]["count"] == sum(histogram)
        assert streamed[item]["raw_mean"] == pytest.approx(np.average([1, 2, 3, 4, 5], weights=histogram), abs=1e-12)
    filed = map(json.loads, (site.folder / "scores.jsonl").read_text().splitlines())
    assert np.sqrt(np.mean([(score["score"] - streamed[score["item_id"]]["score"]) ** 2 for score in filed])) < 0.002


@pytest.mark.published
def test_every_film_rater_gets_a_list_and_the_right_statistics(site):
    events = read("movietweetings.csv.gz")
    reference, by_user = Reference(events), defaultdict(list)
    for event in sorted(events, key=lambda event: -float(event["timestamp"])):
        by_user[event["user_id"]].append(event["item_id"])
    # A refit sees only each user's latest thousand.
    sampled = {(user, item) for user, items in by_user.items() for item in list(dict.fromkeys(items))[:1000]}
    site.start_worker("--scale", "0:10")
    site.run("send", DATA / "movietweetings.csv.gz")
    site.settle()

    lists, seen = site.latest("recommendations"), reference.seen()
    assert lists.keys() == seen.keys()
    for user, record in lists.items():
        assert len({item["item_id"] for item in record["items"]} - seen[user]) == 10

    # By user and genre, and by genre: the weight of the ratings, and the weighted sum of their log rewards.
    own, crowd = defaultdict(lambda: defaultdict(lambda: [0, 0])), defaultdict(lambda: [0, 0])
    for (user, item), rating in reference.ratings.items():
        genres = set(reference.categories[item].split("|"))
        for genre in genres:
            for sums in [own[user][genre], crowd[genre]][: 1 + ((user, item) in sampled)]:
                sums[0] += 1 / len(genres)
                sums[1] += math.log((rating + 1) / 12) / len(genres)

    stored, genre_of = stored_statistics(site.tables()), dict(zip(keys_of(list(crowd)).tolist(), crowd, strict=True))
    assert len(stored) == len(own)
    found, expected = [], []
    for key, genres in zip(keys_of(list(own)).tolist(), own.values(), strict=True):
        assert sorted(genre_of[option] for option in stored[key].options) == sorted(genres)
        for option, entry in stored[key].options.items():
            weight, logs = genres[genre_of[option]]
            found += entry.choices, entry.log_reward_mean
            expected += weight, logs / weight
        usual = sum(weight * crowd[genre][1] / crowd[genre][0] for genre, (weight, _) in genres.items())
        found.append(stored[key].distortion)
        expected.append((0.1 - sum(logs for _, logs in genres.values())) / (0.1 - usual))
    np.testing.assert_allclose(found, expected, rtol=1e-5)
