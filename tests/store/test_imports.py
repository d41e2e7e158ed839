import pytest

from semitones_engine.spec.errors import SemitonesError
from semitones_store.imports import open_files
from semitones_store.settings import Settings


@pytest.fixture
def disk(tmp_path):
    for name in ("listed/run/matrix", "listed/run/reads.bam", "other/run/matrix"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    return tmp_path


def settings(disk, **others):
    return Settings(data_dir=disk / "data", import_dirs=str(disk / "listed"), **others)


def test_a_link_put_in_place_after_the_check_changes_nothing(disk):
    with open_files(settings(disk), "ann", ["run"]) as opened:
        (disk / "listed/run").rename(disk / "listed/aside")
        (disk / "listed/run").symlink_to(disk / "other/run")
        read = {name: path.read_text() for name, path in opened.files.items()}
    assert read == {"matrix": "listed/run/matrix"}
    with (
        pytest.raises(SemitonesError, match="no 'run'"),
        open_files(settings(disk), "ann", ["run"]),
    ):
        pass


def test_a_folder_of_too_many_files_is_refused(disk):
    few = settings(disk, limits={"max_members": 2})
    with pytest.raises(SemitonesError, match="`max_members`"), open_files(few, "ann", ["run"]):
        pass


def test_import_folders_are_absolute():
    with pytest.raises(ValueError, match="import_dirs"):
        Settings(import_dirs="/core,relative")
