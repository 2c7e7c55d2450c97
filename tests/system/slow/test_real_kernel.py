import pathlib
import shutil

from guest import run_in_guest
from harness import small, write_yaml


def run_script(folder, script):
    for name in [script, "guest_helpers.sh"]:
        shutil.copy(pathlib.Path(__file__).with_name(name), folder)
    (folder / "machine.yaml").write_text(small(cores=4).replace("sockets: 2", "sockets: 1"))
    write_yaml(
        folder / "ecosd.yaml",
        {
            "mode": "control",
            "policy": "threshold",
            "interval": "500ms",
            "run_dir": "/run/ecos",
            "state_dir": "/run/ecos-state",
            "metrics": {"listen": "off", "refresh": "1s"},
        },
    )
    return run_in_guest(
        folder, f"ecos-sim node --host-cpufreq --machine machine.yaml --workload bandwidth -- bash {script}"
    )


def test_journal_hotplug_and_shared_policies(root, folder):
    assert "all done" in run_script(folder, "real_cpufreq.sh")
