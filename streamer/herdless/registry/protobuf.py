"""Reading Protobuf. Each record is read with the schema that wrote it, so schemas can evolve as they like."""

import base64
import importlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Set
from datetime import date
from decimal import Decimal
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass

from herdless.registry.client import Schema, SchemaError
from herdless.registry.framing import HEADER_BYTES

Convert = Callable[[Any], Any]
Files = dict[str, Any]
"""FileDescriptorProtos by name, each after those that it imports."""

_MAIN = "herdless-schema.proto"
_BUILT_IN = re.compile(r"(google/(protobuf|type)|confluent(/types?)?)/\w+\.proto")
"""Schemas import these without a reference."""
_IMPORT = re.compile(r"""\bimport\s+(?:public\s+|weak\s+)?["']([^"']+)["']""")
_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*")
_WRAPPERS = "Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes"
_SINGLE_VALUES: dict[str, Convert] = {
    "google.protobuf.Timestamp": lambda time: time.seconds * 1_000_000 + time.nanos // 1000,
    "google.protobuf.Struct": MessageToDict,
    "google.protobuf.Value": MessageToDict,
    "google.protobuf.ListValue": MessageToDict,
    "google.type.Date": lambda day: date(day.year, day.month, day.day),
    "confluent.type.Decimal": lambda number: Decimal(int.from_bytes(number.value, signed=True)).scaleb(-number.scale),
    **{f"google.protobuf.{name}Value": attrgetter("value") for name in _WRAPPERS},
}


def reader(schema: Schema, wanted: Set[str] | None) -> Callable[[bytes], Any]:
    """Reads a framed record into a dict of the fields whose names are `wanted`, at any depth; None is all."""
    files: Files = {}
    pool = DescriptorPool()
    try:
        _add(_MAIN, schema, files)
        for file in files.values():
            pool.Add(file)
        pool.FindFileByName(_MAIN)
    except (TypeError, ValueError, KeyError, ImportError) as error:
        raise SchemaError(f"its Protobuf schema is unusable: {error}") from None

    @cache
    def parser(indexes: tuple[int, ...]) -> Any:
        """The indexes lead to one of the file's messages, through those in which it is nested."""
        names, messages = [files[_MAIN].package], files[_MAIN].message_type
        for index in indexes:
            if not 0 <= index < len(messages):
                raise ValueError("its schema has no such message")
            names.append(messages[index].name)
            messages = messages[index].nested_type
        return GetMessageClass(pool.FindMessageTypeByName(".".join(filter(None, names)))).FromString

    as_dict = _Converter(wanted).as_dict

    def read(value: bytes) -> Any:
        indexes, start = _message_indexes(value)
        return as_dict(parser(indexes)(value[start:]))

    return read


def _message_indexes(value: bytes) -> tuple[tuple[int, ...], int]:
    """And where the message starts. They are zigzag varints after their count, and a count of none means the first."""
    if not value[HEADER_BYTES]:
        return (0,), HEADER_BYTES + 1
    numbers: list[int] = []
    at = HEADER_BYTES
    while not numbers or len(numbers) <= numbers[0]:
        number = 0
        for shift in range(0, 35, 7):
            number, at = number | (value[at] & 0x7F) << shift, at + 1
            if value[at - 1] < 0x80:
                break
        numbers.append(number >> 1 ^ -(number & 1))
    return tuple(numbers[1:]), at


class _Converter:
    """The library's own MessageToDict converts every field, and takes several times as long as all else we do."""

    def __init__(self, wanted: Set[str] | None) -> None:
        self._wanted = wanted
        self._plans: dict[type, list[tuple[str, str, bool, Convert | None]]] = {}

    def as_dict(self, message: Any) -> dict[str, Any]:
        if (plan := self._plans.get(type(message))) is None:
            plan = self._plans[type(message)] = [
                (name, field.name, field.has_presence, self._converter(field))
                for field in message.DESCRIPTOR.fields
                for name in ({field.name} if self._wanted is None else {field.name, field.json_name} & self._wanted)
            ]
        row = {}
        for name, attribute, optional, convert in plan:
            if not optional or message.HasField(attribute):
                cell = getattr(message, attribute)
                # Protobuf cannot tell an empty text from one that was left out.
                if cell != "":
                    row[name] = convert(cell) if convert else cell
        return row

    def _converter(self, field: Any) -> Convert | None:
        if field.message_type and field.message_type.GetOptions().map_entry:
            return partial(_converted_map, self._converter(field.message_type.fields_by_name["value"]))
        convert: Convert | None = None
        if field.message_type:
            convert = _SINGLE_VALUES.get(field.message_type.full_name, self.as_dict)
        elif field.enum_type:
            convert = partial(_enum_name, {value.number: value.name for value in field.enum_type.values})
        return partial(_converted_list, convert) if field.is_repeated else convert


def _enum_name(names: dict[int, str], number: int) -> str | int:
    return names.get(number, number)


def _converted_list(convert: Convert | None, cells: Any) -> list[Any]:
    return list(map(convert, cells) if convert else cells)


def _converted_map(convert: Convert | None, cells: Any) -> dict[str, Any]:
    return dict(zip(map(str, cells), _converted_list(convert, cells.values()), strict=True))


def _add(name: str, schema: Schema, files: Files) -> None:
    """A registry gives a schema as text, or as the base64 of its descriptor if it was registered so."""
    for imported, reference in schema.references.items():
        if imported not in files and not _BUILT_IN.fullmatch(imported):
            _add(imported, reference, files)
    file = FileDescriptorProto.FromString(base64.b64decode(schema.text)) if _BASE64.fullmatch(schema.text) else None
    for imported in file.dependency if file else _IMPORT.findall(schema.text):
        _add_built_in(imported, files)
    files[name] = file or _compiled(schema.text, files)
    files[name].name = name


def _add_built_in(name: str, files: Files) -> None:
    if name not in files and _BUILT_IN.fullmatch(name):
        module = name.removesuffix(".proto").replace("/", ".") + "_pb2"
        package = "confluent_kafka.schema_registry." if name.startswith("confluent") else ""
        file = FileDescriptorProto.FromString(importlib.import_module(package + module).DESCRIPTOR.serialized_pb)
        for imported in file.dependency:
            _add_built_in(imported, files)
        files[name] = file


def _compiled(text: str, imports: Files) -> Any:
    with tempfile.TemporaryDirectory() as name:
        folder, source = Path(name), "herdless-source.proto"
        (folder / source).write_text(text, "utf-8")
        (folder / "imports").write_bytes(FileDescriptorSet(file=imports.values()).SerializeToString())
        arguments = ["-I.", "--descriptor_set_in=imports", "--descriptor_set_out=out", source]
        command = [sys.executable, "-m", "grpc_tools.protoc", *arguments]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if result.returncode == 1:
            raise ValueError(result.stderr.strip())
        result.check_returncode()
        return FileDescriptorSet.FromString((folder / "out").read_bytes()).file[0]
