"""Log lines, as text or as JSON."""

import logging
import sys

from pythonjsonlogger.msgspec import MsgspecFormatter


def configure_logs(form: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    if form == "json":
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(MsgspecFormatter(["levelname", "name", "message"], rename_fields=names, timestamp=True))
    else:
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("herdless").setLevel(logging.INFO)
    # Faust narrates its starts and stops under the module of each class, and so under these two of ours.
    for module in "app", "transport":
        logging.getLogger(f"herdless.worker.consumer.{module}").setLevel(logging.WARNING)
    # It logs each failed attempt to reconnect, many times a second. The worker says once what is wrong.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
