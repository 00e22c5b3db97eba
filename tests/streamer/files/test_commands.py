"""`herdless score` and `herdless recommend`, as processes."""

import csv
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from herdless.files.reading import read_site
from herdless.pages.report import findings
from herdless.settings.files import FileSettings
from herdless.settings.scoring import ScoringSettings

COMMAND = [sys.executable, "-m", "herdless.cli.main"]
RATINGS = "user_id,item_id,rating\nann,007,1\nbob,007,4\nann,b7,2\nann,007,5\ncat,c1,3\n"
CATALOG = "code,label,shelf\n007,[red]Spy\x1b[0m,Films\nb7,=Bee,Books\nc1,Cats,Books\n"
WITH_CATALOG = ("--catalog", "items.csv", "--catalog-columns", "item_id=code,title=label,category=shelf")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "ratings.csv").write_text(RATINGS)
    (tmp_path / "items.csv").write_text(CATALOG)
    (tmp_path / "orders.csv").write_text("ann,007\nbob,007\nbob,b7\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(*arguments, status=0, **options):
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def test_score_reads_stdin_and_writes_stdout():
    done = run("score", "/dev/stdin", "--out", "/dev/stdout", input=RATINGS)
    scores = {record["item_id"]: record for record in map(json.loads, done.stdout.splitlines())}
    assert {item: record["raw_mean"] for item, record in scores.items()} == {"007": 4.5, "b7": 2, "c1": 3}
    assert not done.stderr


def test_the_best_scores_leave_out_deleted_items(folder):
    (folder / "gone.csv").write_text("item_id,title,deleted\n007,Spy,true\nb7,Bee,false\nc1,Cats,\n")
    printed = run("score", "ratings.csv", "--catalog", "gone.csv").stdout
    assert [title for title in ("Spy", "Bee", "Cats") if title in printed] == ["Bee", "Cats"]


def test_score_writes_csv_with_titles_and_categories(folder):
    run("score", "ratings.csv", *WITH_CATALOG, "--out", "scores.csv")
    rows = {row["item_id"]: row for row in csv.DictReader((folder / "scores.csv").read_text().splitlines())}
    assert [rows["b7"][name] for name in ("title", "category", "histogram")] == ["'=Bee", "Books", "[0,1,0,0,0]"]


def test_score_prints_a_table_best_first():
    lines = run("score", "ratings.csv", *WITH_CATALOG).stdout.splitlines()
    assert lines[2].split()[:4] == ["007", r"[red]Spy\x1b[0m", "2", "4.50"]
    assert lines[-2].startswith("4 ratings of 3 items.")
    assert "--out" in lines[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", "ratings.csv", "--scale", "1:3", "--out", "new.jsonl"], "--scale 1:5 fits"),
        (["score", "ratings.csv", *WITH_CATALOG, "--out", "./items.csv"], "is an input"),
        (["score", "ratings.csv", "--catalog", "items.csv"], "--catalog-columns item_id=NAME"),
        (["score", "ratings.csv", "--catalog", "absent.csv"], "absent.csv: cannot be read"),
        (["score", "/dev/null", "--out", "new.jsonl"], "has no rows"),
        (["recommend", "ratings.csv", "--choices", "orders.csv"], "--choices-columns user_id,item_id"),
        (["recommend"], "--choices"),
        (["scores", "ratings.csv"], "Try: score."),
        (["evaluate", "ratings.csv"], "scores"),
    ],
)
def test_a_mistake_exits_2_and_writes_nothing(folder, arguments, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert message in run(*arguments, status=2).stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_recommend_works_from_choices_alone():
    done = run("recommend", "--choices", "orders.csv", "--columns", "user_id,item_id", "--out", "-")
    lists = {record["user_id"]: record for record in map(json.loads, done.stdout.splitlines())}
    assert lists.keys() == {"ann", "bob"}
    assert [item["item_id"] for item in lists["ann"]["items"]] == ["b7"]


def test_forecast_prints_titles():
    lines = run("forecast", "ratings.csv", *WITH_CATALOG, "--item", "c1").stdout.splitlines()
    assert lines[2].split()[:4] == ["c1", "Cats", "1", "3.00"]


def test_score_calls_the_same_items_overrated_as_the_report(folder):
    run("simulate", "ratings", "--out", "herded.csv", "--items", "600", "--strength", "0.7")
    found = findings(read_site(folder / "herded.csv", FileSettings(), ScoringSettings()), "herded.csv")
    printed = run("score", "herded.csv").stdout
    for by in ("overrated", "underrated"):
        rows = printed.partition(f"Most {by} through herding")[2].splitlines()[2:7]
        assert [row.split()[0] for row in rows] == [
            found["details"][at]["item"]["item_id"] for at in found["lists"][by][:5]
        ]


def test_recommend_prints_titles():
    printed = run("recommend", "ratings.csv", *WITH_CATALOG).stdout
    assert "Cats" in printed
    assert "3 of 3 users" in printed


def test_long_work_shows_progress_on_a_terminal(folder):
    lines = (f"customer-number-{n:060},item{n % 50},{1 + n % 5}\n" for n in range(15_000))
    (folder / "[big].csv").write_text("user,item,rating\n" + "".join(lines))
    ours, theirs = pty.openpty()
    arguments = ["score", "[big].csv", "--model", "bayesian", "--out", "scores.jsonl"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
    assert process.returncode == 0
    assert all(stage in shown for stage in (b"Reading [big].csv", b"Fitting", b"Writing scores.jsonl"))
    assert len((folder / "scores.jsonl").read_text().splitlines()) == 50
