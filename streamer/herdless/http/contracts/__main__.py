"""`python -m herdless.http.contracts docs` brings the generated files and tables in that folder up to date."""

import sys
from pathlib import Path

from herdless.http.contracts.manual import generated

for path, text in generated(Path(sys.argv[1])).items():
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
