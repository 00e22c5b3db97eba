import sys

import pytest

from herdless.terminal.progress import advancing, counted


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal_and_never_on_stdout(capsys, monkeypatch, terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with advancing("Sending", 4) as advance:
        advance(3)
    assert list(counted([[1, 2], [3]], "Writing")) == [[1, 2], [3]]
    out, err = capsys.readouterr()
    assert not out
    assert ("75%" in err, "Writing: 3 records" in err, bool(err)) == (terminal,) * 3
