"""A reverse proxy on loopback, set up as docs/dashboard.md says."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from herdless.stack.ports import free_port
from tests.support.servers import unavailable, wait_until

MANUAL = Path(__file__).parents[2] / "docs/dashboard.md"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    {folders}
    server {{ listen 127.0.0.1:{port}; {location} }}
}}
"""


@contextmanager
def proxying(folder, upstream):
    """Gives the address under which `upstream` is served."""
    if not (nginx := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        unavailable("there is no nginx on PATH")
    [location] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    folders = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    port, location = free_port(), location.replace("http://127.0.0.1:6066", upstream)
    (folder / "nginx.conf").write_text(CONFIGURATION.format(port=port, location=location, folders=folders))
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(lambda: process.poll() is not None or _listens(port), "nginx")
            assert process.poll() is None
            yield f"http://127.0.0.1:{port}{location.split()[1].rstrip('/')}"
        finally:
            process.terminate()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
