"""How a site's records become our events. Topics, files and data frames share this one description."""

import shlex
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from herdless.errors import InputError
from herdless.settings.fields import NamedValues

FIELDS = {
    "ratings": (
        *("user_id", "item_id", "rating", "timestamp", "category", "deleted"),
        *("weight", "blind", "shown", "review_id", "revision"),
    ),
    "choices": ("user_id", "item_id", "timestamp", "category", "event_id", "recommendation_id", "kind"),
    "catalog": ("item_id", "title", "category", "available", "timestamp", "tags", "deleted"),
    "erasures": ("user_id", "user_hash", "timestamp"),
    "impressions": ("user_id", "recommendation_id", "items", "timestamp", "position"),
    "verdicts": ("item_id", "start", "end", "verdict", "timestamp", "deleted"),
}
"""The fields of each kind of event."""
EXTRAS = ("weight", "blind", "shown", "revision", "review_id", "kind", "tags", "position")
"""Optional fields whose names a site may well use for something else."""
DATE_ORDERS = ("day-first", "month-first", "year-first")
DATE_UNITS = ("spreadsheet", "days", "seconds", "milliseconds", "microseconds", "nanoseconds", "yyyymmdd")
DATE_STYLES = (*DATE_ORDERS, "epoch", *DATE_UNITS)
LEFT_OUT = "-"


@dataclass(frozen=True)
class Mapping:
    """A path is a name, or names joined by dots that lead into nested records."""

    KEYS: ClassVar = (
        *("fields", "where", "values", "defaults", "unrated", "anonymous"),
        *("dates", "category_separator", "decimals"),
    )

    kind: str
    fields: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The paths of each field that is not under its own name. The first that has a value gives it.

    A field with no paths is left out. If that is `user_id`, each row has a user of its own.
    """
    where: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """A record counts only if each of these paths holds one of its values."""
    values: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By field, what each of the site's values stands for. Any other value stands for itself."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """By field, its value where the record has none."""
    unrated: tuple[str, ...] = ()
    """Ratings that mean "no rating". The empty text is a missing one."""
    anonymous: tuple[str, ...] = ()
    """User ids that stand for many people. The next path is tried, and then the row has a user of its own."""
    dates: str | None = None
    category_separator: str | None = None
    changes: bool = False
    """Whether records are versions of a table's rows, so that one which no longer counts must be taken back."""
    decimals: dict[str, int] = field(default_factory=dict)
    """The decimal places of each column that change events without a schema give in base64."""
    setting: str = "fields"
    """What gave `fields`: a flag, or the key of a source. Advice is spelled to match."""

    def __post_init__(self) -> None:
        if unknown := {*self.fields, *self.values, *self.defaults} - set(FIELDS[self.kind]):
            known = ", ".join(FIELDS[self.kind])
            raise InputError(f"{self.kind} have no field {', '.join(sorted(unknown))}; their fields are {known}")
        if self.dates not in (None, *DATE_STYLES):
            raise InputError(f"dates must be one of {', '.join(DATE_STYLES)}, not {self.dates!r}")

    @classmethod
    def from_table(cls, kind: str, table: dict[str, Any], changes: bool = False) -> Mapping:
        """From those keys of a source's TOML table that are among `KEYS`."""
        fields, where, values, defaults = (_table(table, key) for key in ("fields", "where", "values", "defaults"))
        if not isinstance(table.get("category_separator", ""), str):
            raise InputError('category_separator must be a text, such as ","')
        if not all(type(places) is int for places in _table(table, "decimals").values()):
            raise InputError("decimals gives each column's decimal places, as in decimals = { stars = 1 }")
        return cls(
            kind,
            {name: parse_paths("|".join(_texts(paths, f"fields.{name}"))) for name, paths in fields.items()},
            {path: _texts(allowed, f"where.{path}") for path, allowed in _dotted(where).items()},
            {name: _dotted(_table(values, name)) for name in values},
            defaults,
            _texts(table.get("unrated", []), "unrated"),
            _texts(table.get("anonymous", []), "anonymous"),
            table.get("dates"),
            table.get("category_separator"),
            changes,
            _table(table, "decimals"),
        )

    @classmethod
    def from_flag(cls, kind: str, names: NamedValues = ()) -> Mapping:
        """From `--fields`, which serves every kind at once."""
        known = {name for fields in FIELDS.values() for name in fields}
        if unknown := dict(names).keys() - known:
            raise InputError(f"--fields names {', '.join(sorted(unknown))}; the fields are {', '.join(sorted(known))}")
        fields = {name: parse_paths(paths) for name, paths in names if name in FIELDS[kind]}
        mapping = cls(kind, fields, setting="--fields")
        firsts = [path for name in FIELDS[kind] for path in mapping.paths_of(name)[:1]]
        if len(set(firsts)) < len(firsts):
            raise InputError("--fields gives two fields of one event the same name")
        return mapping

    def paths_of(self, name: str) -> tuple[str, ...]:
        """An extra whose own name has been given to another field is left out."""
        taken = name in EXTRAS and any(name in paths for paths in self.fields.values())
        paths = self.fields.get(name, () if taken else (name,))
        if self.changes and name in ("deleted", "revision"):
            return (f"__{name}", *(path for path in paths if path != f"__{name}"))
        if self.changes and name == "review_id" and name not in self.fields:
            return ("__key", *paths)
        return paths

    @cached_property
    def all_fields(self) -> dict[str, tuple[str, ...]]:
        """The paths of every field."""
        return {name: self.paths_of(name) for name in FIELDS[self.kind]}

    @cached_property
    def paths(self) -> list[str]:
        """Every path that is read."""
        return list(dict.fromkeys([*(path for paths in self.all_fields.values() for path in paths), *self.where]))

    def spelled(self, key: str, value: str) -> str:
        """A setting as the user would write it, such as `--unrated 0` for a file and `unrated = "0"` for a topic."""
        name, paired, target = value.partition("=") if key in ("fields", "where", "values") else ("", "", value)
        if self.setting.endswith("columns") or (self.setting, key) == ("--fields", "fields"):
            flag = self.setting if key == "fields" else f"--{key.replace('_', '-')}"
            return f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
        line = f'{key}{"." * bool(paired)}{name.replace(":", ".")} = "{target}"'
        return line if self.setting == "fields" else f"{line} in a [[sources]] table"


def parse_paths(written: str) -> tuple[str, ...]:
    """Read `path|fallback|...`, or `-` for none."""
    return tuple(path for path in map(str.strip, written.split("|")) if path not in ("", LEFT_OUT))


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    table = parent.get(key, {})
    if not isinstance(table, dict):
        raise InputError(f'{key} must be a table, as in {key} = {{ name = "value" }}')
    return table


def _dotted(table: dict[str, Any]) -> dict[str, Any]:
    """TOML makes nested tables of a dotted key that has no quotes."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        inner = _dotted(value).items() if isinstance(value, dict) else None
        flat |= {key: value} if inner is None else {f"{key}.{rest}": each for rest, each in inner}
    return flat


def _texts(written: Any, key: str) -> tuple[str, ...]:
    values = written if isinstance(written, list) else [written]
    if not all(isinstance(value, str | int | float) for value in values):
        raise InputError(f"{key} must be a text, a number, true or false, or a list of those")
    return tuple(map(str, values))
