"""Meters that lie or come late, and a floor that moves."""
import json

import pytest
from harness import FLOOR, wait_for
from monitoring import start_job

CHIP = "/sys/class/hwmon/hwmon0"


def cover_hwmon(node):
    node.run("mount", "-t", "tmpfs", "none", "/sys/class/hwmon")


def set_node_meter(node, watts):
    node.path(CHIP).mkdir(exist_ok=True)
    node.path(f"{CHIP}/power1_average").touch()
    with node.path(f"{CHIP}/power1_average").open("r+") as file:
        file.write(f"{watts * 1000000:012}\n")
    node.path(f"{CHIP}/name").write_text("power_meter\n")


def record(daemon):
    return daemon.call("step_end", job=1, step=0, exit_status=0)["body"]["record"]


def check(node):
    node.configure()
    return {finding["id"] for finding in json.loads(node.ecosctl("check", "--json").stdout)["findings"]}


@pytest.mark.parametrize("first, then", [(0, 0), (1, 1), (400, 0)])
def test_a_node_meter_that_reads_next_to_nothing_is_not_billed(boot, first, then):
    node = boot(workload="bandwidth")
    cover_hwmon(node)
    set_node_meter(node, first)
    assert ("energy_zero" in check(node)) == (first == 0)
    daemon = node.ecosd()
    start_job(daemon, 1, "0-3")
    set_node_meter(node, then)
    daemon.wait_ticks(60)
    assert ("energy_zero" in daemon.faults()) == (then == 0)
    job = record(daemon)
    assert (job["scope"], job["gaps"]) == ("package+dram", False)
    assert job["energy_j"] == pytest.approx(job["package_j"] + job["dram_j"], abs=1)


def test_a_meter_that_appears_is_taken_up(boot):
    node = boot(workload="bandwidth")
    node.run("mount", "-t", "tmpfs", "none", "/sys/class/powercap")
    daemon = node.ecosd()
    assert "no_energy" in daemon.faults()
    start_job(daemon, 1, "0-3")
    daemon.wait_ticks(2)
    node.run("umount", "/sys/class/powercap")
    wait_for(lambda: daemon.metrics().get('ecos_energy_joules_total{domain="package",socket="0"}'))
    assert not daemon.faults() & {"no_energy", "energy_gap"}
    job = record(daemon)
    assert job["energy_j"] > 0 and job["gaps"]


@pytest.mark.parametrize("cpus", [[2], [0, 1, 2, 3]])
def test_the_floor_follows_the_sites_minimum_up_and_down(boot, cpus):
    node = boot(workload="bandwidth")
    node.ecosd(policy="fixed")
    node.wait_for_limits(FLOOR)
    for minimum in [2000000, FLOOR]:
        node.ecosctl("pause")
        for cpu in cpus:
            node.cpu_file(cpu, "cpufreq/scaling_min_freq").write_text(str(minimum))
        node.ecosctl("resume")
        node.wait_for_limits([minimum if cpu in cpus else FLOOR for cpu in range(4)])


@pytest.mark.parametrize("percent, warned", [(46, False), (100, True)])
def test_check_warns_of_a_raised_min_perf_pct(boot, percent, warned):
    node = boot()
    cpu, own = "/sys/devices/system/cpu", node.folder / "cpu"
    own.mkdir()
    node.run("sh", "-c", f"mount --bind {cpu} {own} && mount -t tmpfs none {cpu} && ln -s {own}/* {cpu}")
    node.run("sh", "-c", f"mkdir {cpu}/intel_pstate && echo {percent} > {cpu}/intel_pstate/min_perf_pct")
    assert ("min_perf_pct" in check(node)) == warned
