"""Imports run one way."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"cli", "notebook"},
    {"http", "stack", "evaluation", "rebuild"},
    {"worker"},
    {"migration"},
    {"admin"},
    {"sources"},
    {"kafka", "files", "pages"},
    {"registry"},
    {"tables"},
    {"engine"},
    {"events"},
    {"settings"},
    {"errors", "terminal", "threads", "memory", "memo"},
]
"""A package may import only from itself and from those on later lines."""
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer}


def imported(file):
    return re.findall(r"^ *(?:from|import) herdless\.(\w+)", file.read_text("utf-8"), re.M)


def test_no_package_imports_from_above_or_beside_it():
    top = ROOT / "streamer/herdless"
    files = set(top.glob("**/*.py")) - {top / "__init__.py"}
    imports = {
        (file.relative_to(top).parts[0].removesuffix(".py"), other) for file in files for other in imported(file)
    }
    assert ("cli", "worker") in imports
    assert not [(own, other) for own, other in imports if own != other and DEPTH[own] >= DEPTH[other]]


def test_the_models_import_nothing_of_the_service():
    files = list((ROOT / "models").glob("**/*.py"))
    assert files
    assert not [file for file in files if imported(file)]
