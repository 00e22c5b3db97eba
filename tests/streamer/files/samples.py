"""One small set of ratings, and ways to write and read it."""

from datetime import UTC, datetime

from herdless.events.batches import WITHDRAWN
from herdless.files.reading import read_events
from herdless.settings.files import FileSettings
from herdless.settings.scale import Scale

HALVES = Scale(1, 5, 0.5)
CSV = """\
user_id,item_id,rating,timestamp,category
ann,007,4.5,2024-03-14,Café|Books
bob,007,3,2024-03-15,
42,b7,1,2024-01-02,Toys
"""


def micros(*moment):
    delta = datetime(*moment, tzinfo=UTC) - datetime(1970, 1, 1, tzinfo=UTC)
    return (delta.days * 86_400 + delta.seconds) * 10**6 + delta.microseconds


EXPECTED = [
    ("ann", "007", 4.5, micros(2024, 3, 14), "Café|Books"),
    ("bob", "007", 3, micros(2024, 3, 15), ""),
    ("42", "b7", 1, micros(2024, 1, 2), "Toys"),
]


def read(folder, content, kind="ratings", scale=HALVES, **settings):
    path = folder / "events"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_events(path, kind, FileSettings(**settings), scale)


def rows(ratings, scale=HALVES):
    values = [None if level == WITHDRAWN else scale.values[level] for level in ratings.level]
    columns = ratings.user.tolist(), ratings.item.tolist(), values, ratings.time.tolist(), ratings.category.tolist()
    return list(zip(*columns, strict=True))


def padded(*lines, good=100):
    """A CSV file in which `lines`, from line 2, are few enough to be skipped."""
    filler = [f"u{n},i,5,1700000000," for n in range(good)]
    return "\n".join([CSV.splitlines()[0], *lines, *filler]) + "\n"
