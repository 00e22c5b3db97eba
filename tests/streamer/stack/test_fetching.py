import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from herdless.settings.stack import DownloadSettings
from herdless.stack.cache import FetchError, cached
from herdless.stack.jars import Jar, download
from herdless.stack.programs import JAVA, REDIS, find_program

JAR = Jar("org.example", "thing", "1.0", hashlib.sha256(b"classes").hexdigest())


def repository(folder, content):
    file = folder / "repository/org/example/thing/1.0/thing-1.0.jar"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return (folder / "repository").as_uri()


def test_only_a_jar_with_the_pinned_digest_is_kept(tmp_path):
    with pytest.raises(FetchError, match=r"thing-1\.0\.jar.*SHA-256"):
        download([JAR], repository(tmp_path, b"class"), tmp_path / "jars")
    assert not list((tmp_path / "jars").iterdir())
    download([JAR], repository(tmp_path, b"classes"), tmp_path / "jars")
    assert {file.name: file.read_bytes() for file in (tmp_path / "jars").iterdir()} == {"thing-1.0.jar": b"classes"}


def test_a_failed_fetch_points_to_the_other_routes(tmp_path):
    with pytest.raises(FetchError, match=r"(?s)No such file.*docker compose.*herdless score"):
        download([JAR], tmp_path.as_uri(), tmp_path / "jars")


def test_the_cache_is_filled_again_after_an_interruption_and_once_by_many(tmp_path):
    attempts = []

    def fill(folder):
        folder.mkdir(exist_ok=True)
        attempts.append(folder)
        if len(attempts) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached(tmp_path / "new/thing", "a thing", fill)
    with ThreadPoolExecutor(8) as pool:
        folders = set(pool.map(lambda _: cached(tmp_path / "new/thing", "a thing", fill), range(8)))
    assert folders == {tmp_path / "new/thing"}
    assert len(attempts) == 2


@pytest.mark.parametrize(
    ("program", "answer", "good"),
    [
        (JAVA, "openjdk 17.0.15 2025-04-15", False),
        (JAVA, "java 25 2025-09-16 LTS", True),
        (JAVA, "openjdk 11.0.2 2019-01-15", False),
        (JAVA, "", False),
        (REDIS, "Redis server v=7.0.15 sha=00000000:0", True),
        (REDIS, "Redis server v=6.2.7 sha=00000000:0", False),
    ],
)
def test_a_program_on_the_path_is_used_only_if_new_enough(tmp_path, monkeypatch, program, answer, good):
    script = tmp_path / program.command
    script.write_text(f"#!/bin/sh\necho '{answer}'\n")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    empty_channel = DownloadSettings(cache_dir=tmp_path / "cache", conda_channel=Path(tmp_path, "channel").as_uri())
    if good:
        assert find_program(program, empty_channel) == script
    else:
        with pytest.raises(FetchError, match=f"Could not fetch {program.title}"):
            find_program(program, empty_channel)
