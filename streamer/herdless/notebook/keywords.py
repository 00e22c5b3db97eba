"""Turn keyword arguments into groups of settings, with the checks that flags get."""

import dataclasses
import math
from numbers import Integral, Real
from typing import Any

from herdless.errors import InputError
from herdless.settings.fields import written


def settings_from(keywords: dict[str, Any], *groups: type[Any]) -> list[Any]:
    """One instance of each group. A keyword that is None keeps its default."""
    known = {field.name: field for group in groups for field in dataclasses.fields(group)}
    if unknown := sorted(keywords.keys() - known.keys()):
        raise InputError(f"there is no setting {', '.join(unknown)}; the settings are {', '.join(known)}")
    values = {}
    for name, value in keywords.items():
        try:
            values[name] = known[name].default if value is None else _checked(known[name], value)
        except ValueError as error:
            raise InputError(f"{name}: {error}") from None
    names = [{field.name for field in dataclasses.fields(group)} & values.keys() for group in groups]
    return [group(**{name: values[name] for name in own}) for group, own in zip(groups, names, strict=True)]


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    about = field.metadata
    if about["parse"]:
        return about["parse"](written(value, ":" if field.name == "scale" else ","))
    if about["choices"] and value not in about["choices"]:
        raise ValueError(f"expected one of {', '.join(about['choices'])}, not {value!r}")
    if field.type in (str, str | None):
        return written(value, about["joint"] or ",")
    if field.type in (int, float):
        low, high = (-math.inf if about["low"] is None else about["low"]), about["high"] or math.inf
        if not (isinstance(value, Integral if field.type is int else Real) and low <= float(value) <= high):
            noun = "a whole number" if field.type is int else "a number"
            raise ValueError(f"expected {noun} from {low:g} to {high:g}, not {value!r}")
        return int(float(value)) if field.type is int else float(value)
    return value
