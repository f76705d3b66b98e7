import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.servers import program

DEPLOY = Path(__file__).parents[2] / "deploy"
UNITS = sorted((DEPLOY / "systemd").iterdir())


def test_systemd_finds_nothing_wrong_with_the_units(tmp_path):
    # verify looks for the programs, so the units are pointed at a release laid out here.
    release = tmp_path / "current"
    shutil.copytree(DEPLOY / "libexec", release / "libexec")
    (release / "bin").mkdir()
    (release / "bin" / "edge-classify").touch(mode=0o755)
    for unit in UNITS:
        moved = unit.read_text().replace("/opt/edge-classify/current", str(release))
        (tmp_path / unit.name).write_text(moved)
    units = [tmp_path / unit.name.replace("@.", "@sda1.") for unit in UNITS]
    command = [program("systemd-analyze"), "verify", *units]
    result = subprocess.run(command, capture_output=True, text=True)
    complaints = [line for line in result.stderr.splitlines() if "edge-classify" in line]
    assert (result.returncode, complaints) == (0, [])


@pytest.mark.parametrize("unit", [unit for unit in UNITS if unit.suffix == ".service"])
def test_each_service_is_sandboxed(unit):
    command = [program("systemd-analyze"), "security", "--offline=true", unit]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert float(re.search(r"Overall exposure level .*: (\d+\.\d)", report)[1]) < 3
