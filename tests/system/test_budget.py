import json
import signal

import pytest
from harness import SOURCES, run, small, wait_for
from monitoring import start_job


def test_the_default_policy_saves_within_its_budget(boot):
    node = boot()
    uncapped = node.work("bandwidth", 0.5)["energy_j"] * 2
    daemon = node.ecosd(interval="25ms")
    assert node.work("compute", 1)["slowdown"] < 1e-6
    assert node.work("latency", 8)["slowdown"] < 0.04

    def saving_of_a_run():
        before = daemon.metrics()
        capped = node.work("bandwidth", 8)
        after = daemon.metrics()
        assert capped["slowdown"] < 0.035
        saving = 1 - capped["energy_j"] / 8 / uncapped

        def grown(name):
            return sum(value - before[key] for key, value in after.items() if key.startswith(name))

        assert 1 - grown("ecos_energy_joules") / grown("ecos_estimated_uncapped") == pytest.approx(saving, abs=0.05)
        return saving

    # The time to unlearn the last workload depends on the host's timing. The budget holds throughout.
    wait_for(lambda: saving_of_a_run() > 0.25, timeout=40)


@pytest.mark.parametrize("source", SOURCES)
def test_a_polling_imbalanced_job_saves_and_is_told_so(boot, source):
    node = boot(small(more=SOURCES[source]))
    ranks = node.folder / "ranks.yaml"
    ranks.write_text("phases: [{cpi: 0.4, flops_per_instruction: 0.7, rank_loads: [1, 0.5], polling_ipc: 2}]")
    uncapped = node.work(ranks, 0.5)["energy_j"] * 2
    daemon = node.ecosd(interval="25ms", jobs={"default": "on"})
    start_job(daemon, 7, "0-3")
    capped = node.work_until_it_saves(ranks, 8, uncapped, least=0.1)
    assert capped["slowdown"] < 0.035

    record = daemon.call("step_end", job=7, step=0)["body"]["record"]
    assert record["progress_measure"] == "flops"
    assert record["estimated_waiting"] == pytest.approx(0.25, abs=0.07)
    assert (record["imbalance"], record["imbalance_basis"]) == (pytest.approx(0.25, abs=0.07), "waiting")
    assert record["estimated_slowdown"] == pytest.approx(capped["slowdown"], abs=0.02)


def test_a_trace_replays_identically_and_through_other_configs(boot):
    node = boot(workload="bandwidth")
    trace = node.folder / "trace"
    daemon = node.ecosd(interval="10ms", trace={"file": str(trace)})
    daemon.wait_ticks(100)
    daemon.stop(signal.SIGKILL)
    with trace.open("a") as file:
        file.write('{"caps":[nu')
    daemon = node.ecosd(interval="10ms", trace={"file": str(trace)})
    daemon.wait_ticks(50)
    node.ecosctl("pause")
    daemon.wait_ticks(5)
    daemon.stop()
    assert trace.stat().st_mode & 0o777 == 0o600

    same = json.loads(node.ecosctl("replay", trace, "--json").stdout)
    assert same["identical"] and same["samples"] > 150 and same["capped_share"] > 0 and same["cut_lines"] == 1
    node.configure(policy="fixed")
    other = json.loads(node.ecosctl("replay", trace, "--json", "--each").stdout)
    # A sample whose counters came late has no caps under any policy.
    assert not other["identical"] and {cap for each in other["decisions"] for cap in each["caps_hz"]} == {1.2e9, None}


def test_a_version_1_trace_opens_and_damage_is_named(folder):
    start = {
        "format": "ecos-trace",
        "version": 1,
        "interval_s": 1,
        "topology": {"cores": [{"cpus": "0", "socket": 0, "memory_domain": 0}]},
        "domains": [{"cpus": "0", "baseline": 2e9, "steps": [1e9]}],
    }
    tick = {
        "sample": {
            "index": 5,
            "elapsed": 1,
            "weight": 1,
            "threads": [[2e9, 1.8e9, 1e9, 1e7, 1]],
            "socket_power": [100],
            "node_power": None,
        },
        "in_force": [[None, True]],
        "caps": [1e9],
        "constraints": [],
    }
    (folder / "config").write_text("mode: control\npolicy: threshold\n")

    def replay(*lines):
        (folder / "trace").write_text("".join(json.dumps(line) + "\n" for line in lines))
        return run("ecosctl", "replay", folder / "trace", "--config", folder / "config", check=False)

    assert "Every decision is identical" in replay(start, tick).stdout
    for lines, message in [
        ([tick], "trace:1: not an ECOS trace"),
        ([start | {"version": 3}], "has version 3"),
        ([start, tick | {"caps": []}], "trace:2: the sample does not fit"),
    ]:
        result = replay(*lines)
        assert result.returncode == 2 and message in result.stderr
