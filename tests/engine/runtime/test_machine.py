import os
import subprocess
import sys

import psutil
import pytest

from semitones_engine.runtime.machine import usable_cores, usable_memory

LAYOUTS = {
    "version 2, in a container": ("0::/", {"cpu.max": "50000 100000", "memory.max": "1000000"}),
    "version 2, limited further up": (
        "0::/slurm/job_7/step_0",
        {
            "slurm/job_7/cpu.max": "100000 100000",
            "slurm/job_7/memory.max": "1000000",
            "slurm/job_7/step_0/cpu.max": "max 100000",
            "slurm/job_7/step_0/memory.max": "max",
        },
    ),
    "version 1, in a container": (
        "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
        {
            "cpu,cpuacct/cpu.cfs_quota_us": "100000",
            "cpu,cpuacct/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "1000000",
        },
    ),
}


def lay_out(root, membership, files):
    placed = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (placed | {"proc/self/cgroup": membership}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cgroup_limits_cores_and_memory(tmp_path, layout):
    lay_out(tmp_path, *LAYOUTS[layout])
    assert (usable_cores(tmp_path), usable_memory(tmp_path)) == (1, 1_000_000)


def test_without_limits_the_whole_machine_is_usable(tmp_path):
    whole = (usable_cores(tmp_path / "no cgroups"), psutil.virtual_memory().total)
    files = {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000, "memory.max": "max"}
    lay_out(tmp_path, "1:cpu:/\n0::/", files)
    assert (usable_cores(tmp_path), usable_memory(tmp_path)) == whole


@pytest.mark.parametrize("usual_folder", ["free", "open to others"])
def test_kernels_compile_where_neither_their_folder_nor_home_is_writable(tmp_path, usual_folder):
    """A file in the place of each folder stops even root."""
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    usual = tmp_path / f"semitones-kernels-{os.getuid()}"
    if usual_folder != "free":
        usual.mkdir()
        usual.chmod(0o777)
    script = tmp_path / "script.py"
    script.write_text(
        "from semitones_engine.runtime.parallel import kernel\n"
        "@kernel\ndef twice(x):\n    return 2 * x\n"
        "print(twice(21))"
    )
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    variables = os.environ | nowhere | {"TMPDIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, script], env=variables) == b"42\n"
    assert any(usual.rglob("*.nbi")) == (usual_folder == "free")
