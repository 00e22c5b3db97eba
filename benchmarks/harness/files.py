"""Files of ratings, made once and kept under build/."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import polars as pl

from benchmarks.harness import workload
from benchmarks.harness.bench import BUILD

_GENERATOR = hashlib.sha256(Path(workload.__file__).read_bytes()).hexdigest()[:8]


def cached_csv(name: str, make: Callable[[], pl.DataFrame]) -> Path:
    file = BUILD / "data" / f"{name}-{_GENERATOR}.csv"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        for outdated in file.parent.glob(f"{name}-*"):
            outdated.unlink()
        make().write_csv(partial := file.with_suffix(".part"))
        partial.replace(file)
    return file


def ratings_file(ratings: int) -> Path:
    """The ratings of the stream workload, scaled to this many."""
    shape = workload.Shape().times(ratings / workload.RATING_SHARE / workload.Shape().events)
    return cached_csv(f"ratings-{ratings}", lambda: workload.published_form(workload.generate(shape).drop_nulls()))
