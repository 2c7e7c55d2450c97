import json
import signal

import pytest
from harness import FLOOR, TOP, Daemon, Prometheus, run, small, wait_for, write_yaml


def test_the_reports_three_findings(boot):
    node = boot("haswell")
    uncapped = node.work("bandwidth", 1)
    node.ecosd(policy="threshold")

    for workload, cpus in [("bandwidth", "0-1,14-15"), ("compute", "0-27")]:
        assert node.work(workload, 1, cpus)["slowdown"] < 1e-6
        assert node.writes() == 0

    assert node.work_until_it_saves("bandwidth", 5, uncapped["energy_j"], least=0.24)["slowdown"] < 0.01


@pytest.mark.parametrize("machine", ["haswell", "skylake", "icelake", "rome"])
def test_it_measures_what_the_model_does(boot, machine):
    node = boot(machine, "bandwidth")
    daemon = node.ecosd(mode="observe", interval="500ms")
    truth = node.truth()["cpus"][0]

    def agrees():
        socket = daemon.status()["sockets"][0]
        return socket["clock_hz"] == pytest.approx(truth["clock_hz"], rel=0.03) and socket[
            "stall_ratio"
        ] == pytest.approx(truth["stall_cycles"] / truth["cycles"], rel=0.03)

    wait_for(agrees)
    assert daemon.status()["counters"] == "likwid"
    assert daemon.metrics()['ecos_memory_bound_seconds_total{socket="0"}'] > 0
    assert not [name for name in daemon.metrics() if "estimated" in name]
    assert daemon.stop() == 0
    assert node.writes() == 0


def test_it_writes_only_on_a_change_and_restores_on_sigterm(boot):
    node = boot()
    daemon = node.ecosd(policy="fixed", fixed={"cap": "2GHz"}, interval="200ms")
    node.wait_for_limits(2000000)
    daemon.wait_ticks(5)
    assert node.writes() == 4
    assert daemon.stop() == 0
    assert node.limits() == [TOP] * 4
    assert not (node.run_dir / "journal").exists()


def test_restore_undoes_a_killed_daemon_without_a_valid_config(boot):
    node = boot()
    daemon = node.ecosd(policy="fixed")
    node.wait_for_limits(FLOOR)
    refusal = node.ecosctl("restore", check=False)
    assert refusal.returncode == 1 and "ecosctl pause" in refusal.stderr

    daemon.stop(signal.SIGKILL)
    assert "ecosctl restore" in node.ecosctl("status", check=False).stderr
    node.config.write_text(node.config.read_text() + "mode: [\n")
    assert json.loads(node.ecosctl("restore", "--json").stdout)["restored"] == "0-3"
    assert node.limits() == [TOP] * 4
    assert "Nothing to restore" in node.ecosctl("restore").stdout


def test_the_next_start_does_not_take_a_cap_for_the_baseline(boot):
    node = boot()
    first = node.ecosd(policy="fixed")
    node.wait_for_limits(FLOOR)
    first.stop(signal.SIGKILL)
    second = node.ecosd(policy="threshold")
    assert {core["baseline_hz"] for core in second.status()["cores"]} == {2.6e9}
    assert node.limits() == [TOP] * 4


def test_a_second_daemon_refuses_to_start(boot):
    node = boot()
    daemon = node.ecosd(policy="fixed")
    second = node.run("ecosd", "--config", node.config, check=False)
    assert second.returncode == 1 and "another ecosd is running" in second.stderr
    daemon.wait_ticks(2)
    node.wait_for_limits(FLOOR)


def test_the_most_demanding_thread_of_a_shared_policy_decides(boot):
    node = boot(small(cores=4, threads=2, shared=2), "bandwidth")
    daemon = node.ecosd(policy="threshold")
    node.wait_for_limits(FLOOR)
    node.spawn("ecos-sim", "work", "compute", "--cpus", "9", "--seconds", "1000")
    node.wait_for_limits([TOP, FLOOR, FLOOR, FLOOR])
    wait_for(
        lambda: [core["reason"] for core in daemon.status()["cores"]] == ["compute_bound"] * 2 + ["memory_bound"] * 6
    )
    wait_for(lambda: "compute-bound: few memory stalls" in node.ecosctl("status").stdout)


def test_prometheus_scrapes_the_models_energy(boot, folder, cleanup):
    node = boot("haswell", "bandwidth")
    daemon = node.ecosd(policy="threshold", node_type='a "quoted" \\ name')
    run("promtool", "check", "metrics", input=daemon.page())
    assert 50 < len(daemon.metrics()) <= 110

    prometheus = Prometheus(folder, cleanup, [daemon.status()["metrics"]])
    node.wait_for_limits(FLOOR)
    truth = node.work("bandwidth", 0.5)
    watts = pytest.approx(truth["energy_j"] / truth["elapsed_s"], rel=0.1)
    wait_for(
        lambda: [float(row["value"][1]) for row in prometheus.query("sum(rate(ecos_energy_joules_total[3s]))")]
        == [watts]
    )
    assert prometheus.query("ecos_node_info")[0]["metric"]["node_type"] == 'a "quoted" \\ name'


def test_a_scrape_reads_a_cache_and_threads_come_on_request(boot):
    node = boot(workload="compute")
    daemon = node.ecosd(metrics={"refresh": "1h", "per_thread": True})
    first = daemon.metrics()
    daemon.wait_ticks(5)
    assert daemon.metrics() == first
    assert first['ecos_thread_cap_hertz{cpu="3"}'] == 2.6e9
    assert daemon.status()["sockets"][0]["package_w"] is None


def test_it_says_what_is_missing(boot):
    node = boot()
    node.configure()
    hide = "for path in /dev/cpu /sys/devices/system/cpu/cpufreq /sys/class/powercap; do mount -t tmpfs x $path; done"
    daemon = Daemon(node, ["unshare", "-m", "sh", "-c", f'{hide}; exec "$@"', "sh"]).ready()
    assert daemon.faults() == {"no_counters", "no_cpufreq", "no_energy"}
    assert "modprobe msr" in daemon.log() and "firmware" in daemon.log()
    assert not [name for name in daemon.metrics() if "joules" in name or "stall" in name]
    assert daemon.stop() == 0


def test_a_bad_config_ends_with_status_2(folder):
    write_yaml(folder / "bad.yaml", {"mode": "control", "interval": 1000})
    for flags in [[], ["--check-config"]]:
        result = run("ecosd", "--config", folder / "bad.yaml", *flags, check=False)
        assert result.returncode == 2
        assert 'bad.yaml:2: interval: "1000" needs a unit' in result.stderr
    assert "limit of 1 MiB" in run("ecosd", "--check-config", "--config", "/dev/zero", check=False).stderr


@pytest.mark.parametrize("program", ["ecosd", "ecosctl", "ecos-sim", "ecos-likwid"])
def test_every_command_has_help_and_a_version(program):
    assert "Usage:" in run(program, "--help").stdout
    assert run(program, "--version").stdout.startswith(f"{program} 0.")
    assert run(program, "--no-such-flag", check=False).returncode == 2
