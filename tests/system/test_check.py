import csv
import json
import re

import pytest
from harness import SHARED, run, small


def check(node, *prefix):
    node.configure()
    return json.loads(node.run(*prefix, "ecosctl", "check", "--json", "--config", node.config).stdout)


def findings(report):
    assert all(finding["remedy"] for finding in report["findings"])
    return {finding["id"] for finding in report["findings"]}


def test_it_describes_an_emulated_rome_and_writes_nothing(boot):
    node = boot("rome")
    report = check(node)
    assert {
        key: report[key] for key in ["verdict", "driver", "threads", "cores", "sockets", "memory_domains", "counters"]
    } == {
        "verdict": "control",
        "driver": "acpi-cpufreq",
        "threads": 256,
        "cores": 128,
        "sockets": 2,
        "memory_domains": 8,
        "counters": "likwid",
    }
    assert report["clocks"][0]["steps_hz"] == [2e9, 1.5e9]
    assert {"few_steps", "stall_proxy"} <= findings(report)
    assert "2.25 GHz plus turbo" in node.ecosctl("check").stdout
    assert node.writes() == 0 and not node.run_dir.exists()


def test_it_finds_what_stands_in_the_way(boot, folder):
    node = boot(small(cores=4, shared=4))
    node.write_limit(0, 2000000)
    node.wait_for_limits([2000000, 2600000])
    (folder / "thermald").symlink_to("/bin/sleep")
    node.spawn(folder / "thermald", 999)
    lock_down = (
        'mount -t tmpfs x /sys/kernel; cd /sys/kernel; mkdir security; echo "none [integrity]" >security/lockdown'
    )
    report = check(node, "unshare", "-m", "sh", "-c", f'{lock_down}; exec "$@"', "sh")
    assert report["verdict"] == "observe" and report["lockdown"]
    assert {"no_counters", "lockdown", "rival_writer", "limited", "shared_clock"} <= findings(report)


def test_it_knows_what_likwid_cannot_do(boot):
    for machine, cause in [
        (small(model=143), "does not know this CPU"),
        (small(cores=160), "at most 300 threads"),
        (small(model=133, meters="{rapl: false}"), "no memory-stall event"),
    ]:
        report = check(boot(machine))
        assert cause in report["findings"][0]["message"]
    assert report["verdict"] == "unsupported"


@pytest.mark.parametrize(
    "vendor, family, model",
    [*(("intel", 6, model) for model in [45, 62, 63, 79, 94, 85, 106, 126]), ("amd", 23, 49), ("amd", 25, 1)],
)
def test_likwids_event_names_give_the_tables_codes(boot, vendor, family, model):
    """ecos-likwid counts only if the selectors that LIKWID wrote hold the table's codes."""
    node = boot(re.sub("intel, family: 6", f"{vendor}, family: {family}", small(model=model)))
    status = node.ecosd(mode="observe").status()
    assert status["counters"] == "likwid"
    assert status["counts_flops"] == (model not in [45, 62, 63])


def test_it_describes_the_captured_machines(root):
    if not SHARED.exists():
        pytest.skip("the captured machines are not here")
    without_stall_event = {"arl-h-1", "cwf0", "dnv0", "knm0-n0", "lnl0", "ptl-h-4", "snr0", "srf2"}
    hybrid = {"adl0", "arl-h-1", "lnl0", "ptl-h-4", "rpl0"}
    for row in csv.DictReader((SHARED / "data/machines/index.csv").open()):
        name = row["machine"]
        output = run(SHARED / "tools/on-machine", name, "sh", "-c", "cat /proc/cpuinfo >&2; ecosctl check --json")
        report = json.loads(output.stdout)
        cores = set(re.findall(r"physical id\s*: (\d+).*?core id\s*: (\d+)", output.stderr, re.S))
        assert (report["driver"], report["policies"], report["threads"], report["cores"], report["sockets"]) == (
            row["driver"],
            int(row["policies"]),
            int(row["online"].split("-")[1]) + 1,
            len(cores),
            len(dict(cores)),
        ), name
        assert (report["events"] is None) == (name in without_stall_event), name
        assert report["hybrid"] == (name in hybrid), name
        if row["available_khz"]:
            assert report["clocks"][0]["steps_hz"] == [
                int(step) * 1000 for step in row["available_khz"].split()[1:]
            ], name
        assert all(
            kind["steps_hz"] and kind["steps_hz"][-1] >= int(row["cpuinfo_min_khz"]) * 1000 for kind in report["clocks"]
        ), name
