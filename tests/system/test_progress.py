"""What users are told about the measure of progress, waiting and imbalance."""
import json
import re

import pytest
from harness import small, wait_for
from monitoring import start_job


def work(daemon):
    return {each["job"]: each for each in daemon.status()["work"]}


def test_status_and_metrics_tell_of_work_outside_any_job(boot):
    node = boot(workload="compute", cpus="0-1")
    daemon = node.ecosd(mode="observe", metrics={"refresh": "500ms"})
    wait_for(lambda: daemon.metrics().get("ecos_imbalance_ratio", 1) < 0.05)
    assert daemon.metrics()["ecos_flops_progress_ratio"] == 1
    assert "ecos_estimated_waiting_ratio" not in daemon.metrics()
    wait_for(lambda: re.search(r"no job +flops +- +\d% +0-3", node.ecosctl("status").stdout))

    node.spawn("ecos-sim", "work", "latency", "--cpus", "2-3", "--seconds", "1000")
    wait_for(lambda: "flops 50%, instructions 50%" in node.ecosctl("status").stdout)
    wait_for(lambda: [core["progress_measure"] for core in daemon.status()["cores"]][1:3] == ["flops", "instructions"])


def test_without_the_event_the_imbalance_is_unknown(boot):
    node = boot(small(flops=False), "compute")
    daemon = node.ecosd(mode="observe")
    outside = wait_for(lambda: work(daemon).get(None))
    assert (outside["progress_measure"], outside["imbalance"]) == ("instructions", None)
    assert wait_for(lambda: "ecos_flops_progress_ratio" in (page := daemon.page()) and page).count("imbalance") == 0


def test_a_monitored_job_learns_its_imbalance_and_keeps_it_over_a_restart(boot):
    node = boot(workload="compute", cpus="0")
    node.spawn("ecos-sim", "work", "bandwidth", "--cpus", "2", "--seconds", "1000")
    daemon = node.ecosd(jobs={"default": "monitor"})
    wait_for(lambda: daemon.status()["cores"][2]["progress_measure"])
    before = node.truth()["cpus"]
    start_job(daemon, 7, "0-3")
    daemon.wait_ticks(20)
    heavy, light = (now["flops"] - then["flops"] for now, then in list(zip(node.truth()["cpus"], before))[::2])
    imbalance = pytest.approx(1 - (heavy + light) / 2 / heavy, abs=0.02)

    assert work(daemon)[7]["imbalance"] == imbalance and None not in work(daemon)
    assert daemon.metrics()['ecos_job_imbalance_ratio{job_id="7"}'] == imbalance
    told = r"progress in flops; waiting unknown; imbalance \d\d% \(by flops\)"
    assert re.search(told, node.ecosctl("job", 7).stdout)

    daemon.stop()
    daemon = node.ecosd(jobs={"default": "monitor"})
    record = daemon.call("step_end", job=7, step=0)["body"]["record"]
    assert (record["progress_measure"], record["imbalance"], record["estimated_waiting"]) == ("flops", imbalance, None)
    assert record["flops_rank_s"] == pytest.approx(record["active_s"], rel=0.1)
    wait_for(lambda: re.search(told, node.ecosctl("report", 7).stdout))
    assert json.loads(node.ecosctl("report", "--json").stdout)["rows"][0]["imbalance"] == imbalance


def test_the_summary_compares_the_ranks_of_all_nodes(slurm):
    cluster = slurm(plugin="shared_records={shared}").start_daemons()
    script = "w=(compute bandwidth); exec ecos-sim work ${w[SLURM_NODEID]} --seconds 1.5"
    result = cluster.run("srun", "-N2", "--exclusive", "--ecos=monitor", "bash", "-c", script)
    assert all(node.record(1)["imbalance"] < 0.05 for node in cluster.nodes)
    assert 40 < int(re.search(r"ecos: +progress in flops; waiting unknown; imbalance (\d+)%", result.stderr)[1]) <= 50
