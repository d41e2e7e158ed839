import pytest

from semitones_engine import find_markers
from tests.engine.made import three_groups


@pytest.fixture(scope="session")
def data():
    return three_groups()


@pytest.fixture(scope="session")
def analysis(data):
    return find_markers(data, selection={"n_references": 20}, threads=1)
