"""Load on a worker's API from wrk, whose own cost per request is a small part of the server's."""

import json
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from benchmarks.harness.processes import run
from benchmarks.harness.report import Figures
from benchmarks.harness.service import Service
from herdless.errors import HerdlessError
from herdless.stack.programs import Package, fetch_program

WRK = Package("wrk", "wrk", "wrk ==4.2.0", "bin")


@dataclass(frozen=True)
class Paths:
    """Each # in the `pattern` stands for a number below `bound`: at random, or `in_turn` until none is left."""

    pattern: str
    bound: int = 1
    in_turn: bool = False


class Wrk:
    def __init__(self, service: Service, port: int) -> None:
        self._service, self._url, self._seeds = service, f"http://127.0.0.1:{port}", count(1)
        self._program = fetch_program(WRK, service.bench.options.downloads)

    def ask(self, paths: Paths, connections: int, seconds: int) -> Figures:
        """The `rate` a second, `p50` and `p99` in ms, and the `cpu` of herdless and Redis in µs a request."""
        command = [self._program, "-t1", f"-c{connections}", f"-d{seconds}", "--timeout", 60, self._url]
        command += ["-s", Path(__file__).with_suffix(".lua"), "--", paths.pattern, paths.bound, paths.in_turn]
        before = self._service.cpu()["cpu"]
        figures = json.loads(run([*command, next(self._seeds)], self._service.bench.folder).splitlines()[-1])
        used, requests = self._service.cpu()["cpu"] - before, figures["requests"]
        if figures["errors"] or not requests:
            raise HerdlessError(f"{paths.pattern[:60]} gave {figures['errors']} errors in {requests} answers")
        rate, cpu = requests / figures["seconds"], 1e6 * used / requests
        return {"rate": rate, "cpu": cpu, "p50": figures["p50"], "p99": figures["p99"]}
