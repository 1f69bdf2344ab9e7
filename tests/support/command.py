"""Running `hdag` inside the test's own process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

from service.cli import main


@dataclass
class Run:
    status: int
    out: str
    err: str


def run_hdag(*arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    status = 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code or 0
    if isinstance(status, str):
        err.write(status)
        status = 1
    return Run(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def hdag(*arguments):
    """A run that must succeed."""
    run = run_hdag(*arguments)
    assert run.status == 0, run.err
    return run


def refusal(*arguments):
    """The message of a run that must fail."""
    run = run_hdag(*arguments)
    assert run.status != 0, run.out
    return run.err
