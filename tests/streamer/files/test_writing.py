import csv
import gzip
import json

import msgspec
import pytest

from herdless.errors import InputError
from herdless.files import writing
from herdless.files.writing import write_records
from tests.streamer.files.samples import CSV, read


class Part(msgspec.Struct):
    name: str


class Record(msgspec.Struct):
    item_id: str
    title: str | None = None
    change: float = -0.5
    parts: tuple[Part, ...] = (Part("=a\u2028"),)


def test_json_lines_hold_every_record_across_slices(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "SLICE", 2)
    records = [Record(f"={n}") for n in range(5)]
    write_records(iter(records), out := tmp_path / "out.jsonl.gz")
    assert msgspec.json.Decoder(Record).decode_lines(gzip.decompress(out.read_bytes())) == records


def test_text_in_csv_is_quoted_and_never_a_formula(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "SLICE", 2)
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    plain = ["007", "-7", 'a,"b"\nc', "é=1"]
    write_records([Record("first"), *(Record(text, text) for text in formulas + plain)], out := tmp_path / "out.CSV")
    with out.open(newline="", encoding="utf-8") as file:
        first, *others = csv.DictReader(file)
    expected = [f"'{text}" for text in formulas] + plain
    assert [row["item_id"] for row in others] == [row["title"] for row in others] == expected
    assert (first["title"], first["change"], json.loads(first["parts"])) == ("", "-0.5", [{"name": "=a\u2028"}])
    assert b'"007","007",-0.5' in out.read_bytes()


def test_a_failure_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    def failing():
        yield from [Record("a")] * (writing.SLICE + 1)
        raise KeyboardInterrupt

    (out := tmp_path / "out.jsonl").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_records(failing(), out)
    assert out.read_text() == "old"
    assert list(tmp_path.iterdir()) == [out]


def test_a_replaced_file_keeps_its_link_and_mode(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write_records([Record("a")], link)
    assert link.is_symlink()
    assert json.loads(target.read_bytes())["item_id"] == "a"
    assert target.stat().st_mode & 0o777 == 0o600


def test_an_input_is_never_overwritten(tmp_path):
    read(tmp_path, CSV)
    (link := tmp_path / "link").symlink_to(tmp_path / "events")
    for out in (tmp_path / "events", link):
        with pytest.raises(InputError, match="is an input"):
            write_records([Record("a")], out)
    assert link.read_bytes() == CSV.encode()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="there is no folder"):
        write_records([], tmp_path / "missing" / "out.csv")
