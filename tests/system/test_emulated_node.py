import json
import re

import pytest
from harness import NOBODY, TOP, run, small, wait_for


@pytest.mark.parametrize(
    "machine, stalls",
    [
        ("haswell", "CYCLE_ACTIVITY_STALLS_L2_PENDING"),
        ("skylake", "CYCLE_ACTIVITY_STALLS_L3_MISS"),
        ("icelake", "CYCLE_ACTIVITY_STALLS_L3_MISS"),
        ("rome", "DYN_TOKENS_DISP_STALL_CYCLES1_LD_QUEUE_STALL"),
    ],
)
def test_likwid_perfctr_agrees_with_the_model(boot, machine, stalls):
    node = boot(machine, "bandwidth")
    others = (
        ["RETIRED_INSTRUCTIONS:PMC1", "CPU_CLOCKS_UNHALTED:PMC2"]
        if machine == "rome"
        else ["INSTR_RETIRED_ANY:FIXC0", "CPU_CLK_UNHALTED_CORE:FIXC1"]
    )
    events = [f"{stalls}:PMC0", *others]
    output = node.run("likwid-perfctr", "-M", "0", "-O", "-c", "1", "-g", ",".join(events), "sleep", "1").stdout
    stalled, instructions, cycles = (
        float(re.search(event.replace(":", ",") + r",(\d+)", output)[1]) for event in events
    )
    truth = node.truth()["cpus"][1]
    assert stalled / cycles == pytest.approx(truth["stall_cycles"] / truth["cycles"], rel=0.05)
    assert instructions / cycles == pytest.approx(truth["instructions"] / truth["cycles"], rel=0.05)
    assert cycles > 0.9 * truth["clock_hz"]


INTEL_FLOPS = "INSTR_RETIRED_ANY:FIXC0,FP_ARITH_INST_RETIRED_SINGLE:PMC0,FP_ARITH_INST_RETIRED_DOUBLE:PMC1"


@pytest.mark.parametrize(
    "machine, workload, events, flops_per_instruction",
    [
        ("skylake", "bandwidth", INTEL_FLOPS, 0.5),
        ("skylake", "latency", INTEL_FLOPS, 0),
        (small(flops=False), "bandwidth", INTEL_FLOPS, 0),
        ("rome", "bandwidth", "RETIRED_INSTRUCTIONS:PMC0,RETIRED_SSE_AVX_FLOPS_ALL:PMC2,MERGE:PMC3", 0.5),
        ("rome", "bandwidth", "RETIRED_INSTRUCTIONS:PMC0,RETIRED_SSE_AVX_FLOPS_ALL:PMC2", 0),
    ],
    ids=["intel", "integer code", "no such event", "amd", "amd without merge"],
)
def test_likwid_perfctr_counts_floating_point_work(boot, machine, workload, events, flops_per_instruction):
    node = boot(machine, workload)
    output = node.run("likwid-perfctr", "-M", "0", "-O", "-c", "1", "-g", events, "sleep", "1").stdout
    instructions, *flops = (
        float(re.search(event.replace(":", ",") + r",(\d+)", output)[1]) for event in events.split(",")
    )
    assert sum(flops) / instructions == pytest.approx(flops_per_instruction, rel=0.05)


def test_cpupower_agrees_with_the_model(boot):
    node = boot("haswell")
    assert node.run("cpupower", "frequency-info", "--hwlimits").stdout.split()[-2:] == ["1200000", "2600000"]
    node.run("cpupower", "-c", "3", "frequency-set", "--max", "1850MHz")
    wait_for(lambda: node.truth()["cpus"][3]["clock_hz"] == 1.8e9)
    assert "within 1.20 GHz and 1.80 GHz" in node.run("cpupower", "-c", "3", "frequency-info", "--policy").stdout


def test_limits_are_delayed_and_hide_the_request(boot):
    node = boot()
    limit = node.cpu_file(0, "cpufreq/scaling_max_freq")
    node.fault("write-delay 0s")
    node.fault("kernel-limit 0 1.5GHz")
    node.write_limit(0, 2000000)
    assert int(limit.read_text()) == 1500000
    node.fault("kernel-limit 0 none")
    assert int(limit.read_text()) == 2000000
    node.fault("write-delay 60s")
    node.write_limit(0, TOP)
    assert int(limit.read_text()) == 2000000


def test_rapl_wraps_and_is_for_root_only(boot):
    node = boot(small(meters="{range: 20J}"))
    zone = "/sys/class/powercap/intel-rapl:0/energy_uj"
    readings = [0]
    wait_for(lambda: readings.append(int(node.path(zone).read_text())) or readings[-1] < readings[-2])
    assert max(readings) <= 20e6
    assert "denied" in node.run(*NOBODY, "cat", zone, check=False).stderr


def test_work_takes_longer_under_a_cap(boot):
    node = boot()
    assert node.work("compute", 0.2, "1")["slowdown"] == pytest.approx(0, abs=1e-6)
    node.write_limit(1, 1300000)
    node.wait_for_limits([TOP, 1300000, TOP, TOP])
    assert node.work("compute", 0.2, "0-1")["slowdown"] == pytest.approx(1, abs=0.02)


def test_only_the_rank_that_others_wait_for_slows_the_job(boot, folder):
    (folder / "job.yaml").write_text("phases: [{cpi: 1, rank_loads: [1, 0.5]}]")
    node = boot()
    node.write_limit(1, 1300000)
    node.wait_for_limits([TOP, 1300000, TOP, TOP])
    assert node.work(folder / "job.yaml", 0.2)["slowdown"] == pytest.approx(0, abs=1e-6)
    assert [cpu["useful_instructions"] for cpu in node.truth()["cpus"]] == pytest.approx([5.2e8, 2.6e8] * 2)
    node.write_limit(2, 1300000)
    node.wait_for_limits([TOP, 1300000, 1300000, TOP])
    assert node.work(folder / "job.yaml", 0.2)["slowdown"] == pytest.approx(1, abs=1e-6)


def test_the_clock_can_lag_behind_the_file(boot):
    node = boot(small(lag="2s"))
    written = node.truth()["elapsed_s"]
    node.write_limit(0, 1300000)
    node.wait_for_limits([1300000, TOP, TOP, TOP])
    truth = wait_for(lambda: (now := node.truth())["cpus"][0]["clock_hz"] == 1.3e9 and now)
    assert truth["elapsed_s"] >= written + 2


def test_work_follows_a_trace(boot, folder):
    (folder / "job.yaml").write_text("phases: [{cpi: 1}]\ntrace: {file: rates.csv, step: 100ms}")
    (folder / "rates.csv").write_text("interval_s,instructions\n" + "1,100\n1,300\n" * 3000)
    node = boot()
    assert node.work(folder / "job.yaml", 0.3, "0")["slowdown"] == pytest.approx(0, abs=1e-6)
    assert node.truth()["cpus"][0]["useful_instructions"] == pytest.approx(2.6e8 * (0.5 + 1.5 + 0.5))
    (folder / "rates.csv").write_text("interval_s,instructions\n" + "1,100\n1,300\n" * 9000)
    result = node.run("ecos-sim", "work", folder / "job.yaml", check=False)
    assert result.returncode == 2 and "use fewer phases or rows" in result.stderr


def test_it_passes_on_the_status_and_prints_the_truth(root):
    result = run("ecos-sim", "node", "--json", "--workload", "compute", "--", "sh", "-c", "exit 7", check=False)
    assert result.returncode == 7
    truth = json.loads(result.stderr)
    assert truth["work_s"] == pytest.approx(28 * truth["elapsed_s"])
    assert truth["energy_j"] > 0


def test_nothing_inside_reaches_the_hosts_registers(boot):
    """An emulated node stands in for a host that has them."""
    host = boot()
    script = "echo 1200000 > cpufreq/scaling_max_freq && stat -f -c %T /dev/cpu/0/msr && ls /dev/cpu | wc -l"
    inner = host.run("sh", "-c", 'cd /sys/devices/system/cpu/cpu0 && exec ecos-sim node -- sh -c "$0"', script)
    assert inner.stdout.split() == ["fuseblk", "28"]
    assert host.writes() == 0


def test_bad_input_names_the_choices():
    for arguments, hint in [
        (["node", "--machine", "x", "--", "true"], "haswell"),
        (["work", "x"], "bandwidth"),
        (["run", "--cpus", "0-99"], "0-27"),
    ]:
        result = run("ecos-sim", *arguments, check=False)
        assert result.returncode == 2
        assert hint in result.stderr
