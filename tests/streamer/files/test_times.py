import random
from datetime import UTC, datetime, timedelta

import pytest

from herdless.errors import InputError
from tests.streamer.files.samples import micros, padded, read

DAY = micros(2024, 3, 14)
MOMENT = micros(2024, 3, 14, 15, 4, 5)


def times(folder, *written, **settings):
    lines = "".join(f'u,i,5,"{text}"\n' for text in written)
    return read(folder, "user,item,rating,time\n" + lines, **settings).time.tolist()


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2024-03-14T15:04:05.000007Z", MOMENT + 7),
        ("2024-03-14T16:04:05+01:00", MOMENT),
        ("2024-03-14 10:04:05-05", MOMENT),
        ("2024-03-14 15:04:05 UTC", MOMENT),
        ("2024-03-14 20:34:05 +0530", MOMENT),
        ("2024-03-14T15:04", MOMENT - 5_000_000),
        ("20240314T150405Z", MOMENT),
        ("1710428645", MOMENT),
        ("1710428645.25", MOMENT + 250_000),
        ("1710428645123", MOMENT + 123_000),
        ("3/14/2024 3:04:05 PM", MOMENT),
        ("3/14/24 12:00 am", DAY),
        ("14.03.2024, 15:04:05,5", MOMENT + 500_000),
        ("Thu, 14 Mar 2024 15:04:05 GMT", MOMENT),
        ("Thu Mar 14 15:04:05 +0000 2024", MOMENT),
        ("March 14th, 2024 at 3:04:05 p.m.", MOMENT),
        ("14-Mar-24", DAY),
        ("03 14, 2024", DAY),
        ("2024/3/14", DAY),
        ("20240314", DAY),
        ("02.03.2024", micros(2024, 3, 2)),
        ("3/3/2024", micros(2024, 3, 3)),
        ("1969-07-20", micros(1969, 7, 20)),
    ],
)
def test_spellings_of_a_time(tmp_path, written, expected):
    assert times(tmp_path, written) == [expected]


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d %B %Y %H:%M:%S", "%Y.%m.%d %X"])
def test_formatted_times_read_back(tmp_path, form):
    rng = random.Random(form)
    moments = [datetime(1990, 1, 1, tzinfo=UTC) + timedelta(seconds=rng.randrange(10**9)) for _ in range(200)]
    assert times(tmp_path, *(moment.strftime(form) for moment in moments)) == [m.timestamp() * 1e6 for m in moments]


@pytest.mark.parametrize("first", range(6))
def test_iso_forms_may_be_mixed_whichever_comes_first(tmp_path, first):
    clocks = ["T15:04:05Z", "T15:04:05", " 15:04:05", "T16:04:05+01:00", " 15:04:05.000", ""]
    written, expected = [f"2024-03-14{clock}" for clock in clocks], [MOMENT] * 5 + [DAY]
    assert times(tmp_path, written[first], *written) == [expected[first], *expected]


def test_one_telling_date_settles_the_whole_column(tmp_path):
    assert times(tmp_path, "02/03/2024", "14/03/2024", "2024-03-14") == [micros(2024, 3, 2), DAY, DAY]
    assert times(tmp_path, "02/03/2024", "03/14/2024") == [micros(2024, 2, 3), DAY]


@pytest.mark.parametrize(
    ("written", "style", "expected"),
    [
        ("02/03/2024", "day-first", micros(2024, 3, 2)),
        ("02/03/2024", "month-first", micros(2024, 2, 3)),
        ("24-03-14", "year-first", DAY),
        ("45365.5", "spreadsheet", micros(2024, 3, 14, 12)),
        ("45365", "epoch", 45_365_000_000),
    ],
)
def test_an_open_date_needs_the_flag(tmp_path, written, style, expected):
    with pytest.raises(InputError, match=f"line 2.*--dates {style}"):
        times(tmp_path, written)
    assert times(tmp_path, written, dates=style) == [expected]


def test_numbers_in_json_are_epoch_times_as_in_the_stream(tmp_path):
    assert read(tmp_path, '{"user":1,"item":1,"rating":5,"timestamp":45365}').time.tolist() == [45_365_000_000]


def test_mixed_orders_are_not_guessed(tmp_path):
    with pytest.raises(InputError, match=r"most dates are day-first, but '03/14/2024' \(line 4\)"):
        times(tmp_path, "13/03/2024", "14/03/2024", "03/14/2024")


@pytest.mark.parametrize(
    "written",
    [
        *("soon", "March 2024", "14 March", "15:04", "2024-13-01", "2024-02-30", "31/31/2024", "Thu 01/02/2024"),
        *("2024-03-14 25:00:00", "2024-03-14 15:04:05 EST", "14 Mar 2024 15:04 CET", "NaN", "inf", "1e300"),
        *("1899-12-31", "2999-01-01", "9710428645000000"),
    ],
)
def test_a_time_that_is_unclear_or_out_of_range_is_refused(tmp_path, caplog, written):
    assert len(read(tmp_path, padded(f"a,i,5,{written},"))) == 100
    assert "line 2: " in caplog.text


def test_a_file_without_times_is_stamped_by_row(tmp_path):
    assert read(tmp_path, "user,item,rating\na,i,5\n\nb,i,4\n").time.tolist() == [1, 2]
    assert read(tmp_path, "item,title\ni,One\ni,Two\n", "catalog").time.tolist() == [1, 2]


def test_rows_without_a_time_follow_the_latest(tmp_path, caplog):
    assert times(tmp_path, "", "2024-03-14", " ", "2020-01-01") == [DAY + 1, DAY, DAY + 2, micros(2020, 1, 1)]
    assert "rows without a time count as newest: 2, from line 2" in caplog.text
