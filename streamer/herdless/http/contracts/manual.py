"""The parts of docs/ that follow from declarations."""

import re
from collections.abc import Iterator
from pathlib import Path

from herdless.http.contracts import documents
from herdless.http.contracts.openapi import openapi
from herdless.http.metrics import DECLARED, REQUESTS
from herdless.settings.service import ConnectionSettings

GENERATED = re.compile(r"(?<=<!-- generated -->\n).*?(?=<!-- end -->)", re.DOTALL)


def generated(docs: Path) -> dict[Path, str]:
    """What each file should hold."""
    files = {docs / "contracts" / path: text for path, text in documents(ConnectionSettings()).items()}
    for page, lines in (docs / "api.md", _routes()), (docs / "monitoring.md", _metrics()):
        before, after = GENERATED.split(page.read_text("utf-8"))
        files[page] = before + "".join(f"{line}\n" for line in lines) + after
    return files


def _routes() -> Iterator[str]:
    yield from ("| Route | Gives | Parameters |", "|---|---|---|")
    for path, operations in openapi()["paths"].items():
        if "get" not in operations:
            post = operations["post"]
            fields = post["requestBody"]["content"]["application/json"]["schema"]["properties"]
            described = "<br>".join(f"`{name}`: {field['description']}" for name, field in fields.items())
            yield f"| POST `{path}` | {post['summary']} | {described} |"
            continue
        parameters = [
            f"`{parameter['name']}`{'' if default is None else f' ({default})'}: {parameter['description']}"
            for parameter in operations["get"].get("parameters", [])
            for default in [parameter["schema"].get("default")]
            if parameter["in"] == "query"
        ]
        yield f"| `{path}` | {operations['get']['summary']} | {'<br>'.join(parameters)} |"


def _metrics() -> Iterator[str]:
    yield from ("| Metric | Labels | Meaning |", "|---|---|---|")
    for name, meaning, labels in [*((each.name, each.meaning, [each.label]) for each in DECLARED), REQUESTS]:
        yield f"| `{name}` | {', '.join(f'`{label}`' for label in labels if label)} | {meaning} |"
