"""Imports run one way."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"cli"},
    {"http", "stack", "evaluation"},
    {"service", "files", "pages"},
    {"tables"},
    {"engine"},
    {"events"},
    {"settings"},
    {"models", "errors", "terminal", "threads", "memory"},
]
"""A package may import only from itself and from those on later lines."""
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer}


def test_no_package_imports_from_above_or_beside_it():
    imports = {
        (file.relative_to(top).parts[0].removesuffix(".py"), imported)
        for top, pattern in [(ROOT, "models/**/*.py"), (ROOT / "streamer", "**/*.py")]
        for file in top.glob(pattern)
        for imported in re.findall(r"^ *(?:from|import) herdless\.(?:streamer\.)?(\w+)", file.read_text("utf-8"), re.M)
    }
    assert ("cli", "service") in imports
    assert not [(own, other) for own, other in imports if own != other and DEPTH[own] >= DEPTH[other]]
