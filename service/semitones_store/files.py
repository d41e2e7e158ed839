"""Where things are in the data folder. No path holds a name that a client chose.

incoming/OWNER-TOKEN/               an upload on its way
resumable/UPLOAD                    one that arrives in parts
datasets/DATASET/upload/            the files as sent, until they have been read
datasets/DATASET/cache/             stages of analyses; disposable
datasets/DATASET/jobs/JOB/upload/   files sent with a job
datasets/DATASET/jobs/JOB/1/        what the first attempt wrote
"""

import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from semitones_engine.spec.errors import LimitError, SemitonesError
from semitones_engine.spec.read_options import ReadLimits
from semitones_engine.storage.folder import sync_path
from semitones_store.arrivals import Arrival
from semitones_store.errors import disk_full
from semitones_store.records import INGEST, DatasetRecord, JobRecord, new_id

_SETTLING_SECONDS = 2
_PARTIAL_SECONDS = 3600


@dataclass(frozen=True)
class Upload:
    """Files that arrived whole, and are synced. File i is `arrival.files/i`."""

    arrival: Arrival
    names: list[str]
    sha256: str
    n_bytes: int
    resumable: str | None = None
    """The id of the resumable upload that it was."""


@dataclass(frozen=True)
class Files:
    root: Path

    @property
    def incoming(self) -> Path:
        return self.root / "incoming"

    @property
    def resumables(self) -> Path:
        return self.root / "resumable"

    @property
    def datasets(self) -> Path:
        return self.root / "datasets"

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (self.incoming, self.resumables, self.datasets):
            folder.mkdir(exist_ok=True)
        self._removal_lock.touch()

    @contextmanager
    def holding_removals(self) -> Iterator[None]:
        """Inside, no process removes what a record has named. The sweeper catches up later."""
        with self._removal_lock.open("a+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def removing(self) -> Iterator[bool]:
        """Whether files may be removed. If so, that lasts for the block."""
        with self._removal_lock.open("a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                allowed = False
            else:
                allowed = True
            yield allowed

    @property
    def _removal_lock(self) -> Path:
        return self.root / "removal.lock"

    def resumable(self, upload_id: str) -> Path:
        return self.resumables / upload_id

    def dataset(self, dataset_id: str) -> Path:
        return self.datasets / dataset_id

    def dataset_upload(self, dataset_id: str) -> Path:
        return self.dataset(dataset_id) / "upload"

    def cache(self, dataset_id: str) -> Path:
        return self.dataset(dataset_id) / "cache"

    def arrays(self, dataset: DatasetRecord) -> Path:
        """The folder that `open_dataset` takes."""
        assert dataset.folder, "only a ready dataset has arrays"
        return self.root / dataset.folder

    def jobs(self, dataset_id: str) -> Path:
        return self.root.joinpath("datasets", dataset_id, "jobs")

    def job(self, job: JobRecord) -> Path:
        return self.jobs(job.dataset_id) / job.id

    def job_upload(self, job: JobRecord) -> Path:
        return self.job(job) / "upload"

    def staged_table(self, job: JobRecord) -> Path:
        """What an attempt has made of the job's cell table. It goes with the upload."""
        return self.job_upload(job) / f"staged-{job.attempt}"

    def output(self, job: JobRecord) -> Path:
        """The folder of the record's attempt."""
        return self.job(job) / str(job.attempt)

    def relative_output(self, job: JobRecord) -> str:
        """`output` as records hold it: from the root, so that the data folder can be moved."""
        return str(self.output(job).relative_to(self.root))

    def outputs(self, job: JobRecord) -> list[Path]:
        """The folders of all its attempts."""
        return list(self.job(job).glob("[0-9]*"))

    def export(self, job: JobRecord) -> Path:
        """The file that a job of kind `EXPORT` writes."""
        return self.output(job) / "results.h5ad"

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.datasets).free

    def check_room(self, n_bytes: int, limits: ReadLimits, *, received: int = 0) -> None:
        """Refuse more bytes of an upload if they would pass its limit or fill the disk."""
        if received + n_bytes > limits.max_bytes:
            raise LimitError(
                "upload_too_large",
                f"The upload is past the limit of {limits.max_bytes:,} bytes "
                "(SEMITONES_LIMITS__MAX_BYTES).",
            )
        room = self.free_bytes() - limits.min_free_bytes
        if room <= 0:
            raise disk_full()
        if n_bytes > room:
            raise LimitError(
                "upload_too_large",
                f"The upload is larger than the {received + room:,} bytes that the server's disk "
                "has room for. Delete datasets or jobs, or tell its operator.",
            )

    @contextmanager
    def arrival(self, owner: str = "") -> Iterator[Arrival]:
        arrival = Arrival(self.incoming / f"{_tag(owner)}-{new_id('upload')}")
        arrival.files.mkdir(parents=True)
        try:
            with arrival.lock.open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield arrival
        finally:
            if not arrival.destination():
                remove(arrival.folder)

    def reserved_bytes(self, owner: str) -> int:
        """By the owner's uploads that are on their way."""
        folders = self.incoming.glob(f"{_tag(owner)}-*")
        return sum(Arrival(folder).reserved_bytes() for folder in folders)

    def arrivals(self) -> list[Arrival]:
        return list(map(Arrival, self.incoming.iterdir()))

    def abandoned_arrivals(self) -> Iterator[Arrival]:
        for arrival in self.arrivals():
            try:
                if time.time() - arrival.folder.stat().st_mtime < _SETTLING_SECONDS:
                    continue
                with suppress(FileNotFoundError), arrival.lock.open("r+") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (FileNotFoundError, BlockingIOError):
                continue
            yield arrival

    @contextmanager
    def keeping(self, upload: Upload, job: JobRecord) -> Iterator[None]:
        """Move an upload to where `job` reads it, for a block that stores the job or refuses it.

        After any other failure the commit may have happened, so the note stays for the sweeper.
        """
        first = job.kind == INGEST
        target = self.dataset_upload(job.dataset_id) if first else self.job_upload(job)
        upload.arrival.forwarding_note.write_text(f"{job.dataset_id} {job.id}")
        target.parent.mkdir(parents=True, exist_ok=True)
        upload.arrival.files.rename(target)
        self._sync_way_to(target)
        upload.arrival.reservation.unlink(missing_ok=True)
        try:
            yield
        except SemitonesError:
            remove(target.parent)
            upload.arrival.forwarding_note.unlink()
            raise
        upload.arrival.forwarding_note.unlink()

    def trim_cache(self, dataset_id: str, most_bytes: int) -> int:
        """Drop the stages that were used longest ago until the rest fits. Returns its size."""
        kept = 0
        found = _sizes(self.cache(dataset_id))
        for path, stat in sorted(found, key=lambda item: -max(item[1].st_atime, item[1].st_mtime)):
            if path.suffix == ".partial":  # being written, unless its job died
                if time.time() - stat.st_mtime > _PARTIAL_SECONDS:
                    path.unlink(missing_ok=True)
            elif kept + stat.st_size > most_bytes:
                path.unlink(missing_ok=True)
            else:
                kept += stat.st_size
        return kept

    def sync(self, folder: Path) -> None:
        """Put a folder on the disk, before a record says that it is there."""
        for path in folder.rglob("*"):
            sync_path(path)
        self._sync_way_to(folder)

    def _sync_way_to(self, folder: Path) -> None:
        while folder != self.root:
            sync_path(folder)
            folder = folder.parent


def _tag(owner: str) -> str:
    return hashlib.sha256(owner.encode()).hexdigest()[:16]


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def size_of(folder: Path) -> int:
    return sum(stat.st_size for _, stat in _sizes(folder))


def _sizes(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                path = Path(parent, name)
                yield path, path.stat()
