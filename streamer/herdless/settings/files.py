"""Settings that say how to read a file where the file itself does not."""

from dataclasses import dataclass
from pathlib import Path

from herdless.settings.fields import setting

DATE_STYLES = ("day-first", "month-first", "year-first", "spreadsheet", "epoch")


@dataclass(frozen=True)
class FileSettings:
    columns: str | None = setting(
        None,
        "FILE's columns: by name, as item_id=sku,rating=stars, or in order, as item_id,user_id,-,rating.",
        metavar="LIST",
    )
    catalog: Path | None = setting(None, "File of items with their categories and titles.", metavar="FILE")
    catalog_columns: str | None = setting(None, "Like --columns, for the --catalog file.", metavar="LIST")
    choices_columns: str | None = setting(None, "Like --columns, for a --choices file.", metavar="LIST")
    dates: str | None = setting(
        None, "How to read dates such as 01/02/03 or 45365, where the file leaves it open.", choices=DATE_STYLES
    )
    encoding: str | None = setting(None, "Encoding of CSV files, if not UTF-8.", metavar="NAME")
