"""Settings that say how to read a file where the file itself does not."""

from dataclasses import dataclass
from pathlib import Path

from herdless.streamer.settings.fields import setting


@dataclass(frozen=True)
class FileSettings:
    columns: str = setting(
        "",
        "FILE's columns: by name, as item_id=sku,rating=stars, or in order, as item_id,user_id,rating,timestamp.",
        metavar="LIST",
    )
    catalog: Path | None = setting(None, "File of items with their categories and titles.", metavar="FILE")
