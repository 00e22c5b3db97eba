"""Write output records to a file or the terminal."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec


def write_records(records: Iterable[msgspec.Struct], out: Path) -> None:
    with out.open("wb") as file:
        file.writelines(msgspec.json.encode(record) + b"\n" for record in records)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Print a table. Numbers are aligned right, and floats have two decimals."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*headings, title=Text(title))
    for row in rows:
        table.add_row(*(Text(f"{cell:.2f}" if isinstance(cell, float) else str(cell)) for cell in row))
    Console().print(table)
