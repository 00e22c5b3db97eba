"""Settings that say how to read a file where the file itself does not."""

import re
from dataclasses import dataclass
from pathlib import Path

from herdless.errors import InputError
from herdless.settings.fields import setting
from herdless.settings.mapping import DATE_STYLES, FIELDS, LEFT_OUT, Mapping


@dataclass(frozen=True)
class FileSettings:
    columns: str | None = setting(
        None,
        "FILE's columns: by name, as item_id=sku,rating=stars, or in order, as item_id,user_id,-,rating.",
        metavar="LIST",
        joint=",",
    )
    catalog: Path | None = setting(None, "File of items with their categories and titles.", metavar="FILE")
    catalog_columns: str | None = setting(None, "Like --columns, for the --catalog file.", metavar="LIST", joint=",")
    choices_columns: str | None = setting(None, "Like --columns, for a --choices file.", metavar="LIST", joint=",")
    impressions: Path | None = setting(None, "File of the lists that users were shown.", metavar="FILE")
    impressions_columns: str | None = setting(None, "Like --columns, for --impressions.", metavar="LIST", joint=",")
    verdicts: Path | None = setting(None, "File of moderators' verdicts on campaigns.", metavar="FILE")
    verdicts_columns: str | None = setting(None, "Like --columns, for --verdicts.", metavar="LIST", joint=",")
    where: str | None = setting(
        None,
        "Count only FILE's rows with one of these values, as status=approved|live.",
        metavar="COLUMN=A|B",
        joint=",",
    )
    unrated: str | None = setting(None, "A rating that means none, such as 0.", metavar="VALUE", joint="|")
    anonymous: str | None = setting(
        None, "A user id that stands for many people, such as guest; - if none does.", metavar="ID", joint="|"
    )
    values: str | None = setting(
        None, "What your values stand for, as rating:good=5,rating:bad=1.", metavar="FIELD:A=B", joint=","
    )
    category_separator: str | None = setting(None, "What joins categories or tags, if not |.", metavar="TEXT")
    envelope: str | None = setting(None, "The records are a database's change events.", choices=("debezium",))
    dates: str | None = setting(
        None, "How to read dates such as 01/02/03 or 45365, where the file leaves it open.", choices=DATE_STYLES
    )
    encoding: str | None = setting(None, "Encoding of CSV files, if not UTF-8.", metavar="NAME")

    def mapping(self, kind: str, flag: str, main: bool) -> Mapping:
        """For one file, but for its fields, which depend on its columns. `--where` is only about the `main` file."""
        values: dict[str, dict[str, str]] = {}
        for written, ours in _pairs(self.values, "--values takes FIELD:VALUE=MEANING, as in rating:good=5"):
            name, _, theirs = written.partition(":")
            if not any(name in fields for fields in FIELDS.values()):
                raise InputError(f"--values takes FIELD:VALUE=MEANING, as in rating:good=5, and {name!r} is no field")
            values.setdefault(name, {})[theirs] = ours
        where: dict[str, tuple[str, ...]] = {}
        for path, allowed in _pairs(self.where if main else None, "--where takes COLUMN=VALUE|VALUE"):
            where[path] = (*where.get(path, ()), *allowed.split("|"))
        return Mapping(
            kind,
            where=where,
            values={name: meanings for name, meanings in values.items() if name in FIELDS[kind]},
            unrated=("", *(self.unrated or "").split("|")),
            anonymous=() if self.anonymous is None or self.anonymous == LEFT_OUT else tuple(self.anonymous.split("|")),
            dates=self.dates,
            category_separator=self.category_separator,
            changes=bool(self.envelope and main),
            setting=flag,
        )


def _pairs(written: str | None, usage: str) -> list[tuple[str, str]]:
    """A value may be empty, or have commas in it."""
    parts = [part.partition("=") for part in re.split(r",(?=[^,|=]+=)", written)] if written else []
    if not all(name.strip() and equals for name, equals, _ in parts):
        raise InputError(f"{usage}, not {written!r}")
    return [(name.strip(), value) for name, _, value in parts]
