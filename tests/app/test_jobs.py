"""Stopping a job, at the moments when that is hardest."""

import os
import signal
import sqlite3
import time

import pytest

from edge_classify.app.jobs import Job, JobState, show_progress


def wait_for_ever():
    show_progress("waiting")
    while True:
        time.sleep(0.01)


def wait_inside_sqlite():
    db = sqlite3.connect(":memory:")
    db.create_function("wait_for_ever", 0, wait_for_ever)
    db.execute("SELECT wait_for_ever()")


def be_interrupted_while_tidying():
    try:
        wait_for_ever()
    finally:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.05)
        show_progress("tidied")


def fail():
    raise ValueError("no such thing")


@pytest.mark.parametrize(
    ("work", "progress"),
    [(wait_inside_sqlite, "waiting"), (be_interrupted_while_tidying, "tidied")],
)
def test_a_stopped_job_ends_quietly(capfd, work, progress):
    job = Job("Waiting", work)
    while job.is_running and not job.progress:
        time.sleep(0.01)
    job.stop()
    job.wait()
    assert (job.state, job.progress, capfd.readouterr().err) == (JobState.STOPPED, progress, "")


def test_a_fault_in_the_program_is_not_hidden(capfd):
    (job := Job("Failing", fail)).wait()
    assert job.state is JobState.FAILED and "no such thing" in job.ending.problem
    assert "Traceback" in capfd.readouterr().err
