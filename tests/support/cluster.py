"""A real Dask scheduler and its worker processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.outside import ROOT

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@dataclass
class Cluster:
    folder: Path
    address: str = ""
    processes: list = field(default_factory=list)  # the scheduler, then the workers

    def start(self, program, *arguments):
        environment = {**os.environ, "PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments, *LOOPBACK]
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            self.processes.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))

    def add_workers(self, count):
        """With no nanny, so that a killed worker stays dead."""
        for _ in range(count):
            options = ["--no-nanny", "--nthreads", "1", "--memory-limit", "0"]
            self.start("worker", self.address, *options, "--local-directory", str(self.folder))
        with self.client() as client:
            client.wait_for_workers(sum(p.poll() is None for p in self.processes[1:]), timeout=120)

    def client(self):
        from distributed import Client

        return Client(self.address, set_as_default=False)


@contextmanager
def running_cluster(folder, workers):
    cluster, contact = Cluster(folder), folder / "scheduler.json"
    try:
        cluster.start("scheduler", "--port", "0", "--scheduler-file", str(contact))
        deadline = time.monotonic() + 120
        while not cluster.address:
            try:
                cluster.address = json.loads(contact.read_text())["address"]
            except (FileNotFoundError, ValueError):
                alive = cluster.processes[0].poll() is None and time.monotonic() < deadline
                assert alive, (folder / "0.log").read_text()
                time.sleep(0.05)
        cluster.add_workers(workers)
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
