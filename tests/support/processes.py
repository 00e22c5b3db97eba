"""What the processes that a test started are doing."""

from contextlib import suppress

import psutil


def listening(pid):
    """The (host, port) pairs that a process listens on."""
    return {tuple(link.laddr) for link in psutil.Process(pid).net_connections() if link.status == psutil.CONN_LISTEN}


def alive(processes):
    """Those that still run. A zombie has ended, and only waits for init to notice."""
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
