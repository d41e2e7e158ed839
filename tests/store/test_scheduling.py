from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event

from semitones_store import jobs
from semitones_store.scheduling import Claimant, claim_next

SLOT = Claimant("worker", memory_bytes=100)
QUICK_SLOT = Claimant("worker", memory_bytes=100, quick_only=True)


@pytest.fixture
def submit(store, new_dataset):
    datasets = {}

    def queue(owner, *, quick=False, memory=0):
        if owner not in datasets:
            datasets[owner] = new_dataset(owner)
            reading = jobs.Attempt(datasets[owner].ingest_job, datasets[owner].id, 0)
            jobs.fail_for_missing_files(store, reading)
        options = {"request": {}, "inputs": {}, "quick": quick, "memory_bytes": memory}
        return jobs.submit(store, jobs.draft(datasets[owner], "testing", **options)).id

    return queue


def test_owners_take_turns_and_each_keeps_their_order(store, submit):
    greedy, modest = [submit("greedy") for _ in range(5)], [submit("modest") for _ in range(2)]
    started = []
    while attempt := claim_next(store, SLOT):
        started.append(attempt.id)
        jobs.cancel(store, attempt)
    assert started == [greedy[0], modest[0], greedy[1], modest[1], *greedy[2:]]


def test_an_owner_with_fewer_jobs_running_goes_first(store, submit):
    for owner in ("one", "one", "one", "other", "other"):
        submit(owner)
    started = [claim_next(store, SLOT) for _ in range(2)]
    jobs.cancel(store, started[1])
    assert claim_next(store, SLOT).owner == "other"


def test_slots_that_claim_at_once_stay_within_the_budget(store, submit):
    for _ in range(8):
        submit("one", memory=30)
    with ThreadPoolExecutor(8) as slots:
        started = list(filter(None, slots.map(lambda _: claim_next(store, SLOT), range(8))))
    assert len({attempt.id for attempt in started}) == len(started) == 3
    assert claim_next(store, Claimant("another worker", memory_bytes=100))


def test_a_large_job_waits_for_room_and_smaller_ones_cannot_starve_it(store, submit):
    submit("one", memory=60)
    running = claim_next(store, SLOT)
    large = submit("other", memory=500)
    submit("one", memory=10)
    assert claim_next(store, SLOT) is None

    quick = [submit("one", quick=True, memory=10) for _ in range(2)]
    beside = claim_next(store, QUICK_SLOT)
    assert beside.id == quick[0]
    jobs.cancel(store, running)
    assert claim_next(store, QUICK_SLOT) is None
    jobs.cancel(store, beside)
    assert claim_next(store, SLOT).id == large


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_job_runs_without_returning_which_old_sqlite_lacks(store, submit):
    statements = []
    event.listen(store.database.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))
    store.database.engine.dialect.insert_returning = False  # as SQLAlchemy sets it there
    submit("one")
    jobs.succeed(store, claim_next(store, SLOT), jobs.Outcome())
    assert statements
    assert not [statement for statement in statements if "RETURNING" in statement]
