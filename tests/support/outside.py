"""Things that some tests need from outside the project."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def missing(reason):
    """Skip the test, but in CI fail it: there everything is installed."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")


def shared(path):
    """A file of the public data and reference values, which are not part of the project."""
    if "HDAG_SHARED_DIR" not in os.environ:
        pytest.skip("HDAG_SHARED_DIR is not set")
    return Path(os.environ["HDAG_SHARED_DIR"], path)
