"""How a setting is declared. The command line derives its flag, variable and TOML key from the field."""

from collections.abc import Callable
from dataclasses import field
from typing import Any


def setting[T](
    default: T,
    description: str,
    *,
    parse: Callable[[str], T] | None = None,
    low: float | None = None,
    high: float | None = None,
    choices: tuple[str, ...] = (),
    metavar: str | None = None,
    secret: bool = False,
    joint: str | None = None,
) -> T:
    """A dataclass field that is a setting.

    `parse` reads text for types other than str, int, float, bool and Path, and raises ValueError with the reason.
    A `secret` stays out of the settings' repr. A text with a `joint` may be given several times, or as a list.
    """
    metadata: dict[str, Any] = {
        "description": description,
        "parse": parse,
        "low": low,
        "high": high,
        "choices": choices,
        "metavar": metavar,
        "joint": joint,
    }
    return field(default=default, repr=not secret, metadata=metadata)


def written(value: Any, joint: str = ",") -> str:
    """A table, dict or list as its flag would spell it."""
    if isinstance(value, dict):
        parts = []
        for name, target in value.items():
            if isinstance(target, dict):
                parts += [f"{name}:{written({key: inner})}" for key, inner in target.items()]
            else:
                parts.append(f"{name}={written(target, '|')}")
        return ",".join(parts)
    if isinstance(value, list | tuple):
        return joint.join(map(written, value))
    return "-" if value is None else str(value)


NamedValues = tuple[tuple[str, str], ...]


def parse_pairs(text: str) -> NamedValues:
    """Read `name=value,name=value`."""
    pairs = [part.partition("=") for part in text.split(",") if part.strip()]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise ValueError(f"expected NAME=VALUE pairs separated by commas, not {text!r}")
    return tuple((name.strip(), value.strip()) for name, _, value in pairs)
