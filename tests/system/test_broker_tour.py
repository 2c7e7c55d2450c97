"""The tour of docs/broker/planning.md: benchmark, plan, submit and follow, on two clusters of which one is remote."""
import json
import shutil
import socket
import subprocess

from harness import SHARED, SOURCE, end, free_port, run, small, wait_for, write_yaml


def serve_ssh(folder, cleanup, cluster, settings=""):
    """Starts an sshd on loopback whose logins land in the cluster, and returns the command that reaches it."""
    for key in ["host", "user"]:
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
    port = free_port()
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nPidFile none\n"
        "StrictModes no\nPasswordAuthentication no\nPermitRootLogin prohibit-password\nUsePAM yes\n"
        f'ForceCommand cd {cluster.work} && exec {cluster.login[0]} login sh -c "$SSH_ORIGINAL_COMMAND"\n{settings}'
    )
    start = f"mount -t tmpfs -o mode=755 x /run; mkdir /run/sshd; exec /usr/sbin/sshd -D -f {folder}/sshd_config"
    cleanup.callback(end, subprocess.Popen(["unshare", "-m", "sh", "-c", start]))

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listening)
    options = ["-F/dev/null", "-oBatchMode=yes", f"-oUserKnownHostsFile={folder}/known", f"-i{folder}/user"]
    return ["ssh", *options, f"-p{port}", "root@127.0.0.1"]


def test_from_benchmarks_to_measured_energy(slurm, folder, cleanup):
    near = slurm("near", machines={name: ("hungry", small(uncore="90W")) for name in ["n1", "n2"]}).start_daemons()
    far = slurm("far", machines={"f1": ("frugal", small(uncore="20W"))}).start_daemons()
    home = folder / "home"
    shutil.copytree(SOURCE / "broker/examples", home)
    ways = [(near, list(map(str, near.login))), (far, serve_ssh(folder, cleanup, far))]
    sites = [
        {"name": cluster.folder.name, "slurm": way, "work_dir": str(cluster.work), "records": str(cluster.shared)}
        for cluster, way in ways
    ]
    write_yaml(home / "sites.yaml", {"sites": [site | {"timeout": "60s"} for site in sites]})

    def broker(*words, **options):
        return run("ecos-broker", *words, "--db", home / "history.db", cwd=home, **options)

    # A second node must gain more than a busy host can delay a job's start.
    lengths = ["--benchmark-iterations", 6, "--iterations", 3]
    plan = ["plan", "stream.sh", "--sites", "sites.yaml", *lengths, "--margin", "0s"]
    assert "near/main: no measurements of job" in broker(*plan, check=False).stderr
    broker(*plan, "--benchmark", "--wait")
    plans = json.loads(broker(*plan, "--benchmark", "--json", "--xml", "plans.xml").stdout)["tasks"][0]["plans"]
    assert (plans[0]["site"], plans[0]["cores"]) == ("near", {"job": 8})
    assert min(plans, key=lambda each: each["energy_j"])["site"] == "far"

    broker(*plan[:-2], "--margin", "1m", "--xml", "plans.xml")
    submitted = json.loads(broker("submit", "plans.xml", "--sites", "sites.yaml", "--optimize=energy", "--json").stdout)
    (task,) = json.loads(broker("status", submitted["id"], "--wait", "--json").stdout)["tasks"]
    (record,) = [each for each in far.nodes[0].records() if each["tag"] == "stream"]
    assert task["site"] == "far" and 3 <= record["end"] - record["start"]
    assert task["measured"]["energy_j"] == record["energy_j"]

    write_yaml(home / "far.yaml", {"sites": sites[1:]})
    submitted = json.loads(broker("submit", "sweep.xml", "--sites", "far.yaml", "--json").stdout)
    broker("status", submitted["id"], "--wait")
    results = [(home / f"results/{it}.txt").read_text().split() for it in (0, 1)]
    assert [words[1] for words in results] == ["11", "12"]
    assert results[0][3] != results[1][3] and all(words[3].startswith(str(far.work)) for words in results)


def test_plans_from_measurements_can_be_ranked(folder):
    examples = SOURCE / "broker/examples"
    flags = ["--sites", examples / "compat-sites.yaml", "--db", folder / "db", "--json"]
    for application in [examples / "coupled/multiscale.xml", *SHARED.glob("data/qcg/planner/BAC/multiscale*.xml")]:
        planned = json.loads(run("ecos-broker", "plan", application, *flags, "--xml", folder / "plans.xml").stdout)
        ranked = json.loads(run("ecos-broker", "rank", folder / "plans.xml", *flags).stdout)
        assert [len(task["ranking"]) for task in ranked["tasks"]] == [len(task["plans"]) for task in planned["tasks"]]


def test_a_planned_script_keeps_its_layout_and_options(folder):
    script = folder / "job.sh"
    script.write_text("#!/bin/sh\n#SBATCH -N1-2 --ntasks-per-node=4 -c2 --mem=5G\nsrun true\n")
    write_yaml(
        folder / "sites.yaml", {"sites": [{"name": "s", "node_types": [{"name": "t", "nodes": 9, "cores": 32}]}]}
    )
    (folder / "runs.xml").write_text(
        "<performance><instance id='job'><resources name='s'><nodeType name='t'><profile><coreCount>64</coreCount>"
        "<runTime>9</runTime></profile></nodeType></resources></instance></performance>"
    )
    flags = ["--sites", folder / "sites.yaml", "--db", folder / "db", "--json"]
    run("ecos-broker", "plan", script, *flags, "--measurements", folder / "runs.xml", "--xml", folder / "plans.xml")
    for command in [["submit", folder / "plans.xml"], ["plan", script, "--benchmark"]]:
        tasks = json.loads(run("ecos-broker", *command, *flags, "--dry-run").stdout)["tasks"]
        wanted = {"--nodes=2", "--ntasks=8", "--ntasks-per-node=4", "--cpus-per-task=2", "--mem=5G"}
        assert any(wanted <= set(task["command"]) for task in tasks)
