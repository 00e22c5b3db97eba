"""Exports as sites make them. Each gives the right ratings, at once or by following the advice."""

import gzip
import json
import re
import shlex
import zipfile

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import herdless
from herdless.admin.sending import dated_by_file
from herdless.cli.commands import check
from herdless.errors import InputError
from herdless.events.batches import FAKE
from herdless.files.formats import opening, text
from herdless.files.reading import read_site, side_files
from herdless.settings.files import FileSettings
from herdless.settings.scoring import ScoringSettings
from tests.streamer.files.samples import micros, read, rows


def table(header, *lines):
    return "\n".join([header, *lines]) + "\n"


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def scored(folder, content, **settings):
    """By item, its count and mean."""
    (folder / "export").write_text(content)
    scores = herdless.score(folder / "export", model="bayesian", **settings)
    return {item: (count, round(mean, 2)) for item, count, mean in scores["item_id", "count", "raw_mean"].rows()}


def advice(message):
    """The flags of the first line that names any, as keywords."""
    words = shlex.split(re.search(r" (--[a-z]+[ =].*?)(\.?$|, or | or --| fits|; )", message, re.M)[1])
    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return {flag[2:].replace("-", "_"): value for flag, value in zip(words[::2], words[1::2], strict=True)}


def change(operation, row, **more):
    images = {"before": row, "after": None} if operation == "d" else {"before": None, "after": row}
    return {"schema": {"type": "struct"}, "payload": images | {"op": operation} | more}


def review(number, user, item, rating, **more):
    return {
        "id": number,
        "user_id": user,
        "item_id": item,
        "rating": rating,
        "created_at": 1_710_428_645_000_000,
    } | more


def shared(header, user, times=4):
    lines = [f"{user},mug,5,2024-03-{day + 1:02}" for day in range(times)]
    return table(f"{header},item_id,rating,date", *lines, *(f"{name},mug,1,2024-04-01" for name in "abcd"))


READ_AT_ONCE = {
    "a review id beats a display name": (table("review_id,user_name,sku,stars", "1,Jo,mug,5", "2,Jo,mug,2"), (2, 3.5)),
    "so does an address": (table("email,user_name,sku,stars", "a@x,Jo,mug,5", "b@x,Jo,mug,2"), (2, 3.5)),
    "one person's edit": (table("user,item,rating", "ann,mug,1", "ann,mug,5", "bob,mug,4"), (2, 4.5)),
    "no rating": (table("user,item,rating", "a,mug,", "b,mug,NULL", "c,mug,4"), (1, 4)),
    "deleted_at": (
        table("user,item,rating,deleted_at", "a,mug,5,0000-00-00", "b,mug,1,3/4/2024 10:00", "c,mug,4,"),
        (2, 4.5),
    ),
    "days for never": (
        table(
            "user,item,rating,deleted_on",
            *("a,mug,5,1970-01-01 00:00:00", "b,mug,4,0001-01-01T00:00:00+00:00", "c,mug,3,9999-12-31"),
            "d,mug,1,2024-03-04",
        ),
        (3, 4),
    ),
    "deleted_at, first seen late": (
        json_lines(*(review(n, n, "mug", 5) for n in range(1100)), review(0, 0, "mug", 5, deleted_at=1_710_428_700)),
        (1099, 5),
    ),
    "posted again on the day of its deletion": (
        table("id,user,item,rating,date,deleted_at", "1,a,mug,1,2024-03-01,2024-03-01", "2,a,mug,4,2024-03-01,"),
        (1, 4),
    ),
    "flags as text": (
        json_lines(
            *({"user": user, "item": "mug", "rating": 3, "__deleted": gone} for user, gone in ["af", "bf", "bt"])
        ),
        (1, 3),
    ),
    "a review that moved": (table("review_id,user,item,rating", "1,a,cup,5", "1,a,mug,4", "2,b,mug,2"), (2, 3)),
    "reviews numbered by item": (table("review_id,user,item,rating", "1,a,mug,5", "1,b,mug,4"), (2, 4.5)),
    "nested ids": (json_lines({"user": {"id": 1, "name": "Jo"}, "product": {"id": "mug"}, "stars": 4}), (1, 4)),
    "backslashes": (
        table("user,text,item,rating", r'a,"so \"big\", yes",mug,4', r'b,"a\", b\\",mug,2', r'c,"C:\",mug,3'),
        (3, 3),
    ),
    "spaces": (table("user item rating", "a mug 4", "b  mug   2 ", ' "c d" mug 3'), (3, 3)),
}
READ_ON_ADVICE = {
    "guests as 0": (shared("user_id", "0"), (8, 3)),
    "a shared name": (shared("user_name", "Shop's visitor"), (8, 3)),
    "any shared id": (shared("user_id", "kiosk-1", times=12), (16, 4)),
    "guests as nobody": (table("user,item,rating", ",mug,5", ",mug,5", "a,mug,2"), (3, 4)),
    "0 for none": (table("user,item,rating", "a,mug,0", "b,mug,0.0", "c,mug,4"), (1, 4)),
    "-1 for none": (table("user,item,rating", "a,mug,-1", "b,mug,0", "c,mug,4"), (1, 4)),
    "0 for none, out of ten": (table("user,item,rating", "a,mug,0", "b,mug,10", "c,mug,7"), (2, 8.5)),
    "a word for none": (table("user,item,rating", "a,mug,not rated", "c,mug,4"), (1, 4)),
    "thumbs": (json_lines(*({"user": n, "item": "mug", "voted_up": n < 3} for n in range(4))), (4, 0.75)),
    "thumbs as 0 and 1": (table("user,item,rating", "a,mug,0", "b,mug,1"), (2, 0.5)),
    "a status": (table("user,item,rating,Status", "a,mug,5,approved", "b,mug,1,Rejected", "c,mug,4,live"), (2, 4.5)),
    "an approval": (table("user,item,rating,is_approved", "a,mug,5,1", "b,mug,1,0"), (1, 5)),
    "a body's weight": (table("user,item,rating,weight", "a,mug,5,137lbs"), (1, 5)),
    "days": (json_lines({"user": 1, "item": "mug", "rating": 5, "review_date": 19_796}), (1, 5)),
    "nested fields": (json_lines({"user_id": 1, "review": {"stars": 2, "about": {"asin": "mug"}}}), (1, 2)),
    "change events": (
        json_lines(
            *(change("r", review(number, f"u{number}", "mug", 5)) for number in range(4)),
            change("u", review(0, "u0", "mug", 2)),
            change("d", {"id": 1, "user_id": "", "item_id": "", "rating": 0}),
            None,
            change("c", review(4, "u4", "cup", 1)),
            change("u", review(4, "u4", "mug", 2)),
            change("u", review(3, "u3", "mug", None)),
        ),
        (3, 3),
    ),
}


@pytest.mark.parametrize("name", READ_AT_ONCE)
def test_an_export_is_read_as_it_is(tmp_path, name):
    content, expected = READ_AT_ONCE[name]
    assert scored(tmp_path, content) == {"mug": expected}


@pytest.mark.parametrize("name", READ_ON_ADVICE)
def test_a_doubtful_export_is_refused_with_advice_that_works(tmp_path, name):
    content, expected = READ_ON_ADVICE[name]
    with pytest.raises(InputError) as refusal:
        scored(tmp_path, content)
    assert scored(tmp_path, content, **advice(str(refusal.value))) == {"mug": expected}


def test_reviews_that_share_an_id_by_chance_never_replace_each_other_in_silence(tmp_path, caplog):
    mugs, cups = [f"{n},a{n},mug,5" for n in range(1, 41)], [f"{n},b{n},cup,1" for n in range(1, 11)]
    with pytest.raises(InputError, match="drops up to 10") as refusal:
        scored(tmp_path, joined := table("review_id,user,item,rating", *mugs, *cups))
    assert scored(tmp_path, joined, **advice(str(refusal.value))) == {"mug": (40, 5), "cup": (10, 1)}
    assert scored(tmp_path, joined, columns="review_id=review_id") == {"mug": (30, 5), "cup": (10, 1)}
    assert "drops" not in caplog.text
    scored(tmp_path, table("review_id,user,item,rating", *mugs, cups[0]))
    assert "drops up to 1." in caplog.text


def test_a_filter_on_another_column_does_not_let_rejected_reviews_in(tmp_path):
    content = table("user,item,rating,country,status", "a,mug,5,de,approved", "b,mug,1,de,rejected", "c,mug,2,fr,live")
    assert scored(tmp_path, content, where="country=fr") == {"mug": (1, 2)}
    with pytest.raises(InputError, match="also give --where status=approved\n"):
        scored(tmp_path, content, where="country=de")


def test_many_edits_by_one_person_can_be_vouched_for_and_never_stop_a_large_file(tmp_path, caplog):
    edits = shared("user_id", "ann", times=12)
    assert scored(tmp_path, edits, anonymous="-") == {"mug": (5, 1.8)}
    assert "replace each other" not in caplog.text
    assert scored(tmp_path, edits + "".join(f"u{n},cup,3,2024-01-01\n" for n in range(300)))["mug"] == (5, 1.8)
    assert "'ann' rate the same item and so replace each other, which drops 11" in caplog.text


def test_rows_without_users_get_the_same_ones_from_an_overlapping_export(tmp_path):
    lines = ["mug,5,2024-03-01", "mug,5,2024-03-01", "mug,4,2024-03-02"]
    users = read(tmp_path, table("item,rating,date", *lines), columns="user_id=-").user.tolist()
    later = read(
        tmp_path, "\n".join([lines[2], "mug,5,2024-03-03"]), columns="item,rating,date,user_id=-"
    ).user.tolist()
    assert (len(set(users)), later[0], later[1] in users) == (3, users[2], False)


@pytest.mark.parametrize("rounded", ["7.6561198e+16", "7,65612E+16", "8E+16"])
def test_a_rounded_id_is_refused(tmp_path, rounded):
    with pytest.raises(InputError, match=f"user_id {re.escape(rounded)} was rounded"):
        read(tmp_path, table("user;item;rating", f"{rounded};mug;5"))


def test_where_takes_back_a_changed_row_and_says_when_it_matches_nothing(tmp_path):
    versions = [review(1, "a", "mug", 5, state="ok"), review(2, "b", "mug", 1, state="ok")]
    log = json_lines(*(change("c", row) for row in versions), change("u", versions[1] | {"state": "bad"}))
    assert scored(tmp_path, log, envelope="debezium", where={"state": "ok"}) == {"mug": (1, 5)}
    with pytest.raises(InputError, match="the values of 'state' are 'bad', 'ok'"):
        scored(tmp_path, log, envelope="debezium", where="state=fine")


@pytest.mark.parametrize(
    "content",
    [
        table("id,categories", 'a,"Bar, Tapas"', 'b,"Tapas"'),
        table("id,categories", "a,Bar > Tapas", "b,Tapas"),
        table("id,category", "a,Bar", "b,Tapas", "a,Tapas", "a,Bar"),
        table("id,categories", "a,\"['Bar', 'Tapas']\"", "b,\"[{'id': 3, 'name': 'Tapas'}]\""),
        table("id,categories,main_category", 'a,"{Bar,""Tapas""}",Food', "b,[],Tapas"),
        json_lines(
            {"id": "a", "categories": [["Bar"], ["Bar", "Tapas"]]}, {"id": "b", "categories": [], "department": "Tapas"}
        ),
        json_lines(
            {"id": "a", "genres": [{"name": "Bar"}, {"name": "Tapas"}]}, {"id": "b", "genres": [{"name": "Tapas"}]}
        ),
    ],
)
def test_categories_however_they_are_joined(tmp_path, content):
    catalog = read(tmp_path, content, "catalog")
    assert dict(zip(catalog.item.tolist(), catalog.category.tolist(), strict=True)) == {"a": "Bar|Tapas", "b": "Tapas"}


def test_a_name_with_a_comma_stays_whole_unless_the_flag_says_otherwise(tmp_path):
    content = table("id,category", 'a,"Patio, Lawn & Garden"', 'b,"Arts, Crafts & Sewing"')
    assert read(tmp_path, content, "catalog").category.tolist()[0] == "Patio, Lawn & Garden"
    assert read(tmp_path, content, "catalog", category_separator=",").category.tolist()[0] == "Patio|Lawn & Garden"


def test_a_catalogue_that_matches_few_items_names_the_column_that_would(tmp_path, caplog):
    content = table("user,asin,parent_asin,rating", "a,red,mug,5", "b,blue,mug,3", "c,mug,mug,1")
    catalog = pl.DataFrame({"parent_asin": ["mug"], "title": ["Mug"]})
    assert len(scored(tmp_path, content, catalog=catalog)) == 3
    assert "only 1 of the 3 items" in caplog.text
    assert scored(tmp_path, content, catalog=catalog, **advice(caplog.messages[-1])) == {"mug": (3, 3)}


def test_backslashes_keep_the_quotes_of_a_title_wherever_blocks_end(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 50)
    content = table("id;title", *(f'"{n}";"The \\"Odd\\"{"x" * n}\nTale\\""' for n in range(40)))
    assert read(tmp_path, content, "catalog").title.tolist() == [f'The "Odd"{"x" * n}\nTale"' for n in range(40)]


@pytest.mark.parametrize(
    ("written", "dates", "expected"),
    [
        ("2024-03-14 02:00:00 +0200 CEST", None, 0),
        ("2024-03-14T01:00:00+01:00[Europe/Paris]", None, 0),
        ("Thu Mar 14 2024 01:00:00 GMT+0100 (Central European Time)", None, 0),
        ("1710374400000007", None, 7),
        ("1710374400000007000", None, 7),
        ("19796", "days", 0),
    ],
)
def test_times_in_other_zones_and_units(tmp_path, written, dates, expected):
    ratings = read(tmp_path, table("user,item,rating,time", f"a,mug,5,{written}"), dates=dates)
    assert ratings.time.tolist() == [micros(2024, 3, 14) + expected]


@pytest.mark.parametrize("written", ["2024-03-14 15:04:05 EST", "01/31/2999 10:00", "9999999999", "0001-02-03"])
def test_a_message_quotes_the_cell_as_it_was_written(tmp_path, written):
    with pytest.raises(InputError, match=f"line 2: timestamp '{written}'"):
        read(tmp_path, table("user,item,rating,time", f"a,mug,5,{written}"))


def test_frames_and_parquet_take_the_same_mapping(tmp_path):
    records = [
        {
            "who": {"login": login, "cookie": "c"},
            "lines": [{"sku": "mug", "mark": "good"}, {"sku": "cup", "mark": mark}],
            "ok": ok,
        }
        for login, mark, ok in [("ann", "bad", True), (None, "none", True), ("eve", "bad", False)]
    ]
    settings = {
        "columns": {"user_id": ["who.login", "who.cookie"], "item_id": "lines.sku", "rating": "lines.mark"},
        "values": {"rating": {"good": 5, "bad": 1}},
        "unrated": ["none", 0],
        "where": {"ok": True},
    }
    pl.DataFrame(records).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text(json_lines(*records))
    for source in pl.DataFrame(records), pd.DataFrame(records), tmp_path / "a.parquet", tmp_path / "a.jsonl":
        scores = herdless.score(source, model="bayesian", **settings)
        assert [list(scores[name]) for name in ("item_id", "count", "raw_mean")] == [["mug", "cup"], [2, 1], [5, 1]]


def test_a_file_that_unpacks_without_end_is_refused_early(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "FREE_BYTES", 2**20)
    lines = b"a,mug,5\n" * 2**19
    with pytest.raises(InputError, match="unpacks to over 150 times its size"):
        read(tmp_path, gzip.compress(b"user,item,rating\n") + gzip.compress(lines) * 500)
    with zipfile.ZipFile(tmp_path / "book", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", lines)
    with pytest.raises(InputError, match="unpacks to over"):
        read(tmp_path, (tmp_path / "book").read_bytes())
    assert rows(read(tmp_path, gzip.compress(b"user,item,rating\n" + lines[:80_000])))[0][:3] == ("a", "mug", 5)


@pytest.mark.parametrize("start", [b"", b"user,item,rating\n", b'{"user":"'])
def test_an_endless_line_is_refused(tmp_path, start):
    with pytest.raises(InputError, match="a line of over 16 MB"):
        read(tmp_path, start + b"x" * (text.BLOCK + text.MAX_LINE))


def test_check_shows_what_a_file_would_become_with_flags_repeated_or_from_toml(tmp_path):
    lines = ["a,mug,5,ok,de", "b,mug,0,ok,de", "c,mug,-1,ok,de", "d,mug,2,no,de", "e,mug,2,ok,fr", "f,mug,4,ok,at"]
    (path := tmp_path / "r.csv").write_text(table("who,sku,stars,state,shop", *lines))
    (config := tmp_path / "c.toml").write_text(
        'columns = { user_id = "who" }\nunrated = [0, -1]\nwhere = { state = "ok", shop = ["de", "at"] }'
    )
    flags = shlex.split("--columns user_id=who --unrated 0 --unrated -1 --where state=ok --where 'shop=de|at'")
    for settings in flags, ["--config", str(config)]:
        printed = CliRunner().invoke(check.command, [str(path), *settings], catch_exceptions=False).stdout
        assert "6 rows give 2 events of ratings.\nRatings: 1 of 4, 1 of 5. Withdrawals: 0." in printed
        assert re.search(r"user_id +from 'who'\n +item_id +from 'sku'", printed)
        assert '{"user_id":"a","item_id":"mug","rating":5,' in printed


def test_a_site_takes_verdicts_and_impressions_from_files_too(tmp_path):
    files = {
        "ratings": table("user,item,rating", "ann,mug,5"),
        "verdicts": table("sku,from,to,verdict", "mug,2024-03-01,2024-03-02,fake"),
        "impressions": table("user,recommendation_id,items", "ann,r1,\"['cup', 'mug']\""),
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    sides = {name: tmp_path / name for name in ("verdicts", "impressions")}
    settings = FileSettings(**sides, verdicts_columns="start=from,end=to")
    site = read_site(tmp_path / "ratings", settings, ScoringSettings())
    assert (site.impressions.item.tolist(), site.impressions.details.position.tolist()) == (["cup", "mug"], [0, 1])
    verdicts = side_files(settings)["verdicts"].events
    assert (verdicts.start.tolist(), verdicts.verdict.tolist()) == ([micros(2024, 3, 1)], [FAKE])
    assert dated_by_file(verdicts, sides["verdicts"]).time[0] > micros(2024, 3, 2)
