"""Turn groups of settings into flags, `HERDLESS_*` variables and TOML keys, and back into variables."""

import dataclasses
import functools
import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from herdless.settings.fields import written

Command = Callable[..., None]


def variable(name: str) -> str:
    return f"HERDLESS_{name.upper()}"


def with_settings(**groups: type[Any]) -> Callable[[Command], Command]:
    """Give a command the settings of each group, passed to it as one keyword argument per group."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            built = {
                argument: group(**{field.name: _value(field, values) for field in dataclasses.fields(group)})
                for argument, group in groups.items()
            }
            command(**values, **built)

        decorated: Command = click.option(
            "--config",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            envvar=variable("config"),
            is_eager=True,
            expose_value=False,
            callback=_read_config,
            help="TOML file of settings. Variables such as HERDLESS_SCALE override it, and flags override both.",
        )(run)
        for field in reversed([field for group in groups.values() for field in dataclasses.fields(group)]):
            decorated = _option(field)(decorated)
        return decorated

    return decorate


def environment(*groups: Any) -> dict[str, str]:
    """The variables that hand these settings to another herdless process, keeping secrets off its command line."""
    values = {field.name: getattr(group, field.name) for group in groups for field in dataclasses.fields(group)}
    return {variable(name): _text(value) for name, value in values.items() if value is not None}


def parsed_by(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """An option's type that tells why a value is refused. Click drops the message of a ValueError."""

    def convert(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return convert


def _value(field: dataclasses.Field[Any], values: dict[str, Any]) -> Any:
    value = values.pop(field.name)
    return field.default if value is None else value


def _text(value: Any) -> str:
    return written(dict(value) if isinstance(value, tuple) else value)


class _Repeatable(click.Option):
    """One text, of which a flag that is given several times has the parts."""

    def __init__(self, flags: list[str], joint: str, **options: Any) -> None:
        super().__init__(flags, multiple=True, **options)
        self.joint = joint

    def value_from_envvar(self, ctx: click.Context) -> Any:
        return self.resolve_envvar_value(ctx)

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        return None if value in (None, (), []) else written(value, self.joint)


def _option(field: dataclasses.Field[Any]) -> Callable[[Command], Command]:
    about, flag = field.metadata, "--" + field.name.replace("_", "-")
    base = next(iter(get_args(field.type)), field.type)
    kind: Any = base
    if about["parse"]:
        kind = parsed_by(about["parse"])
    elif about["choices"]:
        kind = click.Choice(about["choices"], case_sensitive=False)
    elif base in (int, float):
        kind = (click.IntRange if base is int else click.FloatRange)(about["low"], about["high"])
    elif base is Path:
        kind = click.Path(path_type=Path)
    shown = "" if field.default in (None, False, ()) else f"  [default: {_text(field.default)}]"
    return click.option(
        flag,
        type=kind,
        is_flag=base is bool,
        default=None,
        envvar=variable(field.name),
        metavar=about["metavar"] or ("A=B,..." if field.default == () else None),
        help=about["description"] + shown,
        **({"cls": _Repeatable, "joint": about["joint"]} if about["joint"] else {}),
    )


def _read_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise click.BadParameter(f"{path} is not TOML: {error}") from None
    values = {name.replace("-", "_"): value for name, value in table.items()}
    if unknown := sorted(values.keys() - _setting_names(context.find_root().command, context)):
        raise click.BadParameter(f"{path} has no such setting as {', '.join(unknown)}; see --help for the names")
    if isinstance(values.get("sources"), list):
        values["sources"] = json.dumps(values["sources"], default=str)
    lists = {option.name for option in context.command.params if isinstance(option, _Repeatable)}
    context.default_map = {name: value if name in lists else _text(value) for name, value in values.items()}


def _setting_names(command: click.Command, context: click.Context) -> set[str]:
    """One file serves every command, so a key is known if any command takes it."""
    names = {parameter.name for parameter in command.params if parameter.envvar and parameter.name}
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            if inner := command.get_command(context, name):
                names |= _setting_names(inner, context)
    return names
