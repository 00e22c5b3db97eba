"""The files that the pages are made of."""

import re
from base64 import b64encode
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path

SHARED = ("dom", "words", "charts", "panels")
PAGES = {"dashboard": ("client", "views", "dashboard"), "report": ("report",)}


def text(name: str) -> str:
    return Path(__file__).with_name("static").joinpath(name).read_text("utf-8")


def script(page: str) -> str:
    """The shared code, and then the page's own."""
    return '"use strict";\n' + "\n".join(text(f"{name}.js") for name in SHARED + PAGES[page])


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
