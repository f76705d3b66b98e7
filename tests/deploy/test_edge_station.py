import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "deploy" / "libexec" / "edge-station"


@pytest.mark.parametrize(("doctor", "start"), [(0, 0), (1, 0), (0, 1)])
def test_the_doctor_leaves_even_a_stopped_service_running_or_says_so(tmp_path, doctor, start):
    stand_ins = {
        "id": "echo 0",
        "runuser": f"echo doctor; exit {doctor}",
        "systemctl": f"echo $1; case $1 in stop) ;; start) exit {start} ;; *) exit 3 ;; esac",
    }
    for name, body in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.defpath}"}
    result = subprocess.run([SCRIPT, "doctor"], env=environment, capture_output=True, text=True)
    assert result.stdout.split() == ["stop", "doctor", "start"]
    assert result.returncode == (doctor or start)
    assert ("NOT LISTENING" in result.stderr) == bool(start)
