"""Checking night by night: python benchmarks/checking.py [--million FOLDER]

The results are synthetic, as in review.py. First a season of 20 sites and 30 nights is settled by
confirming each event that the queue offers. Then the page's requests are timed on a million events,
without a browser, alone and while another connection writes. FOLDER keeps those results for reuse.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import review
from flask.testing import FlaskClient

from edge_classify.app.access import Access
from edge_classify.app.server import create_app
from edge_classify.store.database import open_store
from edge_classify.store.review_queue import rough_size
from edge_classify.store.selection import Selection
from edge_classify.survey.checking import Workload, waiting_nights
from edge_classify.survey.outcomes import Survey
from edge_classify.survey.placing import Placer, StatedPlace

SEASON_NIGHTS, SEASON_LABELS, DECISIONS = 30, {"bat": 0.8, "small_mammal": 0.2}, 20


def client_of(folder: Path) -> FlaskClient:
    return create_app(folder, Access.for_host("127.0.0.1")).test_client()


def next_event(client: FlaskClient) -> int | None:
    return next(iter(client.post("/next-events", json={"count": 2}).json["event_ids"]), None)


def confirm(client: FlaskClient, event: int) -> None:
    said = {"events": [{"id": event, "revision": None}], "verdict": "confirmed"}
    assert client.post("/verdicts", json=said).status_code == 200


def settle_season(folder: Path) -> None:
    rng = np.random.default_rng(0)
    with open_store(folder, create=True) as store:
        placers = [Placer(store, StatedPlace(f"site {site}")) for site in range(review.SITES)]
        with store.transaction():
            for number in range(review.SITES * SEASON_NIGHTS):
                review.add_recording(store, placers, number, rng, SEASON_LABELS)
            Placer(store).settle()
        print(Workload.of(waiting_nights(Survey(store, Selection()))))
        client, decisions = client_of(folder), 0
        while event := next_event(client):
            confirm(client, event)
            decisions += 1
        left = len(waiting_nights(Survey(store, Selection())))
    print(f"After {decisions} decisions the queue was empty, and {left} nights waited.")


def timed(what: str, step: Callable[[], object], times: int = 1) -> None:
    """The CPU time is this thread's, so it leaves out the count in the background."""
    walls, cpus = [], []
    for _ in range(times):
        wall, cpu = time.perf_counter(), time.thread_time()
        step()
        walls.append(1000 * (time.perf_counter() - wall))
        cpus.append(1000 * (time.thread_time() - cpu))
    spread = f", slowest of {times}: {max(walls):.0f} and {max(cpus):.0f} ms" if times > 1 else ""
    print(f"{what}: {median(walls):.0f} ms ({median(cpus):.0f} ms of CPU){spread}", flush=True)


def time_requests(folder: Path) -> None:
    client, shown = client_of(folder), [0]

    def get(path: str) -> None:
        assert client.get(path).status_code == 200

    def show_next() -> None:
        shown.append(next_event(client))
        get(f"/events/{shown[-1]}")

    def decide() -> None:
        confirm(client, shown[-1])
        show_next()

    with open_store(folder) as store:
        timed("The page and its first event, just started", lambda: (get("/check"), show_next()))
        started = time.perf_counter(), time.process_time()
        while client.get("/workload").json["counting"]:
            time.sleep(1)
        wall_s, cpu_s = time.perf_counter() - started[0], time.process_time() - started[1]
        print(f"Counting all nights, in the background: {wall_s:.1f} s ({cpu_s:.1f} s of CPU)")
        timed("The page and its first event, again", lambda: (get("/check"), show_next()))
        timed("The map of nights", lambda: get("/nights"), 3)
        timed("A verdict and the next event", decide, DECISIONS)
        timed("The work left", lambda: get(f"/workload?event={shown[-1]}"), 5)
        timed("The panel beside an event", lambda: get(f"/events/{shown.pop(1)}/evidence"), 5)

        rng, placers = np.random.default_rng(1), [Placer(store, StatedPlace("new"))] * review.SITES

        def write_and_decide() -> None:
            with store.transaction():
                review.add_recording(store, placers, rough_size(store)[0], rng)
            decide()

        timed("A new recording, a verdict and the next event", write_and_decide, DECISIONS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--million", type=Path, metavar="FOLDER")
    kept = parser.parse_args().million
    with tempfile.TemporaryDirectory() as scratch:
        settle_season(Path(scratch, "season"))
        million = kept or Path(scratch, "million")
        if not million.exists():
            review.build(million, 1_000_000)
        time_requests(million)
