"""Print for people. Users' text is shown, never obeyed: no markup or escape code in it has any effect."""

import re
import sys
from collections.abc import Iterable, Sequence

CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""Control characters, line separators, and the marks that reverse the direction of text."""
LONGEST_CELL = 60
PIPE_WIDTH = 1000


class Signed(float):
    """A number that is shown with its sign, as a change."""


def printable(text: str) -> str:
    """The text on one line, with controls, and characters that stdout cannot encode, spelled out."""
    shown = CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Print a table. Numbers are aligned right and never cut, floats have two decimals, and None is blank."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    table = Table(box=None, pad_edge=False, header_style="bold")
    for at, heading in enumerate(headings):
        numeric = any(isinstance(row[at], int | float) for row in rows)
        table.add_column(
            Text(printable(heading)), justify="right" if numeric else "left", no_wrap=numeric, overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    console = Console(width=None if sys.stdout.isatty() else PIPE_WIDTH)
    if title:
        console.print(Text(printable(title), style="bold underline"))
    console.print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:+z.2f}" if isinstance(value, Signed) else f"{value:z.2f}"
    if type(value) is int:
        return f"{value:,}"
    text = "" if value is None else str(value)
    return printable(text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 3] + "...")
