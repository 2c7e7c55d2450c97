"""The books under a real Slurm. slow/test_newer_slurm.py runs these tests on a newer one too."""
import json
import os
import re
import signal

import pytest
from cluster import read_records
from harness import NOBODY, wait_for
from test_gpus import with_gpus
from test_slurm import SHARED, STREAM, json_summary, uncapped_stream_watts, until

MAIN = "PartitionName=main Nodes=ALL Default=YES"


def elapsed(record):
    return record["end"] - record["start"] - record["suspended_s"]


@pytest.mark.parametrize("flags", ["", "PrologFlags=Alloc"])
def test_a_node_without_a_step_gets_its_record(slurm, flags):
    cluster = slurm(slurm=f"{flags}\n{MAIN}", plugin="deadline=0s").start_daemons()
    second = cluster.nodes[1]
    whole = cluster.submit(until("end"), "-N2", "--exclusive", "-Jwhole", prefix=NOBODY)
    wait_for(lambda: cluster.nodes[0].daemon.status()["work"])
    power = second.watts(3)
    (cluster.work / "end").touch()
    record = second.record(whole)
    assert (record["name"], record["user"], record["nodes"], record["cpus"]) == ("whole", "nobody", 2, "0-3")
    assert elapsed(record) == pytest.approx(elapsed(cluster.nodes[0].record(whole)), abs=1.6) and record["confirmed"]
    assert record["energy_j"] == pytest.approx(power * elapsed(record), rel=0.1)
    assert not record["apportioned"] and not record["gaps"]

    metrics = wait_for(lambda: (now := second.daemon.metrics())["ecos_jobs"] == 0 and now)
    sums = {
        name: sum(value for series, value in metrics.items() if series.startswith(f"ecos_{name}_joules"))
        for name in ["energy", "unallocated", "reassigned"]
    }
    if flags:
        assert record["energy_j"] + sums["unallocated"] - sums["reassigned"] == pytest.approx(sums["energy"])

    part, _ = cluster.batch("true", "-N2", "-c2", "-Jpart\n     Nodes=n1 CPU_IDs=3 Mem=0 GRES=")
    assert second.record(part)["cpus"] == "0-1" and len(cluster.nodes[0].records()) == 2


def test_the_last_node_to_end_knows_the_jobs_size(slurm):
    """Slurm's count of a completing job's nodes falls as they finish. The second one's epilog waits for its daemon."""
    cluster = slurm().start_daemons()
    second = cluster.nodes[1]
    os.kill(second.daemon.pid, signal.SIGSTOP)
    job, _ = cluster.batch("true", "-N2", "-c2")
    # nsenter has stopped itself along with its child, and passes this on.
    os.kill(second.daemon.process.pid, signal.SIGCONT)
    record = second.record(job)
    assert (record["nodes"], record["cpus"]) == (2, "0-1")


def test_a_late_first_step_counts_from_the_allocation(slurm):
    cluster = slurm().start_daemons()
    second = cluster.nodes[1]
    job = cluster.submit(f"{until('go')}; srun true", "-N2", "--exclusive")
    wait_for(lambda: cluster.nodes[0].daemon.status()["work"])
    power = second.watts(3)
    (cluster.work / "go").touch()
    record = second.record(job)
    assert elapsed(record) > 2.4 and record["energy_j"] == pytest.approx(power * elapsed(record), rel=0.1)


def test_a_suspended_job_is_not_charged_and_holds_no_cpu(slurm):
    cluster = slurm().start_daemons(policy="fixed")
    node = cluster.nodes[0]
    first = cluster.submit(f"srun bash -c 'touch started; {until('end')}'", "-wn1", "--exclusive", "--ecos=off")
    wait_for((cluster.work / "started").exists)
    cluster.run("scontrol", "suspend", first)
    wait_for(lambda: node.daemon.status()["work"][0]["suspended"] and "job_off" not in node.reasons())
    assert "suspended after" in node.ecosctl("job", first).stdout
    power = node.watts(0.5)
    result = cluster.run("srun", "-wn1", "--exclusive", "--ecos-report=json", *STREAM.split(), 2, "--json")
    summary = json_summary(result.stderr)
    assert summary["energy_j"] == pytest.approx(json.loads(result.stdout)["energy_j"], rel=0.1)
    assert summary["touched"] and not summary["apportioned"]
    cluster.run("scontrol", "resume", first)
    wait_for(lambda: set(node.reasons()) == {"job_off"})
    (cluster.work / "end").touch()
    record = node.record(first)
    assert record["suspended_s"] > 2.5 and record["energy_j"] == pytest.approx(power * elapsed(record), rel=0.15)


def test_slurm_has_the_last_word_on_suspensions(slurm):
    """The first job stops itself. The second is suspended, which its node without a step cannot see."""
    cluster = slurm(slurm=f"PrologFlags=Alloc\n{MAIN}").start_daemons()
    first, second = cluster.nodes
    stopping = cluster.submit("echo $$ >pid.new; mv pid.new pid; kill -STOP $$", "-wn1")
    suspended = cluster.submit(f"touch started; {until('end')}", "-N2")
    wait_for(lambda: (cluster.work / "started").exists() and (cluster.work / "pid").exists())
    cluster.run("scontrol", "suspend", suspended)
    power = second.watts(7)
    cluster.run("scontrol", "resume", suspended)
    cluster.run("kill", "-CONT", (cluster.work / "pid").read_text().strip())
    (cluster.work / "end").touch()
    stopped, unseen = first.record(stopping), second.record(suspended)
    assert stopped["suspended_s"] < 2 and unseen["suspended_s"] > 5
    for record in [stopped, unseen]:
        assert record["energy_j"] == pytest.approx(power / 4 * elapsed(record), rel=0.2)


def test_what_a_site_bills_by_comes_from_slurm(slurm):
    cluster = slurm().start_daemons()
    forged = "SLURM_JOB_ACCOUNT=boss SLURM_JOB_PARTITION=free SLURM_CLUSTER_NAME=other SLURM_ARRAY_JOB_ID=9"
    named, _ = cluster.batch(f"{forged} srun -Jinner true", "-N2", "--account=physics", "-Jouter", prefix=NOBODY)
    unnamed, _ = cluster.batch("srun true", "-N2", prefix=["env", *forged.split(), *NOBODY])
    for node in cluster.nodes:
        facts = [[node.record(job)[key] for key in ["account", "partition", "cluster"]] for job in (named, unnamed)]
        assert facts == [["physics", "main", "alpha"], ["", "main", "alpha"]] and node.record(named)["name"] == "outer"


def test_cores_kept_for_the_system_leave_a_job_the_whole_node(slurm, folder):
    (folder / "alpha/n1").mkdir(parents=True)
    (folder / "alpha/n1/node.extra").write_text("CoreSpecCount=1")
    cluster = slurm().start_daemons()
    result = cluster.run("srun", "-wn1", "--exclusive", "--ecos-report=json", *STREAM.split(), 1.5, "--json")
    summary = json_summary(result.stderr)
    assert cluster.nodes[0].record(1)["cores"] == 3 and not summary["apportioned"]
    assert summary["energy_j"] >= json.loads(result.stdout)["energy_j"]
    assert json_summary(cluster.run("srun", "-wn1", "-c2", "--ecos-report=json", "true").stderr)["apportioned"]


def test_an_interactive_job_is_told_its_own_cause(slurm):
    cluster = slurm(slurm=f"LaunchParameters=use_interactive_step\n{MAIN}", plugin=SHARED).start_daemons()
    shell = ["script", "-qec", "salloc -wn1 --exclusive --ecos=off", "/dev/null"]
    result = cluster.run("env", "SHELL=/bin/sh", *shell, input=f"{STREAM} 0.5\nexit\n")
    assert "never capped: --ecos=off" in result.stdout


def test_a_summary_is_close_or_says_that_it_is_partial(slurm):
    cluster = slurm(plugin=SHARED).start_daemons(metrics={"refresh": "1h"})
    script = f"srun {STREAM} 0.5; {STREAM} 2"
    _, output = cluster.batch(script, "-N2", "--exclusive")
    assert ", partial) in" in output and re.search(r"only \d+% of the nodes' time is measured", output)

    steps = f"srun true; srun {STREAM} 2"
    job, output = cluster.batch(steps, "-N2", "--exclusive", "--ecos-report=json", prefix=NOBODY)
    assert json_summary(output)["partial"]
    exact = sum(node.record(job)["energy_j"] for node in cluster.nodes)
    wait_for(lambda: len(read_records(cluster.shared)) == 4)
    report = cluster.run("ecosctl", "report", job, "--json", "--records", cluster.shared).stdout
    assert json.loads(report)["rows"][0]["measured_kwh"] * 3.6e6 == pytest.approx(exact)

    job, output = cluster.batch(f"srun {STREAM} 3", "-N2", "--exclusive", "--ecos-report=json")
    summary = json_summary(output)
    assert summary["energy_j"] == pytest.approx(sum(node.record(job)["energy_j"] for node in cluster.nodes), rel=0.1)


def test_steps_have_their_own_figures(slurm):
    cluster = slurm()
    uncapped_j = 2 * 3 * uncapped_stream_watts(cluster)
    cluster.start_daemons()
    script = f"""
        srun {STREAM} 3 --json >first
        srun -N1 -n1 -c2 --exact ecos-sim work compute --cpus 0-1 --seconds 1 &
        until ecosctl job $SLURM_JOB_ID.1 >live 2>/dev/null; do :; done
        srun -N1 -n1 -c2 --exact -wn1 false
        wait"""
    job, _ = cluster.batch(script, "-N2", "--exclusive")
    wait_for(lambda: len(read_records(cluster.shared)) == 2)
    assert f"{job}.1 " in (cluster.work / "live").read_text()

    def report(name, *flags):
        return cluster.run("ecosctl", "report", name, "--records", cluster.shared, *flags).stdout

    (row,) = json.loads(report(job, "--json"))["rows"]
    steps = {step["id"]: step for step in row["steps"]}
    assert list(steps) == [f"{job}.{step}" for step in ["batch", 0, 1, 2]] and steps[f"{job}.2"]["exit_status"] == 1
    true_energy = sum(map(float, re.findall(r'"energy_j": ([\d.]+)', (cluster.work / "first").read_text())))
    first = steps[f"{job}.0"]
    assert first["nodes"] == 2 and first["energy_j"] == pytest.approx(true_energy, rel=0.1)
    assert first["estimated_saving_j"] == pytest.approx(uncapped_j - true_energy, abs=0.07 * uncapped_j)
    assert 3 < first["elapsed_s"] < 4.5
    energy, saving = (sum(step[key] for step in steps.values()) for key in ["energy_j", "estimated_saving_j"])
    assert energy + row["outside_steps_j"] == pytest.approx(row["measured_kwh"] * 3.6e6)
    assert saving == pytest.approx(row["estimated_saving_kwh"] * 3.6e6, abs=0.02 * uncapped_j)
    (alone,) = json.loads(report(f"{job}.0", "--json"))["rows"]
    assert (alone["job"], alone["measured_kwh"]) == (f"{job}.0", pytest.approx(first["energy_j"] / 3.6e6))
    assert re.search(rf"^{job}\.batch ", report(job), re.M)


def test_ids_are_taken_and_shown_as_slurm_writes_them(slurm):
    cluster = slurm(slurm=f"PrologFlags=Alloc\n{MAIN}").start_daemons()
    array = cluster.submit("ecosctl job ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID", "--array=4-5", "-wn1")
    cluster.wait_until_idle()
    output = (cluster.work / f"slurm-{array}_5.out").read_text()
    assert output.startswith(f"Job {array}_5 ") and f"ecos: job {array}_5 used" in output
    script = "#SBATCH -wn1\n#SBATCH hetjob\n#SBATCH -wn2\nsrun --het-group=1 ecosctl job $SLURM_JOB_ID+1\n"
    het, output = cluster.batch(script)
    assert output.startswith(f"Job {het}+1 ")
    wait_for(lambda: len(read_records(cluster.shared)) == 4)
    assert {record["nodes"] for record in read_records(cluster.shared) if record["het_job"]} == {2}

    def rows(name):
        result = cluster.run("ecosctl", "report", name, "--json", "--records", cluster.shared)
        return sorted((row["job"], row["records"]) for row in json.loads(result.stdout)["rows"])

    assert rows(array) == [(f"{array}_4", 1), (f"{array}_5", 1)] and rows(f"{array}_5") == [(f"{array}_5", 1)]
    assert rows(het) == [(str(het), 2)] and rows(f"{het}+1") == [(f"{het}+1", 1)]


def test_gpus_are_charged_in_the_order_of_gres_conf(slurm, folder):
    """The first device file belongs to the last card on the bus."""
    for name in ["n1", "n2"]:
        (folder / "alpha" / name).mkdir(parents=True)
        (folder / "alpha" / name / "node.extra").write_text("Gres=gpu:3")
    (folder / "alpha/gres.conf").write_text("NodeName=n[1-2] Name=gpu File=/dev/nvidia[0-2]\n")
    machines = {name: ("gpus", with_gpus()) for name in ["n1", "n2"]}
    cluster = slurm(machines=machines, slurm=f"GresTypes=gpu\n{MAIN}").start_daemons()
    script = "SLURM_STEP_GPUS=1 srun -N1 -wn1 --gres=gpu:1 ecos-sim work compute --gpus 2 --seconds 2"
    job, output = cluster.batch(script, "-N2", "--gres=gpu:2")
    first, stepless = (node.record(job) for node in cluster.nodes)
    assert first["gpus"] == stepless["gpus"] == ["0000:28:00.0", "0000:38:00.0"] and "by domain: dram" in output
    assert first["steps"][1]["energy_j"] > 600 and 80 < first["steps"][0]["energy_j"] < 300
    assert stepless["domain_j"]["gpu"] == pytest.approx(80 * elapsed(stepless), rel=0.2)
    job, _ = cluster.batch("true", "-wn1", prefix=["env", "SLURM_JOB_GPUS=0"])
    assert cluster.nodes[0].record(job)["gpus"] is None


def test_a_private_sites_summary_covers_all_nodes(slurm):
    cluster = slurm(plugin=SHARED).start_daemons(jobs={"private": True})
    assert "on 2 of 2 nodes" in cluster.run(*NOBODY, "srun", "-N2", "true").stderr
    assert "on 2 of 2 nodes" in cluster.batch("srun true", "-N2", prefix=NOBODY)[1]
