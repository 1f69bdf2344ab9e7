"""A worker process does not outlive the process that supervises it."""

import logging
import multiprocessing
import os
import threading
from multiprocessing.process import BaseProcess

log = logging.getLogger("hdag")


def end_with_parent() -> None:
    """A killed parent cannot stop its workers, which would keep the port from the next server."""
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_end_after, args=(parent,), name="parent-watch", daemon=True).start()


def _end_after(parent: BaseProcess) -> None:
    parent.join()
    log.error("the parent process has died, so this worker ends")
    os._exit(1)  # as abruptly as the parent did; what is stored is safe from that
