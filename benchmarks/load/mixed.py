"""Twenty owners at once, one of them greedy, with backups taken at random moments."""

import random
import shutil
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.load.owners import GreedyOwner, Ledger, Owner
from benchmarks.load.site import Site, footprint, new_site
from benchmarks.printing import print_table
from semitones_store.totals import totals
from tests.client import WAIT, Api, expect
from tests.stacks import Stack

_OWNERS = 20
_SETTLING_SECONDS = 6
"""For idle connections to close."""


def mixed_load(options: Namespace) -> Iterator[dict[str, object]]:
    """Two equal halves, with everything deleted after each: growth shows from one to the next."""
    with new_site(embedded=options.embedded) as site:
        ledger, footprints, backups = Ledger(), [], []
        with site.service() as stack:
            stack.start()
            file = site.simulated(600, 800).read_bytes()
            owners = [
                (Owner if number else GreedyOwner)(stack.client(f"owner {number}"), file, number)
                for number in range(_OWNERS)
            ]
            for owner in owners:
                owner.ledger = ledger
            footprints.append({"when": "at the start", **footprint(stack)})
            for half, n_backups in enumerate((options.backups // 2, -(-options.backups // 2)), 1):
                folders = [site.folder / f"backup-{half}-{number}" for number in range(n_backups)]
                _run(stack, owners, options.seconds / 2, folders)
                backups += folders
                footprints.append({"when": f"after half {half}", **_settled_footprint(stack)})
        print_table(_answer_times(ledger))
        print_table(footprints)
        print_table(_restored(site, folder, owners) for folder in backups)
    yield {
        "requests": sum(map(len, ledger.seconds.values())),
        "5xx or no answer": sum(not 400 <= status < 500 for status in ledger.refusals),
        "4xx": sum(400 <= status < 500 for status in ledger.refusals),
        "jobs and uploads": len(ledger.ends),
        "lost or failed": sum(end not in ("ready", "succeeded") for end in ledger.ends),
    }


def _run(stack: Stack, owners: list[Owner], seconds: float, backups: list[Path]) -> None:
    began, chance = time.monotonic(), random.Random(str([folder.name for folder in backups]))
    moments = sorted(began + chance.uniform(0, seconds) for _ in backups)
    with ThreadPoolExecutor(len(owners)) as threads:
        working = [threads.submit(owner.work_until, began + seconds) for owner in owners]
        for moment, folder in zip(moments, backups, strict=True):
            time.sleep(max(moment - time.monotonic(), 0))
            ended = stack.command("backup", folder)
            assert ended.returncode == 0, ended.stdout + ended.stderr
    for owner in working:
        owner.result()


def _settled_footprint(stack: Stack) -> dict[str, float]:
    """What was deleted during a backup goes a lease later."""
    deadline = time.monotonic() + 2 * stack.store.settings.lease_seconds
    time.sleep(_SETTLING_SECONDS)
    while (now := footprint(stack))["stored bytes"] and time.monotonic() < deadline:
        time.sleep(2)
    return now


def _answer_times(ledger: Ledger) -> Iterator[dict[str, object]]:
    for what, times in sorted(ledger.seconds.items()):
        median, high, most = map(float, np.percentile(times, [50, 99, 100]))
        yield {
            "request": what,
            "n": len(times),
            "median, s": median,
            "99%, s": high,
            "most, s": most,
        }


def _restored(site: Site, backup: Path, owners: list[Owner]) -> dict[str, object]:
    """Restore it to a new service, let its work end, and open all of every result."""
    counts = Counter(dict.fromkeys(["unfinished", "results", "did not succeed", "did not open"], 0))
    with site.service() as stack:
        ended = stack.command("restore", backup)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        stored = totals(stack.store).jobs
        counts["unfinished"] = sum(n for (_, status), n in stored.items() if status == "queued")
        stack.start()
        for owner in owners:
            with Api(stack.url, headers=owner.api.headers) as api:
                counts.update(_opened(api))
        clean = stack.command("check").returncode == 0
    shutil.rmtree(backup)
    return {"backup": backup.name, **counts, "check": "clean" if clean else "NOT CLEAN"}


def _opened(api: Api) -> Iterator[str]:
    for dataset in expect(api.get("/v1/datasets?limit=1000"))["items"]:
        url = f"/v1/datasets/{dataset['id']}"
        if expect(api.get(url, headers=WAIT))["status"] != "ready":
            yield "did not succeed"
        elif not api.get(f"{url}/cells").is_success:
            yield "did not open"
    for job in expect(api.get("/v1/jobs?limit=1000"))["items"]:
        if api.job(job["id"], wait=True)["status"] != "succeeded":
            yield "did not succeed"
            continue
        yield "results"
        tables = expect(api.get(f"/v1/jobs/{job['id']}/results"))["tables"]
        if not all(api.table(job, table["name"], format="parquet").is_success for table in tables):
            yield "did not open"
