"""The files that the pages are made of."""

import re
from base64 import b64encode
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path

STATIC = Path(__file__).with_name("static")


def text(name: str) -> str:
    return STATIC.joinpath(name).read_text("utf-8")


def script(page: str) -> str:
    """Preact, the shared folder and the page's own, as one script. So a report needs no other file.

    The files share one scope, in no set order: each only declares things, and the page's `start` uses them.
    """
    preact = [f"/*! Preact\n{text('vendor/LICENSE')}*/", text("vendor/preact.js"), text("vendor/preact-hooks.js")]
    own = [file.read_text("utf-8") for folder in ("shared", page) for file in sorted(STATIC.glob(f"{folder}/*.js"))]
    return "\n".join([*preact, '(() => {\n"use strict";', *own, "start();\n})();"])


def chart_library() -> Path:
    """plotly.js, as its makers ship it in their Python package, which is never imported."""
    return Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))


def digest(source: str) -> str:
    """How a content security policy names an inline script or style."""
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def policy(scripts: str, styles: str) -> str:
    """A content security policy that allows only these, and the few styles that plotly.js adds."""
    added = [b"", *re.findall(rb"textContent=`(\.maplibregl[^`]*)`", chart_library().read_bytes())]
    styles = " ".join([styles, *(digest(style.decode()) for style in added)])
    return (
        f"default-src 'none'; script-src {scripts}; style-src {styles}; img-src data:; "
        f"style-src-attr 'unsafe-hashes' {digest('')}; base-uri 'none'; form-action 'none'"
    )
