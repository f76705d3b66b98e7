import os
import socket
from contextlib import suppress

import pytest

from tests.support.replay import Replay, clicks, night_sound


@pytest.fixture
def messages(monkeypatch):
    """Returns what has come to systemd's socket since the last call."""
    name = f"edge-classify-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as channel:
        channel.bind(f"\0{name}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")

        def drain():
            lines = []
            with suppress(BlockingIOError):
                while True:
                    lines += channel.recv(4096).decode().splitlines()
            return lines

        yield drain


@pytest.mark.parametrize(
    ("change", "status", "is_fed"),
    [
        ({}, "listening", True),
        ({"inputs": []}, "unplugged", False),
        ({"is_stalled": True}, "stalled", False),
        ({"sound": 0 * night_sound(2)}, "flat", False),
        ({"sound": clicks(0.05)}, "flat", False),
    ],
)
def test_only_stored_audio_feeds_the_watchdog(tmp_path, messages, change, status, is_fed):
    replay = Replay(tmp_path, night_sound(2)).at(1, **change).at(9, messages).run(22)
    lines = messages()
    assert replay.listener.has_heard
    assert lines[0].startswith(f"STATUS={status}")
    assert ("WATCHDOG=1" in lines) == is_fed


def test_a_scheduled_pause_feeds_it(tmp_path, messages):
    hours = {"mode": "hours", "start": "01:00", "end": "02:00"}
    Replay(tmp_path, night_sound(2), schedule=hours).run(25)
    assert messages()[:6] == ["STATUS=paused: until 2026-06-02 01:00", "WATCHDOG=1"] * 3
