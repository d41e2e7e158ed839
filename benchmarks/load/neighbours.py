"""What one owner's heavy use costs another."""

from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from statistics import median

import psutil

from benchmarks.load.site import new_site
from benchmarks.speed.harness import seconds
from tests.client import Api, expect


def beside_plots(options: Namespace) -> Iterator[dict[str, object]]:
    """Listing datasets while another owner asks for 60 plots and 8 pages of 300,000 rows."""
    with new_site(embedded=options.embedded) as site, site.service() as stack:
        stack.start()
        greedy, modest = stack.client("greedy"), stack.client("modest")
        modest.ready(site.simulated(400, 300))
        dataset = greedy.ready(site.simulated(2700, 6000))["id"]
        job = greedy.run(dataset=dataset, selection={"n_references": 80})
        assert expect(greedy.table(job, "scores", limit=1))["total"] >= 300_000
        features = [row["feature"] for row in greedy.rows(job, "features", limit=60)]
        urls = [f"plots/feature?feature={feature}" for feature in features]
        urls += ["results/scores?limit=300000"] * 8

        server = psutil.Process(stack.server.pid)
        waits, used = [], [server.memory_info().rss]
        with ThreadPoolExecutor(len(urls)) as clients:
            heavy = [clients.submit(_read, greedy, f"/v1/jobs/{job['id']}/{url}") for url in urls]
            while wait(heavy, timeout=0.1).not_done:
                waits.append(seconds(lambda: expect(modest.get("/v1/datasets"))))
                used.append(server.memory_info().rss)
        yield {
            "listings": len(waits),
            "median, s": median(waits),
            "slowest, s": max(waits),
            "heavy answers that failed": sum(each.result() != 200 for each in heavy),
            "API before, MB": used[0] / 1e6,
            "at its peak, MB": max(used) / 1e6,
        }


def behind_40_jobs(options: Namespace) -> Iterator[dict[str, object]]:
    with new_site(embedded=options.embedded) as site, site.service() as stack:
        stack.start()
        file = site.simulated(2000, 3000)
        greedy, modest = stack.client("greedy"), stack.client("modest")
        datasets = {api: api.ready(file)["id"] for api in (greedy, modest)}

        def submit(api: Api, seed: int) -> str:
            request = {"kind": "testing", "dataset": datasets[api], "seed": seed}
            return expect(api.post("/v1/jobs", json=request), 202)["id"]

        for seed in range(40):
            submit(greedy, seed)
        job = modest.job(submit(modest, 0), wait=True)
        ends = [
            other["finished_at"] or "never" for other in expect(greedy.get("/v1/jobs"))["items"]
        ]
        yield {
            "slots": len(stack.slots()),
            "unfinished when it came": sum(end > job["created_at"] for end in ends),
            "ended before it started": sum(
                job["created_at"] < end < job["started_at"] for end in ends
            ),
        }


def _read(api: Api, url: str) -> int:
    with api.stream("GET", url) as answer:
        for _ in answer.iter_raw():
            pass
        return answer.status_code
