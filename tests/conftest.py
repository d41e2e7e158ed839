"""Fixtures for the whole suite, and the rule that CI fails on a skip."""

import os
from pathlib import Path

import pytest

pytest_plugins = ["tests.stacks"]

ROOT = Path(__file__).parents[1]
PUBLIC_DATA = Path(os.environ.get("SEMITONES_TEST_DATA", ROOT.parent / "shared" / "data"))


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which is not part of the repository."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("set SEMITONES_TEST_DATA to the folder of public data sets")
    return PUBLIC_DATA


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a stack or a file's fixtures run in one process, so each is made once."""
    for item in items:
        group = item.path.relative_to(ROOT).as_posix()
        if "institute" in item.fixturenames:
            group = "institute"
        elif item.path.parent.name == "page":
            group = "page"
        elif {"embedded", "production", "stack"} & set(item.fixturenames):
            group = "stacks"
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput"):
        return  # the process that started this one sees every report
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        reporter.write_line("A skipped test fails the run in CI.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
