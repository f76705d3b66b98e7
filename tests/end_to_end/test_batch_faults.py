"""Each fault strikes the real program. The next run must end as an undisturbed one does."""

import os
import resource
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.support.batch import (
    RATE,
    finish,
    make_card,
    put,
    put_endless,
    recordings_done,
    results,
    run,
    started,
    table,
    wait_for,
)
from tests.support.wavs import hiss, save

FILES = 12
BEFORE_THE_ENDLESS = 3


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    run(make_card(folder / "card", FILES), "--out", folder / "out")
    return results(folder / "out")


@pytest.fixture
def card(tmp_path):
    return make_card(tmp_path / "card", FILES)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@contextmanager
def held_up(card, out):
    """A run that has finished some files, and whose worker is deep in an endless one."""
    endless = put_endless(card, BEFORE_THE_ENDLESS - 0.5)
    with started(card, "--out", out, "--jobs", 1) as process:
        wait_for(lambda: worker_reading(process, endless))
        assert recordings_done(out) == BEFORE_THE_ENDLESS
        yield process, endless
    endless.unlink(missing_ok=True)


def worker_reading(process, path):
    for worker in psutil.Process(process.pid).children():
        with suppress(psutil.Error):
            if any(Path(file.path) == path.resolve() for file in worker.open_files()):
                return worker
    return None


def test_kill_9_takes_the_workers_along(card, out, undisturbed):
    with held_up(card, out) as (process, _):
        process.kill()
        finish(process, expect=-signal.SIGKILL)
    assert f"{BEFORE_THE_ENDLESS} already done" in run(card, "--out", out)
    assert results(out) == undisturbed


def test_kill_9_while_clips_and_rows_are_being_written(card, out, undisturbed):
    endless = put_endless(card, FILES)
    for clips in (1, 4, 8):
        with started(card, "--out", out, "--jobs", 2) as process:
            wait_for(lambda: len(list(out.glob("clips/*/*"))) >= clips)  # noqa: B023
            process.kill()
            finish(process, expect=-signal.SIGKILL)
    endless.unlink()
    run(card, "--out", out)
    assert results(out) == undisturbed


def test_ctrl_c(card, out, undisturbed):
    with held_up(card, out) as (process, _):
        os.killpg(process.pid, signal.SIGINT)
        assert "run the same command again" in finish(process, expect=1)
    run(card, "--out", out)
    assert results(out) == undisturbed


def test_a_second_run_on_the_same_folder_is_refused(card, out, undisturbed):
    with held_up(card, out) as (process, _):
        assert "already writing" in run(card, "--out", out, expect=1)
        assert process.poll() is None
    run(card, "--out", out)
    assert results(out) == undisturbed


def test_a_card_pulled_out_and_put_back_elsewhere(card, out, undisturbed):
    elsewhere = card.with_name("remounted")
    with held_up(card, out) as (process, endless):
        card.rename(elsewhere)
        os.truncate(elsewhere / endless.name, 0)  # An open file fails too, as on a real card.
        assert "put it back" in finish(process, expect=1)
    (elsewhere / endless.name).unlink()
    run(elsewhere, "--out", out)
    assert results(out) == undisturbed


def test_a_crashed_workers_file_is_tried_again(card, out):
    with held_up(card, out) as (process, endless):
        worker = wait_for(lambda: worker_reading(process, endless))
        put(card.parent, BEFORE_THE_ENDLESS - 0.5, hiss(RATE)).replace(endless)
        worker.kill()
        assert f"{FILES + 1} files found: {FILES + 1} analysed" in finish(process, expect=0)


def test_a_file_that_kills_every_worker_costs_only_itself(card, out, tmp_path):
    with held_up(card, out) as (process, endless):
        first = wait_for(lambda: worker_reading(process, endless))
        first.kill()
        wait_for(lambda: (next_ := worker_reading(process, endless)) != first and next_).kill()
        assert f"{FILES} analysed, 1 failed" in finish(process, expect=3)
    [failed] = [row for row in table(out, "recordings") if row["status"] == "failed"]
    assert "crashed" in failed["reason"]

    put(card, BEFORE_THE_ENDLESS - 0.5, hiss(RATE))
    run(card.rename(tmp_path / "remounted"), "--out", out)
    run(tmp_path / "remounted", "--out", tmp_path / "fresh")
    assert results(out) == results(tmp_path / "fresh")


@pytest.mark.parametrize(
    ("max_gb", "limit_bytes", "named"), [(5, 600_000, "clips"), (0, 300_000, "detections.sqlite")]
)
def test_a_full_disk(card, out, tmp_path, max_gb, limit_bytes, named):
    """A limit on the size of files makes writes fail partway, and needs no privilege."""
    config = save(tmp_path / "a.yaml", f"clips: {{max_gb: {max_gb}}}")

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes))

    with started(card, "--out", out, "--config", config, preexec_fn=fill) as process:
        said = finish(process, expect=1)
    assert named in said
    assert "space" in said
    run(card, "--out", out, "--config", config)
    run(card, "--out", tmp_path / "fresh", "--config", config)
    assert results(out) == results(tmp_path / "fresh")
