"""A real scheduler and two workers, on loopback."""

import json
import subprocess
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support.batch import (
    finish,
    make_card,
    put,
    put_endless,
    recordings_done,
    results,
    run,
    started,
    wait_for,
)
from tests.support.wavs import hiss

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    pytest.importorskip("distributed")
    contact = tmp_path / "scheduler.json"

    def address():
        with suppress(FileNotFoundError, ValueError):
            return json.loads(contact.read_text())["address"]

    with ExitStack() as stack:

        def dask(*arguments):
            options = {"module": "dask", "stdout": subprocess.DEVNULL}
            return stack.enter_context(started(*arguments, *LOOPBACK, **options))

        scheduler = dask("scheduler", "--port", 0, "--scheduler-file", contact)
        alone = ["--nthreads", 1, "--no-nanny", "--local-directory", tmp_path]
        workers = [dask("worker", wait_for(address), *alone) for _ in range(2)]
        yield address(), scheduler, workers


def reading(workers, path):
    for worker in workers:
        files = psutil.Process(worker.pid).open_files() if worker.poll() is None else []
        if str(path.resolve()) in [file.path for file in files]:
            return worker
    return None


def test_losing_a_worker_costs_nothing_and_losing_the_scheduler_is_explained(cluster, tmp_path):
    address, scheduler, workers = cluster
    card, out = make_card(tmp_path / "card", 12), tmp_path / "out"
    endless = put_endless(card, 2.5)
    with started(card, "--out", out, "--scheduler", address) as process:
        doomed = wait_for(lambda: reading(workers, endless))
        wait_for(lambda: recordings_done(out))
        put(tmp_path, 2.5, hiss(250_000)).replace(endless)
        doomed.kill()
        assert "13 files found: 13 analysed" in finish(process, expect=0)
    run(card, "--out", tmp_path / "local")
    assert results(out) == results(tmp_path / "local")

    endless = put_endless(card, 20)
    with started(card, "--out", out, "--scheduler", address) as process:
        survivor = wait_for(lambda: reading(workers, endless))
        scheduler.kill()
        survivor.kill()
        assert "finished work is kept" in finish(process, expect=1)


@pytest.mark.parametrize("address", ["tpc://127.0.0.1:8786", "127.0.0.1:port", "127.0.0.1"])
def test_a_misspelt_address_is_named(tmp_path, address):
    pytest.importorskip("distributed")
    card = make_card(tmp_path / "card", 1)
    assert address in run(card, "--out", tmp_path / "out", "--scheduler", address, expect=1)
