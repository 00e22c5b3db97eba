"""The examples that need a running service."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.servers import wait_until

ROOT = Path(__file__).parents[3]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_readmes_producer_and_subscriber(site):
    site.start_worker("--shards", 1)
    producer, subscriber = (
        code.replace("127.0.0.1:9092", site.connection.kafka).replace('"herdless.', f'"{site.connection.prefix}.')
        for code in blocks("README.md", "python")
    )
    subprocess.run([sys.executable, "-c", producer], check=True, timeout=120)
    output = site.folder / "subscriber.out"
    with output.open("w") as file, subprocess.Popen([sys.executable, "-c", subscriber], stdout=file) as process:
        try:
            wait_until(lambda: "kettle 3 4.67 -> " in output.read_text(), "the kettle's score")
        finally:
            process.kill()
    # The subscriber sees a score before its transaction is committed, and `watch` does not.
    wait_until(lambda: site.latest("scores").get("kettle", {}).get("count") == 3, "the score to be committed")
    assert '"count":3' in site.run("watch", "scores", "--exit").stdout


def test_the_settings_file_in_the_operations_page_serves_file_commands_too(site):
    (site.folder / "herdless.toml").write_text(blocks("docs/operations.md", "toml")[0])
    (site.folder / "ratings.csv").write_text("user_id,item_id,rating\nann,kettle,4.5\n")
    assert "4.50" in site.run("score", "ratings.csv", "--config", "herdless.toml").stdout


@pytest.mark.service
def test_send_says_where_the_scale_is_set_and_that_remedy_works(site):
    (site.folder / "ratings.csv").write_text("user_id,item_id,rating\nann,kettle,4.5\n")
    worker = site.start_worker("--shards", 1)
    refusal = site.run("send", "ratings.csv", status=2).stderr
    assert "--scale 1:5:0.5 fits" in refusal and "restart `herdless up`" in refusal
    worker.end(signal.SIGINT)
    site.start_worker("--scale", "1:5:0.5")
    site.run("send", "ratings.csv")
    site.settle()
    assert site.latest("scores")["kettle"]["raw_mean"] == 4.5
