import pytest

from herdless.errors import InputError
from tests.streamer.files.samples import CSV, EXPECTED, read, rows

BODY = CSV.split("\n", 1)[1]
FOREIGN = "Kunde,Artikel,Note,Tag,Gruppe\n" + BODY


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (FOREIGN, "user_id=Kunde,item_id=artikel,rating=Note,timestamp=Tag,category=Gruppe"),
        (FOREIGN, "Kunde=user_id, Artikel=item_id, Note=rating, Tag=timestamp, Gruppe=category"),
        ("Bericht\n\n" + FOREIGN, "user=Kunde,item=Artikel,stars=Note,time=Tag,genres=Gruppe"),
        (FOREIGN, "user_id,item_id,rating,timestamp,category"),
        (CSV, "user_id,item_id,rating,timestamp,category"),
        (BODY, "user,item,rating,time,category"),
        (BODY.replace(",", "\t"), "user,item,rating,time,category"),
        (BODY.replace(",", ";").replace("4.5", "4,5"), "user,item,rating,time,category"),
        ("".join(f"x,{line}\n" for line in BODY.splitlines()), "-,user,item,rating,time,category"),
        ("item_id,user_id,rating,timestamp,category\n" + BODY, "user_id=item_id,item_id=user_id"),
    ],
)
def test_columns_go_by_name_or_by_position(tmp_path, content, columns):
    assert rows(read(tmp_path, content, columns=columns)) == EXPECTED


def test_a_field_can_be_left_out(tmp_path):
    assert rows(read(tmp_path, CSV, columns="timestamp=-,category=-"))[0] == ("ann", "007", 4.5, 1, "")


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        (BODY, "", "--columns user_id,item_id,rating,timestamp or --columns item_id,user_id,rating,timestamp"),
        (FOREIGN, "user_id=Kunde", "item_id or rating among 'Kunde', 'Artikel'.*\n.*item_id=NAME,rating=NAME"),
        ("user,asin,product_id,rating\n", "", "item_id could be any of the columns 'asin', 'product_id'.*--columns"),
        ("user,item,rating,rating\n", "", "rating could be any"),
        ("user,item,rating,date,time\n", "", "timestamp could be any"),
        (CSV, "timestamp=when", "names 'when', but the columns are 'user_id'"),
        ('{"user":1,"item":1,"rating":1}', "timestamp=when", "names 'when'"),
        ('{"user":1,"item":1,"rating":1}', "user,item,rating", "JSON has no column order"),
        (BODY, "user,item,ratnig", "'ratnig', which is no field"),
        (BODY, "user,user,rating", "gives user_id twice"),
        (BODY, "user,item", "must also place rating"),
        ("a,b,5\n", "user,item,rating,time", "lists 4 columns"),
        (CSV, "user_id=", "NAME=VALUE"),
    ],
)
def test_doubt_about_columns_names_the_cause(tmp_path, content, columns, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, columns=columns)


def test_a_familiar_word_in_the_data_is_no_header(tmp_path):
    with pytest.raises(InputError, match="among 'code', 'kind'"):
        read(tmp_path, "code,kind\n1,Book\n2,Movie\n3,Book\n", "catalog")


def test_familiar_words_in_a_file_without_a_header_lose_no_rows(tmp_path):
    catalog = read(tmp_path, "1,Alien,Horror\n2,Movie,Genre\n3,Up,Family\n", "catalog", columns="item,title,category")
    assert catalog.item.tolist() == ["1", "2", "3"]
    choices = read(tmp_path, "ann,movie\nbob,book\n", "choices", columns="user,item")
    assert choices.user.tolist() == ["ann", "bob"]


def test_an_unknown_column_of_times_is_pointed_out(tmp_path, caplog):
    read(tmp_path, "user,item,rating\na,i,5\n")
    assert "herdless.files" not in caplog.text
    read(tmp_path, "user,item,rating,posted\na,i,5,2024-01-01\n")
    assert "among 'posted', add --columns timestamp=NAME" in caplog.text
