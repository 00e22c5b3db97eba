"""The recipes of docs/sources.md."""

import json
import re
import tomllib
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/sources.md").read_text("utf-8")


def recipe(title):
    """Its code blocks, by language."""
    section = PAGE.partition(f"## Recipe: {title}\n")[2].partition("\n## ")[0]
    return dict(re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL))


def sources_of(config):
    """As the setting's value."""
    return json.dumps(tomllib.loads(config)["sources"])


def debezium_config(topic_prefix):
    return recipe("a table behind Debezium")["toml"].replace('"pg.', f'"{topic_prefix}.')


def listed_titles(site):
    """Of the items that lists may hold."""
    pages = site.tables().scan_descriptions()
    rows = [row for page in pages for row in zip(page.name.tolist(), page.title.tolist(), page.available, strict=True)]
    return {name: title for name, title, available in rows if available}


def assert_as_in_sql(site, truth):
    assert site.settle()["dead_letters"] == 0
    assert {item: score["histogram"] for item, score in site.latest("scores").items()} == truth["histograms"]
    assert listed_titles(site) == truth["titles"]
