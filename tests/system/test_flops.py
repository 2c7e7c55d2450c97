"""The daemon counts floating-point work through the real LIKWID, and never at the cost of the other counts."""
import json
import os
import re
import signal
import subprocess

import pytest
from harness import amd, small, wait_for

MACHINES = {"intel": small(), "amd": amd()}
# Cycles in both modes, enabled and with an interrupt on overflow, as the kernel's perf programs them.
KERNELS_EVENT = 0x530076


class Watched:
    """A daemon that observes the workload `bandwidth`, with a trace to show what it counts."""

    def __init__(self, node, **settings):
        self.node = node
        self.trace = node.folder / "trace"
        self.daemon = node.ecosd(mode="observe", trace={"file": str(self.trace)}, **({"interval": "20ms"} | settings))

    def flops_per_instruction(self):
        """Of each thread in each sample so far in which all were counted."""
        lines = [json.loads(line) for line in self.trace.read_text().split("\n")[1:-1]]
        samples = [line["sample"]["threads"] for line in lines]
        whole = [threads for threads in samples if all(each and each[2] for each in threads)]
        return [[each[5] / each[2] for each in threads] for threads in whole]

    def wait_for_ratio(self, ratio):
        seen = len(self.flops_per_instruction())
        wait_for(lambda: [pytest.approx(ratio, rel=0.05)] * 4 in self.flops_per_instruction()[seen:], timeout=60)
        wait_for(lambda: self.daemon.status()["counts_flops"] == (ratio > 0))


def selector(node, vendor, counter, value=None):
    """Reads or writes an event selector of CPU 1."""
    address = 0x186 + counter if vendor == "intel" else 0xC0010200 + 2 * counter
    with node.path("/dev/cpu/1/msr").open("r+b", buffering=0) as device:
        if value is not None:
            os.pwrite(device.fileno(), value.to_bytes(8, "little"), address)
        return int.from_bytes(os.pread(device.fileno(), 8, address), "little")


def programmed(node, vendor):
    return [counter for counter in range(6) if selector(node, vendor, counter)]


@pytest.mark.parametrize("vendor, counters", [("intel", [2, 3, 4]), ("amd", [1, 2, 3, 4, 5])])
def test_flops_are_counted_through_wraps_resets_and_a_crash(boot, vendor, counters):
    node = boot(MACHINES[vendor], "bandwidth")
    watched = Watched(node)
    watched.wait_for_ratio(0.5)
    assert programmed(node, vendor) == counters
    for fault in ["wrap", "reset"]:
        node.fault(f"counters {fault}")
        watched.daemon.wait_ticks(60)
        watched.wait_for_ratio(0.5)
    os.kill(watched.daemon.child(), signal.SIGKILL)
    watched.daemon.wait_ticks(3)
    watched.wait_for_ratio(0.5)
    assert max(map(max, watched.flops_per_instruction())) < 50
    node.fault("counters freeze")
    wait_for(lambda: "counters_frozen" in watched.daemon.faults())
    assert watched.daemon.stop() == 0
    assert programmed(node, vendor) == []


def test_with_four_counters_flops_take_the_second(boot):
    node = boot(workload="bandwidth")
    four = node.folder / "topology"
    four.write_text(re.sub(r"(perf_num_ctr\D+)8", r"\g<1>4", node.run("cat", "/etc/likwid_topo.cfg").stdout))
    node.run("mount", "--bind", four, "/etc/likwid_topo.cfg")
    Watched(node).wait_for_ratio(0.5)
    assert programmed(node, "intel") == [1, 2, 3]


def test_flops_fit_beside_amds_nmi_watchdog(boot):
    node = boot(MACHINES["amd"], "bandwidth")
    selector(node, "amd", 0, KERNELS_EVENT)
    Watched(node, counters="likwid").wait_for_ratio(0.5)
    assert selector(node, "amd", 0) == KERNELS_EVENT


@pytest.mark.parametrize("vendor, counters", [("intel", [4, 1]), ("amd", [1])])
def test_flops_give_way_to_the_kernel_and_return(boot, vendor, counters):
    node = boot(MACHINES[vendor], "bandwidth")
    watched = Watched(node, counters="likwid")
    watched.wait_for_ratio(0.5)
    for counter in counters:
        selector(node, vendor, counter, KERNELS_EVENT)
    wait_for(lambda: not watched.daemon.status()["counts_flops"])
    watched.wait_for_ratio(0)
    for counter in counters:
        assert selector(node, vendor, counter) == KERNELS_EVENT
        selector(node, vendor, counter, 0)
    watched.wait_for_ratio(0.5)


def test_the_config_names_or_drops_the_event_and_check_tells(boot):
    node = boot(small(model=63).replace("umask: 6, cmask: 6", "umask: 5, cmask: 5"), "bandwidth")
    event = {"flops": {"code": 0xC7, "umask": 0xFF}}
    dropped = event | {"count_flops": False}
    for events, ratio, remedy in [({}, 0, "events.flops"), (event, 0.5, ""), (dropped, 0, "count_flops: true")]:
        watched = Watched(node, events=events)
        watched.wait_for_ratio(ratio)
        wait_for(lambda: watched.daemon.metrics()["ecos_flops_counted"] == (ratio > 0))
        report = json.loads(node.ecosctl("check", "--json").stdout)
        assert report["counts_flops"] == (ratio > 0)
        assert remedy in "".join(finding["remedy"] for finding in report["findings"] if finding["id"] == "no_flops")
        assert re.search("Flops +(.*)", node.ecosctl("check").stdout)[1] == ("counted" if ratio else "not counted")
        watched.daemon.stop()
        watched.trace.unlink()


def test_an_event_that_likwid_cannot_program_costs_only_the_flops(boot):
    node = boot(workload="bandwidth")
    watched = Watched(node, events={"flops": {"code": 0x1C7, "umask": 1}})
    watched.wait_for_ratio(0)
    assert watched.daemon.status()["counters"] == "likwid"
    assert programmed(node, "intel") == [2, 3]


@pytest.mark.parametrize(
    "vendor, flags, share",
    [
        ("intel", ["-g", "FP_ARITH_INST_RETIRED_SCALAR_DOUBLE:PMC1"], 1 / 8),
        ("amd", ["-f", "-g", "RETIRED_INSTRUCTIONS:PMC0,RETIRED_SSE_AVX_FLOPS_ALL:PMC2,MERGE:PMC3"], 1),
    ],
)
def test_a_users_own_flop_count_is_not_spoilt(boot, vendor, flags, share):
    node = boot(MACHINES[vendor], "bandwidth")
    watched = Watched(node, interval="200ms")
    watched.wait_for_ratio(0.5)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    user = node.spawn("likwid-perfctr", "-M", "0", "-O", "-c", "0-1", *flags, "head", "-1", **pipes)
    wait_for(lambda: "counters_taken" in watched.daemon.faults())
    watched.daemon.wait_ticks(10)
    output = user.communicate("done\n")[0]
    flops, instructions = (
        float(re.search(rf"(?:{name}),\w+,([\d.e+]+)", output)[1])
        for name in ["SCALAR_DOUBLE|FLOPS_ALL", "INSTR_RETIRED_ANY|RETIRED_INSTRUCTIONS"]
    )
    assert flops / instructions == pytest.approx(0.5 * share, rel=0.05)
    watched.wait_for_ratio(0.5)
