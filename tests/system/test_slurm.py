"""What users of a real two-node Slurm get from the plugin and the daemons."""
import csv
import io
import json
import os
import re
import signal
import time

import pytest
from cluster import read_records
from harness import BUILD, FLOOR, NOBODY, TOP, run, wait_for

STREAM = "ecos-sim work bandwidth --seconds"
LIMITS = "cat /sys/devices/system/cpu/cpu*/cpufreq/scaling_max_freq | sort -u"
SHARED = "shared_records={shared}"


def summaries(text):
    return re.findall(r"^ecos: job (\d+) used .* on (\d+ of \d+) node", text, re.M)


def json_summary(text):
    (line,) = [line for line in text.splitlines() if '"ecos-summary"' in line]
    return json.loads(line)


def until(name):
    """A command that runs until the test makes the file."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


def uncapped_stream_watts(cluster):
    """Of one node, before its daemon starts."""
    return cluster.nodes[0].work("bandwidth", 0.2)["energy_j"] / 0.2


def test_the_plugin_exports_only_spanks_symbols():
    names = run("nm", "-D", "--defined-only", "--format=just-symbols", BUILD / "lib/spank_ecos.so").stdout.split()
    assert {"plugin_name", "plugin_type", "plugin_version", "slurm_spank_init"} <= set(names)
    assert all(re.fullmatch(r"plugin_\w+|spank_plugin_version|slurm_spank_\w+", name) for name in names)


def test_srun_sbatch_and_salloc_give_one_summary(slurm):
    cluster = slurm(plugin=SHARED)
    uncapped_j = 2 * 3 * uncapped_stream_watts(cluster)
    cluster.start_daemons()
    options = ["-N2", "--exclusive", "--ecos", "--ecos-max-slowdown=5%"]
    result = cluster.run("srun", *options, "--ecos-report=json", *STREAM.split(), 3, "--json")
    assert "ecos" not in result.stdout
    summary = json_summary(result.stderr)
    true_energy = sum(map(float, re.findall(r'"energy_j": ([\d.]+)', result.stdout)))
    assert summary["nodes_covered"] == 2 and summary["scope"] == "package+dram" and not summary["apportioned"]
    assert summary["energy_j"] == pytest.approx(true_energy, rel=0.1)
    assert summary["capped_share"] > summary["estimated_saving"] > 0 and summary["estimated_slowdown"] < 0.05
    assert summary["estimated_saving"] == pytest.approx(1 - true_energy / uncapped_j, abs=0.07)
    assert summary["energy_j"] == pytest.approx(sum(node.record(1)["energy_j"] for node in cluster.nodes))

    script = f"#SBATCH -N2 --exclusive\n#SBATCH --ecos=monitor --ecos-tag=lbm\nsrun true\nsrun {STREAM} 0.5\n"
    job, output = cluster.batch(script)
    assert summaries(output) == [(str(job), "2 of 2")] and "never capped: --ecos=monitor" in output
    for node in cluster.nodes:
        record = node.record(job)
        assert (record["tag"], record["mode"], record["touched"], record["nodes"]) == ("lbm", "monitor", False, 2)
        assert (record["cluster"], record["partition"], record["node"]) == ("alpha", "main", node.name)

    result = cluster.run("salloc", *options, "bash", "-c", "srun true; srun true")
    assert summaries(result.stderr) == [("3", "2 of 2")] and cluster.nodes[1].record(3)["max_slowdown"] == 0.05
    assert "ecos" not in cluster.run("srun", "-N2", "--ecos-report=none", "true").stderr


def test_without_a_shared_folder_it_says_what_it_covers(slurm):
    cluster = slurm().start_daemons(shared=False)
    result = cluster.run("srun", "-N2", "-n4", "--ecos=off", "true")
    assert summaries(result.stderr) == [("1", "1 of 2")] and "no shared folder" in result.stderr
    assert result.stdout == ""


def test_the_summary_tells_of_no_counters_and_of_a_clock_held_down(slurm):
    cluster = slurm(plugin=SHARED).start_daemons(counters="off")
    for node in cluster.nodes:
        node.fault("kernel-limit 0 2GHz")
    summary = cluster.run("srun", "-N2", "--exclusive", *STREAM.split(), 1).stderr
    assert "never capped: the site has set counters: off" in summary
    assert summary.count("no counters worked") == summary.count("other than ECOS held its clock down") == 1


def test_a_typo_fails_at_submission(slurm):
    cluster = slurm()
    for command in [["srun", "true"], ["sbatch", "--wrap=true"], ["salloc", "true"]]:
        for option, remedy in [
            ("--ecos=of", "on, monitor or off"),
            ("--ecos-report=all", "none, summary or json"),
            ("--ecos-counters=mine", "ecos or job"),
            ("--ecos-max-slowdown=5", "%"),
            ("--ecos-tag=\udcff", "UTF-8"),
        ]:
            result = cluster.run(command[0], option, command[1], check=False, errors="replace")
            assert result.returncode != 0 and remedy in result.stderr
    assert "on, monitor or off" in cluster.run("sbatch", input="#!/bin/sh\n#SBATCH --ecos=x\n", check=False).stderr
    assert "ECOS_MODE is ignored" in cluster.run("env", "ECOS_MODE=of", "srun", "true").stderr


def test_step_beats_job_beats_environment_beats_partition(slurm):
    partitions = "PartitionName=main Nodes=n1 Default=YES\nPartitionName=quiet Nodes=n1"
    site = {"budget": {"most": "10%"}, "partitions": {"quiet": {"default": "off", "max_slowdown": "1%"}}}
    cluster = slurm(slurm=partitions).start_daemons(jobs=site)
    node = cluster.nodes[0]

    def settings(*flags, environment=()):
        summary = json_summary(cluster.run("env", *environment, "srun", "--ecos-report=json", *flags, "true").stderr)
        record = node.record(summary["job"])
        return record["mode"], record["max_slowdown"], summary["notes"]

    module = ["ECOS_MODE=monitor", "ECOS_MAX_SLOWDOWN=2%"]
    assert settings() == ("on", 0.03, [])
    assert settings("-pquiet") == ("off", 0.01, [])
    assert settings("-pquiet", environment=module) == ("monitor", 0.02, [])
    assert settings("-pquiet", "--ecos=on", environment=module) == ("on", 0.02, [])
    assert settings("--ecos-max-slowdown=20%") == (
        "on",
        0.1,
        ["the budget of 20.0% was changed to the site's limit of 10.0%"],
    )

    step = f"touch started; {until('next')}"
    cluster.submit(f"srun --ecos=on bash -c '{step}'; {until('end')}", "--ecos=off", "--exclusive")
    wait_for((cluster.work / "started").exists)
    wait_for(lambda: "job_off" not in node.reasons())
    (cluster.work / "next").touch()
    wait_for(lambda: set(node.reasons()) == {"job_off"})


def test_a_job_with_gpus_is_only_monitored(slurm, folder):
    (folder / "alpha/n1").mkdir(parents=True)
    (folder / "alpha/n1/node.extra").write_text("Gres=gpu:1")
    (folder / "alpha/gres.conf").write_text("NodeName=n1 Name=gpu File=/dev/full\n")
    cluster = slurm(slurm="GresTypes=gpu\nPartitionName=main Nodes=ALL Default=YES").start_daemons()
    assert "it holds GPUs" in cluster.run("srun", "--gres=gpu:1", "true").stderr
    assert "it holds GPUs" in cluster.batch("true", "--gres=gpu:1")[1]
    assert "it holds GPUs" not in cluster.run("srun", "--gres=gpu:1", "--ecos", "true").stderr


def test_off_is_in_force_before_the_first_instruction(slurm):
    cluster = slurm(slurm="PrologFlags=Alloc\nPartitionName=main Nodes=ALL Default=YES")
    cluster.start_daemons(policy="fixed", interval="1s")
    for node in cluster.nodes:
        node.fault("write-delay 100ms")
        node.wait_for_limits(FLOOR)
    result = cluster.run("srun", "-N2", "--exclusive", "--ecos=off", "bash", "-c", LIMITS)
    assert result.stdout.split() == [str(TOP)] * 2 and "confirmed" not in result.stderr
    assert not any(node.record(1)["touched"] for node in cluster.nodes)

    # No step runs on the second node, as when mpirun reaches it by ssh.
    for node in cluster.nodes:
        node.wait_for_limits(FLOOR)
    job = cluster.submit(f"{LIMITS}; {until('end')}", "-N2", "--exclusive", prefix=["env", "ECOS_MODE=off"])
    cluster.nodes[1].wait_for_limits(TOP)
    (cluster.work / "end").touch()
    cluster.wait_until_idle()
    assert cluster.output(job).startswith(f"{TOP}\necos: ")
    cluster.nodes[1].wait_for_limits(FLOOR)


def test_a_job_can_have_the_counters(slurm):
    cluster = slurm().start_daemons()
    profile = "likwid-perfctr -M 0 -c 0 -g CYCLE_ACTIVITY_STALLS_L3_MISS:PMC2 -O " + STREAM + " 0.3"
    result = cluster.run("srun", "-wn1", "--exclusive", "--ecos-counters=job", *profile.split())
    assert float(re.search(r"STALLS_L3_MISS,PMC2,(\d+)", result.stdout)[1]) > 1e8
    assert "the job uses the counters itself" in result.stderr and cluster.nodes[0].record(1)["energy_j"] > 0
    wait_for(lambda: cluster.nodes[0].daemon.status()["counting"])


def test_two_jobs_share_a_node_and_its_meter(slurm):
    cluster = slurm().start_daemons(policy="threshold")
    node = cluster.nodes[0]
    script = "ecos-sim work {} --cpus {} --seconds 999 & " + until("end") + "; kill $!"
    first = cluster.submit(script.format("bandwidth", "0-2"), "-wn1", "-c3")
    wait_for(lambda: node.limits()[0] == FLOOR)
    second = cluster.submit(script.format("bandwidth", "3"), "-wn1", "--ecos=off")
    wait_for(lambda: node.reasons()[3] == "job_off")
    node.wait_for_limits([FLOOR, FLOOR, FLOOR, TOP])
    wait_for(lambda: f'ecos_job_energy_joules_total{{job_id="{second}"}}' in node.daemon.metrics())
    run("promtool", "check", "metrics", input=node.daemon.page())
    (cluster.work / "end").touch()

    records = [node.record(first), node.record(second)]
    assert [(each["cpus"], each["touched"], each["apportioned"]) for each in records] == [
        ("0-2", True, True),
        ("3", False, True),
    ]
    metrics = wait_for(lambda: (now := node.daemon.metrics())["ecos_jobs"] == 0 and now)
    assert not [name for name in metrics if "job_id" in name]

    def total(prefix):
        return sum(value for name, value in metrics.items() if name.startswith(prefix))

    handed_out = sum(each["energy_j"] for each in records) + total("ecos_unallocated_joules_total")
    assert handed_out == pytest.approx(total("ecos_energy_joules_total"), rel=1e-6)


def test_a_steps_option_does_not_stick_to_its_job(slurm):
    cluster = slurm().start_daemons()
    job, _ = cluster.batch("srun --ecos=off true; ECOS_MODE=off srun true; srun true", "-N2", "--ecos-max-slowdown=7%")
    assert [(node.record(job)["mode"], node.record(job)["max_slowdown"]) for node in cluster.nodes] == [
        ("on", 0.07)
    ] * 2


def test_arrays_and_heterogeneous_jobs(slurm):
    cluster = slurm(slurm="PrologFlags=Alloc\nPartitionName=main Nodes=ALL Default=YES").start_daemons()
    array = cluster.submit("srun true", "--array=1-3", "-wn1")
    cluster.wait_until_idle()
    records = wait_for(lambda: len(found := cluster.nodes[0].records()) == 3 and found)
    assert sorted((each["array_job"], each["array_task"]) for each in records) == [(array, n) for n in (1, 2, 3)]

    for first, second in [("off", "on"), ("on", "off")]:
        result = cluster.run("srun", "-wn1", f"--ecos={first}", ":", "-wn2", f"--ecos={second}", "true")
        ((job, covered),) = summaries(result.stderr)
        parts = [cluster.nodes[0].record(int(job)), cluster.nodes[1].record(int(job) + 1)]
        assert covered == "2 of 2"
        assert [(each["mode"], each["het_job"]) for each in parts] == [(first, int(job)), (second, int(job))]

    job, output = cluster.batch("#SBATCH -wn1 --ecos=on\n#SBATCH hetjob\n#SBATCH -wn2 --ecos=off\nsrun true : true\n")
    assert summaries(output) == [(str(job), "2 of 2")]
    assert cluster.nodes[1].record(job + 1)["why_untouched"] == "--ecos=off"


def test_requeue_scancel_and_a_killed_slurmstepd(slurm):
    cluster = slurm().start_daemons()
    node = cluster.nodes[0]
    job = cluster.submit("srun touch started$SLURM_RESTART_COUNT; sleep 999", "-wn1", "--requeue", "--ecos=off")
    wait_for((cluster.work / "started").exists)
    cluster.run("scontrol", "requeue", job)
    # Slurm refuses a job's new credential in the second in which it revoked the old one.
    revoked = node.record(job)["end"]
    wait_for(lambda: time.time() > revoked + 2 and "PD" in cluster.run("squeue", "-ho%t").stdout)
    cluster.run("scontrol", "update", f"job={job}", "StartTime=now")
    wait_for((cluster.work / "started1").exists)
    cluster.run("scancel", job)
    wait_for(lambda: [each["restart"] for each in node.records(job)] == [0, 1])

    job = cluster.submit("echo $PPID >pid.new; mv pid.new pid; sleep 999", "-wn1", "--ecos=off")
    wait_for((cluster.work / "pid").exists)
    cluster.run("kill", "-KILL", (cluster.work / "pid").read_text().strip())
    assert node.record(job)["energy_j"] > 0
    wait_for(lambda: "job_off" not in node.reasons())


def test_settings_and_energy_survive_a_restart(slurm):
    cluster = slurm().start_daemons(policy="fixed")
    node = cluster.nodes[0]
    job = cluster.submit(f"{STREAM} 999 & {until('end')}; kill $!", "-wn1", "--exclusive", "--ecos=off")
    wait_for(lambda: node.ecosctl("job", job, check=False).returncode == 0)
    first = node.truth()["energy_j"]
    for number in [signal.SIGKILL, signal.SIGTERM]:
        node.daemon.wait_ticks(5)
        node.daemon.stop(number)
        down = node.truth()["energy_j"]
        wait_for(lambda: node.truth()["energy_j"] > down + 150)
        node.restart()
        assert set(node.reasons()) == {"job_off"} and node.limits() == [TOP] * 4
    used = node.truth()["energy_j"] - first
    (cluster.work / "end").touch()
    record = node.record(job)
    assert used <= record["energy_j"] < node.truth()["energy_j"] - first + 50
    assert not record["gaps"] and not record["touched"]


def test_jobs_run_without_a_working_daemon(slurm):
    cluster = slurm()
    node = cluster.nodes[0]

    def launch(cause):
        result = cluster.run("srun", "-wn1", "--ecos=off", "echo", "ran")
        assert result.stdout == "ran\n" and f"--ecos=off could not be confirmed on n1: {cause}" in result.stderr
        assert cluster.healthy()

    launch("ecosd is not running")
    # A daemon that starts later learns of the job that is running by then.
    job = cluster.submit(f"touch started; {until('end')}", "-wn1", "--exclusive", "--ecos=off")
    wait_for((cluster.work / "started").exists)
    node.start(policy="fixed")
    assert set(node.reasons()) == {"job_off"} and node.limits() == [TOP] * 4
    node.daemon.stop()
    (cluster.work / "end").touch()
    cluster.wait_until_idle()
    node.restart()
    node.record(job)

    os.kill(node.daemon.pid, signal.SIGSTOP)
    launch("ecosd does not answer")
    # nsenter has stopped itself along with its child, and passes this on.
    os.kill(node.daemon.process.pid, signal.SIGCONT)
    cluster.wait_until_idle()
    node.wait_for_limits(FLOOR)
    node.daemon.stop()

    newer = (
        "import socket\ns = socket.socket(socket.AF_UNIX)\ns.bind('/run/ecos/ecosd.sock')\ns.listen()\n"
        "while c := s.accept()[0]:\n  c.recv(99999)\n  c.sendall(b'{\"version\": 99}\\n')\n  c.close()"
    )
    node.spawn("/usr/bin/python3", "-c", newer)
    wait_for((node.run_dir / "ecosd.sock").exists)
    launch("ecosd's answer cannot be read")


def test_a_user_sees_only_own_jobs_and_coarse_energy(slurm):
    cluster = slurm().start_daemons(metrics={"refresh": "1h"})
    node = cluster.nodes[0]
    other = ["setpriv", "--reuid=1", "--regid=1", "--clear-groups"]
    script = f"ecosctl progress 40%; {STREAM} 999 & touch started; {until('end')}; kill $!"
    job = cluster.submit(script, "-wn1", "--exclusive", prefix=NOBODY)
    wait_for((cluster.work / "started").exists)

    def view():
        return json.loads(node.run(*NOBODY, "ecosctl", "job", job, "--json").stdout)

    seen = wait_for(lambda: (now := view())["clock_hz"]["relative"] and now["clock_hz"]["relative"] < 0.9 and now)
    assert seen["progress"] == 0.4 and seen["stall_ratio"]["now"] > 0.3 and seen["instructions_per_s"]["relative"] > 0.9
    assert seen["power_w"]["now"] is None and seen["record"]["energy_j"] is None
    for command in [["job", job], ["progress", "90%", "--job", job]]:
        assert "of yours" in node.run(*other, "ecosctl", *command, check=False).stderr
    forge = (
        "import socket\ns = socket.socket(socket.AF_UNIX)\ns.connect('/run/ecos/ecosd.sock')\n"
        f's.sendall(b\'{{"version": 1, "type": "job_end", "body": {{"job": {job}}}}}\\n\')\nprint(s.recv(999))'
    )
    assert "only root" in node.run(*NOBODY, "/usr/bin/python3", "-c", forge).stdout
    (cluster.work / "end").touch()
    cluster.wait_until_idle()

    assert "(package+dram)" in cluster.output(job)
    again = json_summary(cluster.run(*NOBODY, "srun", "-wn1", "--ecos-report=json", "true").stderr)
    assert again["energy_j"] is None and node.record(again["job"])["energy_j"] > 0


def test_a_shared_folder_that_fails_loses_nothing(slurm):
    cluster = slurm().start_daemons()
    node = cluster.nodes[0]
    victim = cluster.folder / "victim"
    victim.write_text("")
    link = cluster.shared / time.strftime("n1-%Y-%m.jsonl", time.gmtime())
    link.symlink_to(victim)
    cluster.run("srun", "-wn1", "true")
    wait_for(lambda: "shared_records" in node.daemon.faults())
    assert victim.read_text() == ""
    node.daemon.stop(signal.SIGKILL)
    link.unlink()
    node.restart()
    assert wait_for(lambda: read_records(cluster.shared)) == [node.record(1)]

    # A FUSE mount that nobody serves hangs like a file server that has gone.
    hang = f"exec 3<>/dev/fuse; mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 x {cluster.shared}"
    holder = node.spawn(
        "bash", "-c", f"{hang}; touch {cluster.work}/hung; {until(cluster.work / 'free')}; umount -lc {cluster.shared}"
    )
    wait_for((cluster.work / "hung").exists)
    result = cluster.run("srun", "-N2", "true")
    assert summaries(result.stderr) == [("2", "1 of 2")] and "does not answer" in result.stderr
    node.record(2)
    node.daemon.wait_ticks(3)
    (cluster.work / "free").touch()
    holder.wait()
    wait_for(lambda: len(read_records(cluster.shared)) == 3)


def test_a_report_keeps_names_as_text(slurm):
    cluster = slurm().start_daemons()
    name = '=HYPERLINK("x"),\x1b[2J'
    cluster.run("srun", "-N2", "-J", name, *STREAM.split(), 0.2)
    cluster.run(*NOBODY, "srun", "--ecos-tag=b", "true")
    wait_for(lambda: len(read_records(cluster.shared)) == 3)

    def report(*flags):
        return cluster.nodes[0].ecosctl("report", *flags).stdout

    assert "\x1b" not in report() and "MEASURED kWh" in report()
    (row,) = csv.DictReader(io.StringIO(report("--csv", "--user", "root")))
    assert row["name"].startswith("'=HYPERLINK") and row["records"] == "2"
    energy = sum(node.record(1)["energy_j"] for node in cluster.nodes)
    assert float(row["measured_kwh"]) == pytest.approx(energy / 3.6e6)
    assert json.loads(report("1", "--json"))["rows"][0]["name"] == name
    assert [(row["user"], row["jobs"]) for row in json.loads(report("--by", "user", "--json"))["rows"]] == [
        ("nobody", 1),
        ("root", 1),
    ]
    assert json.loads(report("--by", "month", "--until", "2001-01-01", "--json"))["rows"] == []
