"""If one of these fails, programs that were written against a release are broken. Mend the code: a
snapshot is never edited.
"""

import json
from pathlib import Path

import pytest

from hdag_core import kernel_from_spec
from tests.released.comparison import breaks
from tests.released.surface import describe_surface, served_openapi

SNAPSHOTS = sorted((Path(__file__).parents[1] / "data" / "released").glob("*.json"))
assert SNAPSHOTS, "without a snapshot, the tests below would be skipped"


@pytest.fixture(params=SNAPSHOTS, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    return describe_surface(served_openapi(tmp_path_factory.mktemp("server")))


def test_all_that_a_release_offered_is_still_there(released, current):
    found = breaks(released, current)
    assert not found, "\n".join(found)


def test_the_presets_of_a_release_are_the_same_kernels(released):
    # Read back, the released form gains any later option at its default, and only there.
    for name, expanded in released["presets"].items():
        assert kernel_from_spec(name).model_dump() == kernel_from_spec(expanded).model_dump(), name
