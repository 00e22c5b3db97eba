"""The examples in the README, docs/python.md and docs/files.md do what they show."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"
LOOSE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def test_python_examples():
    failed, attempted = doctest.testfile(str(DOCS / "python.md"), False, optionflags=LOOSE, encoding="utf-8")
    assert attempted > 5
    assert not failed


@pytest.mark.parametrize("page", [DOCS / "files.md", DOCS.parent / "README.md"], ids=lambda page: page.name)
def test_file_examples(tmp_path, page):
    """`cat` shows a file, so the test writes it."""
    sessions = "".join(re.findall(r"```console\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", sessions, re.MULTILINE)
    assert len(steps) >= 3
    for line, shown in steps:
        program, *arguments = shlex.split(line)
        if program == "cat":
            (tmp_path / arguments[0]).write_text(shown)
            continue
        command = [sys.executable, "-m", "herdless.cli.main", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == (2 if shown.startswith("Error") else 0), done.stderr
        assert doctest.OutputChecker().check_output(shown, done.stderr + done.stdout, LOOSE), done
