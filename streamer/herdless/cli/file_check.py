"""What `herdless check` prints for a file."""

from pathlib import Path

import click
import numpy as np

from herdless.events.batches import WITHDRAWN, Ratings
from herdless.events.cells import quoted
from herdless.events.encoding import encode
from herdless.files.input_file import InputFile
from herdless.files.reading import check_overlap, side_files
from herdless.settings.files import FileSettings
from herdless.settings.scale import Scale

EXAMPLES = 3


def check_file(path: Path, kind: str, files: FileSettings, scale: Scale) -> None:
    """Refused rows and doubts go to stderr, or end the command, just as when the file is used."""
    others = side_files(files)
    main = InputFile(path, kind, files, scale)
    if "catalog" in others and kind in ("ratings", "choices"):
        check_overlap(others["catalog"], main)
    click.echo("\n\n".join("\n".join(_described(file, scale)) for file in (main, *others.values())))


def tally(ratings: Ratings, scale: Scale) -> str:
    counts = np.bincount(ratings.level, minlength=WITHDRAWN + 1)
    found = [f"{counts[level]:,} of {value:g}" for level, value in enumerate(scale.values) if counts[level]]
    return f"Ratings: {', '.join(found) or 'none'}. Withdrawals: {counts[WITHDRAWN]:,}."


def _described(file: InputFile, scale: Scale) -> list[str]:
    events, mapping = file.events, file.mapping
    lines = [f"{file.name}: {file.rows:,} rows give {len(events):,} events of {mapping.kind}."]
    if isinstance(events, Ratings):
        lines.append(tally(events, scale))
    for name, paths in mapping.all_fields.items():
        if found := [path for path in paths if any(f"{other}.".startswith(f"{path}.") for other in file.names)]:
            lines.append(f"  {name:<18} from {', or else '.join(map(quoted, found))}")
        elif name == "user_id" and not paths:
            lines.append(f"  {name:<18} a different one for each row")
    if unused := [name for name in file.names if name and name not in mapping.paths]:
        lines.append(f"Not read: {', '.join(map(quoted, unused[:30]))}{', ...' * (len(unused) > 30)}")
    examples = encode(events.take(slice(EXAMPLES)), scale)
    return lines + ["The first events:"] * bool(examples) + [f"  {example.decode()}" for example in examples]
