"""Asks a worker for scores and recommendations in turn, until stopped. Prints each kind, its start and its seconds."""

import gc
import json
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

INTERVAL = 0.01

if __name__ == "__main__":
    connection, paths = HTTPConnection("127.0.0.1", int(sys.argv[1])), json.loads(Path(sys.argv[2]).read_text())
    gc.disable()
    for path in paths:
        began = time.time()
        connection.request("GET", path)
        response = connection.getresponse()
        body = response.read()
        if response.status != 200:
            sys.exit(f"{path} answered {response.status}: {body!r}")
        print(path.rpartition("/")[2], began, time.time() - began, flush=True)
        time.sleep(max(0, began + INTERVAL - time.time()))
