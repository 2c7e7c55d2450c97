"""ecos-broker advise and connect, on jobs that run in a real Slurm."""
import json
import os
import pty
import subprocess

import pytest
from harness import NOBODY, end, run, wait_for, write_yaml
from test_broker_tour import serve_ssh

TWO_PARTITIONS = "PartitionName=slow Nodes=n1 Default=YES\nPartitionName=fast Nodes=n2"
# Its pace is what it reports: 3% after two seconds, so about a minute in all.
SOLVER = """#!/bin/bash
#SBATCH -J solver -n4 -t 10
{declaration}
echo "$(hostname) $(cat state input 2>/dev/null | xargs)" >>{work}/starts
trap '{on_signal}' USR1
sleep 2; ecosctl progress {progress}; touch {work}/ready
while sleep 0.1; do :; done
"""
DECLARED = "#ECOS checkpoint signal=USR1 file=state cost=1s timeout=3s"
SAVE = "echo saved >new; mv new state"


def start_solver(cluster, declaration=DECLARED, on_signal=SAVE, progress="3%", flags=()):
    (cluster.work / "ready").unlink(missing_ok=True)
    job = cluster.submit(SOLVER.format(work=cluster.work, **locals()), *flags)
    wait_for((cluster.work / "ready").exists)
    return job


def teach(cluster, name, node, partition):
    """The history says that the solver takes ten seconds there."""
    text = (
        f"JobID|Cluster|JobName|NNodes|NCPUS|ElapsedRaw|NodeList|Partition\n1|{name}|solver|1|4|10|{node}|{partition}\n"
    )
    cluster.broker("import", "-", input=text)


def advise(cluster, *words):
    return json.loads(cluster.broker("advise", *words, "--json", check=False).stdout)


def starts(cluster):
    return (cluster.work / "starts").read_text().splitlines()


def test_advice_and_a_move_within_the_site(slurm):
    cluster = slurm(slurm=TWO_PARTITIONS).start_daemons()
    job = start_solver(cluster, declaration="")
    assert "squeue lists" in cluster.broker("advise", 99999, check=False).stderr
    (advice,) = advise(cluster)["jobs"]
    assert (advice["advice"], advice["finishes_in_time"], advice["unmeasured"]) == ("unknown", True, ["alpha/fast"])
    assert 0 < advice["power_w"] < advice["platform_power_w"] == 100
    assert advice["staying"]["energy_j"] == pytest.approx((advice["power_w"] + 100) * advice["staying"]["run_s"])
    teach(cluster, "alpha", "n2", "fast")
    refused = cluster.broker("advise", job, "--apply", check=False)
    assert refused.returncode == 1 and "has not declared" in refused.stderr and "Move: alpha/fast" in refused.stdout
    cluster.run("scancel", job)

    job = start_solver(cluster, progress="95%")
    assert advise(cluster, job, "--apply")["jobs"][0]["reason"] == "it is nearly done"
    cluster.run("scancel", job)

    job = start_solver(cluster)
    assert "queued again" in advise(cluster, job, "--apply")["jobs"][0]["applied"]
    wait_for(lambda: len(starts(cluster)) == 4)
    assert starts(cluster)[2:] == ["n1 ", "n2 saved"]
    assert cluster.run("squeue", "-h", "-o", "%i %P").stdout == f"{job} fast\n"


def test_a_job_that_does_not_save_its_state_is_not_lost(slurm):
    cluster = slurm(slurm=TWO_PARTITIONS).start_daemons()
    teach(cluster, "alpha", "n2", "fast")
    for on_signal, count in [("true", 1), ("exit 9", 3), ("exit 0", 5)]:
        job = start_solver(cluster, on_signal=on_signal)
        failed = cluster.broker("advise", job, "--apply", check=False)
        assert failed.returncode == 1 and "has not renewed state" in failed.stderr
        wait_for(lambda: cluster.run("squeue", "-h", "-o", "%i %P %T").stdout == f"{job} slow RUNNING\n")
        wait_for(lambda: starts(cluster) == ["n1 "] * count)
        cluster.run("scancel", job)


def test_a_job_that_is_awaited_or_names_its_node_is_not_moved(slurm):
    cluster = slurm(slurm=TWO_PARTITIONS).start_daemons()
    teach(cluster, "alpha", "n2", "fast")
    job = start_solver(cluster)
    for flags in [[f"--dependency=afterok:{job}"], ["--dependency=singleton", "-Jsolver"]]:
        waiting = cluster.submit("true", *flags)
        assert "other jobs wait for it" in cluster.broker("advise", job, "--apply", check=False).stderr
        cluster.run("scancel", waiting)
    cluster.run("scancel", job)
    (advice,) = advise(cluster, start_solver(cluster, flags=["-wn1"]), "--apply")["jobs"]
    assert (advice["advice"], advice["applied"]) == ("stay", None)


def test_a_move_to_another_site_that_is_cut_short_is_undone(slurm, folder):
    near, far = slurm("near", slurm="PartitionName=slow Nodes=n1 Default=YES").start_daemons(), slurm("far")
    teach(near, "far", "n1", "main")
    sites = [
        {"name": each.folder.name, "slurm": list(map(str, each.login)), "work_dir": str(each.work)}
        for each in (near, far)
    ]
    write_yaml(folder / "sites.yaml", {"sites": sites})
    (near.work / "input").write_text("mesh\n")
    job = start_solver(near, declaration=DECLARED + " copy=input")
    command = ["ecos-broker", "advise", "--sites", folder / "sites.yaml", "--db", near.work / "history.db", "--apply"]

    # The broker dies while it copies the checkpoint, with the original stopped and the copy held.
    (far.folder / "bin/chmod").write_text(f"#!/bin/sh\nrm $0; touch {folder}/copying; while sleep 0.1; do :; done\n")
    (far.folder / "bin/chmod").chmod(0o755)
    with subprocess.Popen([*command, f"near:{job}"]) as dying:
        wait_for((folder / "copying").exists, timeout=120)
        dying.kill()
    (near.work / "ready").unlink()
    assert "cut short" in run(*command).stderr
    wait_for((near.work / "ready").exists)
    far.wait_until_idle()

    near.run("srun", f"--jobid={job}", "--overlap", "-n1", "sh", "-c", "sleep 2; ecosctl progress 4%")
    assert "goes on as job" in run(*command, f"near:{job}").stdout
    wait_for(lambda: len(starts(near)) == 3)
    assert starts(near) == ["n1 mesh", "n1 saved mesh", "n1 saved mesh"]
    assert not near.run("squeue", "-h").stdout and far.run("squeue", "-h", "-o", "%j %T").stdout == "solver RUNNING\n"

    script = near.work / "with arguments.sh"
    script.write_text(SOLVER.format(declaration=DECLARED + " copy=", work=near.work, on_signal=SAVE, progress="3%"))
    job = int(near.run("sbatch", "--parsable", script, "mesh7").stdout)
    wait_for(lambda: near.run("squeue", "-h", "-t", "R").stdout)
    ask = [*command[:-1], f"near:{job}", "--json"]
    advice = wait_for(lambda: (now := json.loads(run(*ask).stdout)["jobs"][0])["progress"] and now)
    assert advice["can_move"] and advice["moves"] == []


def test_time_limits_and_jobs_in_the_way(slurm):
    cluster = slurm().start_daemons()
    late = start_solver(cluster, progress="2%", flags=["-t1", "-n1", "-wn1"])
    silent = cluster.submit("sleep 1000", "-n1", "-wn2")
    wait_for(lambda: len(cluster.run("squeue", "-h", "-t", "R").stdout.splitlines()) == 2)
    large = cluster.submit("true", "-N2", "--exclusive")
    wait_for(lambda: "Resources" in cluster.run("squeue", "-h", "-o", "%r").stdout)
    advice = advise(cluster)
    jobs = {each["job"]: each for each in advice["jobs"]}
    assert jobs[late]["finishes_in_time"] is False and "ecosctl progress" in jobs[silent]["reason"]
    assert [(each["waiting"], each["move"]) for each in advice["room"]] == [(large, [late, silent])]


def test_one_element_of_an_array_moves_alone(slurm):
    """The last element's own number is that of the whole array."""
    cluster = slurm(slurm=TWO_PARTITIONS).start_daemons()
    cluster.broker("import", "-", input="JobID|JobName|NNodes|NCPUS|ElapsedRaw|NodeList\n1|solver|1|1|10|n2\n")
    job = start_solver(cluster, flags=["--array=1-2", "-n1"])
    wait_for(lambda: [each["advice"] for each in advise(cluster)["jobs"]] == ["move"] * 2)
    assert f"name one, as {job}_" in cluster.broker("advise", job, check=False).stderr
    assert "squeue lists" in cluster.broker("connect", f"{job}_7", check=False).stderr
    assert f"Job {job}_2 has saved" in cluster.broker("advise", f"{job}_2", "--apply").stdout
    wait_for(lambda: len(starts(cluster)) == 3)
    assert starts(cluster) == ["n1 ", "n1 ", "n2 saved"]
    assert sorted(cluster.run("squeue", "-h", "-o", "%i:%P:%T").stdout.split()) == [
        f"{job}_1:slow:RUNNING",
        f"{job}_2:fast:RUNNING",
    ]


def test_the_components_of_a_users_heterogeneous_job(slurm):
    cluster = slurm(slurm=TWO_PARTITIONS).start_daemons()
    cluster.run("sh", "-c", 'cp "$(command -v ecos-broker)" "$(command -v ecosctl)" .')
    user = [*NOBODY, "env", f"PATH={cluster.work}:/usr/bin:/bin", f"HOME={cluster.work}"]
    execution = {"script": "sleep 2; ecosctl progress 5%; touch here; sleep 1000", "wd": "deep"}
    (cluster.work / "requests.json").write_text(json.dumps([{"name": "inner", "execution": execution}]))
    script = "#SBATCH -n1 -pslow\n#SBATCH hetjob\n#SBATCH -n1 -pfast\necos-broker pilot requests.json"
    job = cluster.submit(script, prefix=user)
    wait_for((cluster.work / "deep/here").exists)
    for name, place in [(job, f"n1 {cluster.work}"), (f"{job}+1", f"n2 {cluster.work}"), (f"{job}/inner", "/deep")]:
        said = cluster.run(*user, "ecos-broker", "connect", name, "--", "sh", "-c", "echo $(hostname) $(pwd -P)")
        assert said.stdout.endswith(place + "\n")
    jobs = {
        each["id"]: each for each in json.loads(cluster.run(*user, "ecos-broker", "advise", "--json").stdout)["jobs"]
    }
    assert jobs[f"{job}+0"]["progress"] == 0.05 and jobs[f"{job}+1"]["power_w"] > 0


def in_terminal(command, keys, cleanup):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(list(map(str, command)), stdin=theirs, stdout=theirs, stderr=theirs)
    cleanup.callback(end, process)
    os.close(theirs)
    seen = b""
    while not seen.endswith((b"# ", b"$ ")):
        seen += os.read(ours, 4096)
    os.write(ours, keys)
    while b"=done" not in seen:
        seen += os.read(ours, 4096)
    os.write(ours, b"exit 4\n")
    assert process.wait(60) == 4
    os.close(ours)
    return seen.decode()


def test_connect_passes_every_byte_and_opens_a_terminal(slurm, folder, cleanup):
    cluster = slurm().start_daemons()
    (folder / "banner").write_text("Welcome\n")
    ssh = serve_ssh(folder, cleanup, cluster, f"Banner {folder}/banner\n")
    (cluster.work / "requests.json").write_text(
        '[{"name": "inner", "execution": {"script": "touch here; sleep 1000", "wd": "deep"}}]'
    )
    (cluster.work / "flow").write_text(
        f"#QCG task=a\n#QCG nodes=1\nsleep 1000\n#QCG task=b\necos-broker pilot {cluster.work}/requests.json --db db\n"
    )
    data = bytes(range(256)) * 400 + b"$no line end"
    for name, way, front in [("far", ssh, []), ("near", "local", cluster.login)]:
        write_yaml(
            folder / "sites.yaml", {"sites": [{"name": name, "slurm": way, "work_dir": str(cluster.work / name)}]}
        )
        flags = ["--db", folder / name / "history.db"]
        submitted = run(
            *front, "ecos-broker", "submit", cluster.work / "flow", "--sites", folder / "sites.yaml", *flags, "--json"
        )
        tasks = {task["id"]: task for task in json.loads(submitted.stdout)["tasks"]}
        wait_for(lambda: list((cluster.work / name).glob("*/b/deep/here")))
        connect = [*front, "ecos-broker", "connect", *flags]
        assert "add /TASK" in run(*connect, "flow", check=False).stderr
        assert run(*connect, "flow/b/inner", "--", "pwd", "-P", input="").stdout == tasks["b"]["folder"] + "/deep\n"

        program = ["sh", "-c", "cat; printf no >&2; exit 3"]
        with subprocess.Popen([*connect, "-Q", "flow/a", "--", *program], stdin=-1, stdout=-1, stderr=-1) as quiet:
            # A debugger waits for the answer to a packet, which has no line end.
            os.write(quiet.stdin.fileno(), b"+")
            assert os.read(quiet.stdout.fileno(), 9) == b"+"
            assert (*quiet.communicate(data, timeout=60), quiet.returncode) == (data, b"no", 3)
        seen = in_terminal([*connect, "flow/a"], b"test -t 0 && echo $(hostname) $PWD=do''ne\n", cleanup)
        assert f"n1 {tasks['a']['folder']}=done" in seen
        run(*front, "ecos-broker", "cancel", "flow", *flags)
        cluster.wait_until_idle()
        assert "does not run" in run(*connect, "flow/a", check=False).stderr
