"""Jobs that run for as long as a test likes, as if the dataset's disk had stopped answering."""

import io
import os
from contextlib import suppress

from semitones_engine.storage.folder import MANIFEST
from semitones_service.dependencies import LOCAL_OWNER
from semitones_store import datasets, jobs
from tests.servers import eventually


class StalledDataset:
    """Its manifest is a named pipe until `mend`, so a job blocks as it opens the dataset."""

    def __init__(self, stack, file=None, *, dataset=None):
        self._stack = stack
        self.id = dataset or stack.api.ready(file)["id"]
        self._record = datasets.find_ready(stack.store, LOCAL_OWNER, self.id)
        self._manifest = stack.store.files.arrays(self._record) / MANIFEST
        self._aside = self._manifest.rename(self._manifest.with_suffix(".aside"))
        os.mkfifo(self._manifest)
        self._pipe = None

    def submit(self, *, quick=True, memory_bytes=0):
        """A job's id. It goes past the API, which would block too."""
        size = {"quick": quick, "memory_bytes": memory_bytes}
        job = jobs.draft(self._record, "testing", request={}, inputs={"options": {}}, **size)
        jobs.submit(self._stack.store, job)
        return job.id

    def start(self, **size):
        return self.until_running(self.submit(**size))

    def until_running(self, job_id, attempt=1):
        eventually(lambda: (self.folder(job_id) / str(attempt)).exists() and self.holds_a_job())
        return job_id

    def folder(self, job_id):
        return self._stack.store.files.dataset(self.id) / "jobs" / job_id

    def holds_a_job(self):
        """Opening or writing to a pipe fails unless some process is reading it."""
        with suppress(OSError):
            if self._pipe is None:
                pipe = io.FileIO(os.open(self._manifest, os.O_WRONLY | os.O_NONBLOCK), "w")
                self._pipe = self._stack.cleanup.enter_context(pipe)
            self._pipe.write(b" ")
            return True
        return False

    def feed(self, n_bytes):
        """The blocked job takes this much into its memory, unless it is killed meanwhile."""
        os.set_blocking(self._pipe.fileno(), True)
        with suppress(BrokenPipeError):
            for _ in range(n_bytes // 10**6):
                self._pipe.write(b" " * 10**6)

    def mend(self):
        """Later attempts succeed; one that is blocked stays so."""
        self._aside.replace(self._manifest)

    def resume(self):
        """The one job that is blocked goes on."""
        self.mend()
        with self._pipe as pipe:
            os.set_blocking(pipe.fileno(), True)
            pipe.write(self._manifest.read_bytes())
