import bz2
import csv
import gzip
import io
import json
import lzma
import os
import random
import threading
from datetime import date

import polars as pl
import pytest
import xlsxwriter

from herdless.errors import InputError
from herdless.files.formats import text as text_format
from herdless.files.reading import read_events
from herdless.settings.files import FileSettings
from tests.streamer.files.samples import CSV, EXPECTED, HALVES, padded, read, rows

HEADER, BODY = CSV.split("\n", 1)
RECORDS = [
    {"user_id": "ann", "item_id": "007", "rating": 4.5, "timestamp": "2024-03-14", "category": ["Café", "Books"]},
    {"user_id": "bob", "item_id": "007", "rating": 3, "timestamp": 1710460800, "other": {"deep": [1]}},
    {"user_id": 42, "item_id": "b7", "rating": 1, "timestamp": 1704153600000, "category": " Toys|"},
]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def parquet():
    frame = pl.read_csv(CSV.encode(), schema_overrides={"item_id": pl.Categorical}, try_parse_dates=True)
    buffer = io.BytesIO()
    frame.with_columns(pl.col("category").str.split("|"), pl.col("rating").cast(pl.Float32)).write_parquet(buffer)
    return buffer.getvalue()


def workbook(*extra):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("About").write("A1", "Made on Monday")
        sheet = book.add_worksheet("Reviews")
        sheet.write("B2", "All reviews")
        table = [
            ["User ID", "Product ID", "Stars", "Date", "Category"],
            ["ann", "007", 4.5, date(2024, 3, 14), "Café|Books"],
            ["bob", "007", 3, date(2024, 3, 15)],
            [],
            [42, "b7", 1, date(2024, 1, 2), "Toys"],
        ]
        for number, row in enumerate([*table, *extra]):
            sheet.write_row(3 + number, 1, row)
    return buffer.getvalue()


SAME = {
    "plain": CSV,
    "no last line end": CSV[:-1],
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "UTF-16 with tabs": CSV.replace(",", "\t").encode("utf-16"),
    "UTF-32": CSV.encode("utf-32"),
    "Windows-1252": CSV.encode("cp1252"),
    "semicolons and decimal commas": CSV.replace(",", ";").replace("4.5", "4,5"),
    "quoted decimal comma": CSV.replace("4.5", '"4,5"'),
    "Excel's sep line": "sep=;\n" + CSV.replace(",", ";"),
    "title rows": 'Reviews, "all",,,\nExported by,Jo\n\n' + CSV,
    "blank rows": f"\n{HEADER}\n\n" + BODY.replace("\n", "\n   \n,,,,\n"),
    "spaces": CSV.replace(",", " , "),
    "all quoted": "".join(",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CSV.splitlines()),
    "space before quotes": CSV.replace(",007", ', "007"'),
    "trailing separators": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "short row": CSV.replace("15,\n", "15\n"),
    "database null": CSV.replace("15,\n", "15,\\N\n"),
    "exponents and wide digits": CSV.replace("4.5", "4.5e0").replace(",3,", ",３,"),
    "capitals": HEADER.upper().replace("_", " ") + "\n" + BODY,
    "MovieLens names": "userId,movieId,rating,timestamp,genres\n" + BODY.replace("15,", "15,(no genres listed)"),
    "Amazon names": "reviewerID,asin,overall,unixReviewTime,category,reviewTime,reviewerName\n" + BODY,
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "JSON lines": JSON_LINES,
    "JSON lines from Windows": ("\r\n" + JSON_LINES.replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
    "JSON lines in UTF-16": JSON_LINES.encode("utf-16"),
    "JSON lines gzipped": gzip.compress(JSON_LINES.encode()),
    "JSON array": json.dumps(RECORDS, indent=2),
    "Parquet": parquet(),
    "Parquet gzipped": gzip.compress(parquet()),
    "Excel": workbook(),
}


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_same_ratings(tmp_path, name):
    assert rows(read(tmp_path, SAME[name])) == EXPECTED


@pytest.mark.parametrize("name", ["plain", "gzip", "Parquet", "JSON lines"])
def test_a_pipe_is_read_like_a_file(tmp_path, name):
    os.mkfifo(pipe := tmp_path / "pipe")
    content = SAME[name] if isinstance(SAME[name], bytes) else SAME[name].encode()
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    assert rows(read_events(pipe, "ratings", FileSettings(), HALVES)) == EXPECTED


def test_a_file_name_is_no_pattern(tmp_path):
    (path := tmp_path / "ratings [1]*.parquet").write_bytes(parquet())
    assert rows(read_events(path, "ratings", FileSettings(), HALVES)) == EXPECTED


def test_movielens_1m_needs_no_flags(tmp_path, caplog):
    assert rows(read(tmp_path, "1::1193::5::978300760\n")) == [("1", "1193", 5, 978300760 * 10**6, "")]
    movies = '73::Misérables, Les (1995)::Drama|Musical\n74::"Great" Day: II (1958)::(no genres listed)\n'
    catalog = read(tmp_path, movies.encode("latin-1"), "catalog")
    assert catalog.title.tolist() == ["Misérables, Les (1995)", '"Great" Day: II (1958)']
    assert catalog.category.tolist() == ["Drama|Musical", ""]
    assert "--encoding" in caplog.text


def test_encoding_is_obeyed_and_checked(tmp_path):
    text = CSV.replace("Toys", "Игры")
    assert rows(read(tmp_path, text.encode("cp1251", "replace"), encoding="cp1251"))[2][4] == "Игры"
    assert rows(read(tmp_path, CSV.encode("utf-16-le"), encoding="utf-16-le")) == EXPECTED
    for content, encoding in [(CSV.encode("utf-16-le"), None), (CSV, "ascii"), (CSV, "klingon")]:
        with pytest.raises(InputError, match="--encoding"):
            read(tmp_path, content, encoding=encoding)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(padded().encode())[:-20], "damaged or cut short"),
        (parquet()[:-30], "damaged or cut short"),
        (workbook()[:-200], "archive or a damaged workbook"),
        (json.dumps(RECORDS)[:-9], "not one JSON array"),
        (json.dumps({"reviews": RECORDS}, indent=2), "one whole object per line"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
    ],
    ids=["gzip", "Parquet", "Excel", "array", "document", "picture"],
)
def test_an_unusable_file_is_named_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"events: .*{message}"):
        read(tmp_path, content)


def test_an_open_quote_costs_only_its_own_line(tmp_path, caplog):
    ratings = read(tmp_path, padded('a,"i,5,1,', 'b,12" disc,5,1,', 'c,"j",5,1,', "d,i,4,5,1,x"))
    assert ratings.item.tolist()[:2] == ['12" disc', "j"]
    assert len(ratings) == 102
    assert "line 2: its quotes do not pair up" in caplog.text
    assert "line 5: it has more than 5 cells" in caplog.text


def test_quotes_in_a_file_with_tabs_may_be_plain_characters(tmp_path):
    text = 'user\titem\trating\treview\na\ti\t5\t"Great\nb\ti\t4\tfits 12"\nc\ti\t3\t"Fine" I say\nd\t"j"\t2\t"x\ny"\n'
    assert [row[:3] for row in rows(read(tmp_path, text))] == [
        ("a", "i", 5),
        ("b", "i", 4),
        ("c", "i", 3),
        ("d", "j", 2),
    ]


@pytest.mark.parametrize("seed", range(12))
def test_any_csv_reads_back_with_true_lines_wherever_blocks_end(tmp_path, monkeypatch, caplog, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(text_format, "BLOCK", rng.choice([80, 300, 10**6]))
    letters = "ab,; é\"'" + "\n" * (seed % 2)
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=rng.choice(",;"), lineterminator="\n", quoting=rng.choice([0, 1]))
    writer.writerow(["review", "user_id", "item_id", "rating"])
    expected, bad_lines = [], []
    for number in range(120):
        review, user, item = ("x" + "".join(rng.choices(letters, k=rng.randrange(5))) + "x" for _ in range(3))
        buffer.write("\n" * (rng.random() < 0.1))
        if number % 40 == 39:
            bad_lines.append(buffer.getvalue().count("\n") + 1)
        else:
            expected.append((user, item, 4))
        writer.writerow([review, user, item, 9 if number % 40 == 39 else 4])
    assert [row[:3] for row in rows(read(tmp_path, buffer.getvalue(), anonymous="-"))] == expected
    assert all(f"line {line}: rating 9 " in caplog.text for line in bad_lines)


@pytest.mark.parametrize("seed", range(12))
def test_stray_quotes_never_cost_another_row_unannounced(tmp_path, monkeypatch, caplog, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(text_format, "BLOCK", rng.choice([80, 300, 10**6]))
    reviews = [rng.choice(["fine", '"so, so"', '"two\nlines"']) for _ in range(200)]
    for row in rng.sample(range(200), 4):
        reviews[row] = rng.choice(['"never closed', 'a 12" disc', '"Great" it says'])
    lines = "".join(f"u{row},{review},i,5\n" for row, review in enumerate(reviews))
    users = read(tmp_path, "user,review,item,rating\n" + lines).user.tolist()
    assert users == [f"u{row}" for row, review in enumerate(reviews) if not review.startswith(('"never', '"Great'))]
    assert caplog.text.count("quotes do not pair up") == 200 - len(users)


def test_a_workbook_reports_the_row_that_excel_shows(tmp_path):
    with pytest.raises(InputError, match="row 9: rating 'many' is not a number"):
        read(tmp_path, workbook(["eve", "007", "many"]))


def test_bad_json_lines_are_skipped_and_numbered(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(text_format, "BLOCK", 1000)
    good = b'{"user_id":"u","item_id":"i","rating":5}\n'
    bad = [
        b'{"user_id":"u","item_id":"i","rating":true}\n',
        b'{"user_id":"u","item_id":"i","rating":NaN}\n',
        b'{"user_id":1.5,"item_id":"i","rating":5}\n',
        b'{"user_id":"\xff","item_id":"i","rating":5}\n',
        b'{"other":' + b"[" * 100_000 + b"\n",
        b"[]\n",
        b"{}\n",
    ]
    assert len(read(tmp_path, good[9:] + good * 200 + b"\n" + b"".join(bad))) == 200
    assert all(f"line {line}: " in caplog.text for line in (1, *range(203, 210)))
    assert "skipped 8 of 208 rows" in caplog.text


def test_a_json_field_may_first_appear_late(tmp_path):
    lines = [{"user_id": "u", "item_id": "i", "rating": 5}] * 1500 + [{"user_id": "u", "item_id": "i", "deleted": True}]
    assert rows(read(tmp_path, "\n".join(map(json.dumps, lines))))[-1] == ("u", "i", None, 1501, "")
