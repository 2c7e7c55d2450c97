"""ecos-broker takes an sbatch script as Slurm does."""
import json

import pytest
from cluster import read_records
from differential import compare
from harness import NOBODY, wait_for, write_yaml


def rank(cluster, lines, *flags):
    (cluster.work / "job.sh").write_text(f"#!/bin/bash\n{lines}\ntrue\n")
    return json.loads(cluster.broker("rank", "job.sh", "--json", *flags, check=False).stdout)["tasks"][0]


def wrap(cluster, name, text):
    (cluster.folder / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
    (cluster.folder / "bin" / name).chmod(0o755)


def test_random_scripts_get_what_sbatch_gives_them(slurm, folder):
    counts = compare(slurm, folder, seed=1, scripts=6)
    assert max(counts) > 0 and min(counts) < 3


def test_reservations_and_maintenance(slurm):
    cluster = slurm()

    def reserve(name, start, *more):
        when = [f"StartTime={start}", "Duration=120", "Nodes=ALL", "Users=root"]
        cluster.run("scontrol", "create", "reservation", f"Reservation={name}", *when, *more)

    reserve("course", "now+6hours")
    (row,) = rank(cluster, "#SBATCH --reservation=course -t5")["ranking"]
    assert row["wait_s"] == pytest.approx(21600, abs=300) and row["checked_by_slurm"]
    assert rank(cluster, "#SBATCH --begin=now+1hour -t5")["ranking"][0]["wait_s"] == pytest.approx(3600, abs=300)
    assert "reservation" in rank(cluster, "#SBATCH --reservation=none -t5")["rejected"][0]["reason"]

    reserve("upgrade", "now", "Flags=MAINT")
    wait_for(lambda: "maint" in cluster.run("sinfo", "-h", "-o", "%T").stdout)
    assert rank(cluster, "#SBATCH --reservation=upgrade -N2 -t5")["ranking"][0]["wait_s"] < 300
    assert rank(cluster, "#SBATCH -t5")["ranking"][0]["wait_s"] > 6900


def test_a_hidden_queue_is_not_taken_for_an_empty_one(slurm):
    cluster = slurm(slurm="PrivateData=jobs\nPartitionName=main Nodes=ALL Default=YES")
    rows = [f"{n}|alpha|u|{1700000000 + n * 60}|{1700000001 + n * 60}|{1700000030 + n * 60}|4" for n in range(1, 2000)]
    cluster.broker("import", "-", input="\n".join(["JobID|Cluster|User|Submit|Start|End|NCPUS", *rows]))
    cluster.submit("sleep 1000", "-N2", "--exclusive", "-t", 60)
    wait_for(lambda: cluster.run("squeue", "-h", "-t", "R").stdout)
    (cluster.work / "job.sh").write_text("#!/bin/sh\n#SBATCH -t5\n")
    cluster.run("sh", "-c", 'cp "$(command -v ecos-broker)" .')
    command = [*NOBODY, "./ecos-broker", "rank", "job.sh", "--db", "history.db", "--json"]
    (row,) = json.loads(cluster.run(*command).stdout)["tasks"][0]["ranking"]
    assert row["wait_source"] == "sbatch --test-only" and row["wait_s"] > 3000


def test_without_a_sites_file_the_shared_records_count(slurm):
    cluster = slurm(plugin="shared_records={shared}").start_daemons()
    script = "#SBATCH -n4 -t5 -J flow\nsleep 2"
    assert rank(cluster, script)["ranking"][0]["energy_j"] is None
    cluster.batch(script)
    (record,) = wait_for(lambda: read_records(cluster.shared))
    (row,) = rank(cluster, script)["ranking"]
    assert row["plan"] == "alpha/main"
    assert row["energy_j"] - row["energy_platform_j"] == pytest.approx(record["energy_j"])

    # Slurm purges only once a minute, so this squeue forgets for it. The records still tell how the job ended.
    (cluster.work / "job.sh").write_text("#!/bin/sh\nsleep 1; exit 3\n")
    write_yaml(
        cluster.work / "sites.yaml", {"sites": [{"name": "alpha", "slurm": "local", "records": str(cluster.shared)}]}
    )
    cluster.broker("submit", "job.sh", "--sites", "sites.yaml")
    wait_for(lambda: len(read_records(cluster.shared)) == 2)
    wrap(cluster, "squeue", "")
    (task,) = json.loads(cluster.broker("status", "job.sh", "--json").stdout)["tasks"]
    assert (task["state"], task["exit_status"]) == ("FAILED", 3)

    (cluster.folder / "bin/squeue").unlink()
    (cluster.work / "many.sh").write_text("#!/bin/sh\n#SBATCH -a 0-2\nsleep 1; [ $SLURM_ARRAY_TASK_ID != 2 ]\n")
    cluster.broker("submit", "many.sh", "--sites", "sites.yaml")
    wait_for(lambda: len(read_records(cluster.shared)) == 5)
    cluster.wait_until_idle()
    wrap(cluster, "squeue", '/usr/bin/squeue "$@" | sed /COMPLETED/d')
    again = cluster.broker("submit", "many.sh", "--sites", "sites.yaml", "--resume", "--dry-run", "--json")
    assert "--array=2" in json.loads(again.stdout)["tasks"][0]["command"]


def test_a_script_keeps_its_traps_and_can_submit_itself(slurm):
    cluster = slurm()
    (cluster.work / "leg.sh").write_text(
        """#!/bin/bash
#SBATCH -N2 --quiet
echo "$SLURM_JOB_NUM_NODES" >>legs
mkdir first || exit 0
trap 'sbatch "$0"; exit 200' TERM
touch ready
while sleep 0.1; do :; done
"""
    )
    job = json.loads(cluster.broker("submit", "leg.sh", "--json").stdout)["tasks"][0]["job"]
    wait_for((cluster.work / "ready").exists)
    cluster.run("scancel", "--batch", "--signal=TERM", job)
    cluster.wait_until_idle()
    assert (cluster.work / "legs").read_text() == "2\n2\n"
    assert json.loads(cluster.broker("status", "leg.sh", "--json").stdout)["tasks"][0]["exit_status"] == 200

    (cluster.work / "dos.sh").write_bytes(
        b"\xef\xbb\xbf#!/bin/sh\r\n#SBATCH\xc2\xa0-n2 -M alpha\r\necho $SLURM_NTASKS >dos\r\n"
    )
    (cluster.work / ".bashrc").write_text("export SLURM_CONF=/none\n")
    as_from_cron = ["env", "-u", "SHLVL", f"HOME={cluster.work}", "ecos-broker"]
    assert "as it is saved" in cluster.run(*as_from_cron, "submit", "dos.sh", "--db", "history.db").stderr
    cluster.broker("status", "dos.sh", "--wait")
    assert (cluster.work / "dos").read_text() == "2\n"


def test_percent_signs_components_and_federations(slurm):
    cluster = slurm(slurm="PartitionName=a Nodes=n1 Default=YES\nPartitionName=b Nodes=n2")
    site = {"name": "alpha", "slurm": ["env"], "work_dir": str(cluster.work / "100%j")}
    write_yaml(cluster.work / "sites.yaml", {"sites": [site]})
    (cluster.work / "job.qcg").write_text("#QCG output=out\n#QCG array=1-2\necho hello\n")
    (cluster.work / "job.sh").write_text(
        "#!/bin/sh\n#SBATCH -n1 -pb -o logs/slurm-%j.out\n"
        "#SBATCH hetjob\n#SBATCH -n2 -pa\necho $SLURM_JOB_NODELIST_HET_GROUP_1\n"
    )
    for name in ["job.qcg", "job.sh"]:
        cluster.broker("submit", name, "--sites", "sites.yaml")
        cluster.broker("status", name, "--wait")
    assert (cluster.work / "out.2").read_text().startswith("hello\n")
    assert next(cluster.work.glob("100%j/job.sh*/job.sh/logs/slurm-*.out")).read_text().startswith("n1\n")

    wrap(
        cluster, "scontrol", 'case $* in *federation) echo "Federation: all" ;; *) exec /usr/bin/scontrol "$@" ;; esac'
    )
    (task,) = json.loads(cluster.broker("submit", "job.qcg", "--dry-run", "--json").stdout)["tasks"]
    assert "--clusters=alpha" in task["command"]


def test_a_script_is_resumed_in_its_own_folder_and_never_runs_twice(slurm):
    cluster = slurm(slurm="PartitionName=short Nodes=n1 MaxTime=5\nPartitionName=long Nodes=ALL Default=YES")
    (cluster.work / "job.sh").write_text(
        "#!/bin/sh\n#SBATCH -a 0-1\necho $SLURM_JOB_PARTITION$SLURM_ARRAY_TASK_ID >>ran\n"
        "[ ! -e stay ] || sleep 1000; [ ! -e fail$SLURM_ARRAY_TASK_ID ]\n"
    )

    def submit(name, *flags, **options):
        return cluster.broker("submit", "../job.sh", "--json", *flags, cwd=cluster.work / name, **options)

    for name, element in [("a", 0), ("b", 1)]:
        (cluster.work / name).mkdir()
        (cluster.work / name / f"fail{element}").touch()
    wrap(cluster, "sbatch", 'case "$*" in *--parsable*) rm $0; exit 1 ;; esac; exec /usr/bin/sbatch "$@"')
    assert submit("a", check=False).returncode == 1
    second, first = (json.loads(submit(name).stdout) for name in "ba")
    cluster.wait_until_idle()
    (cluster.work / "a/fail0").unlink()
    submit("a", "--resume")
    assert cluster.broker("status", first["id"], "--wait").returncode == 0
    assert sorted((cluster.work / "a/ran").read_text().split()) == ["long0", "long0", "long1"]

    assert "FAILED" in cluster.broker("status", second["id"]).stdout
    (cluster.work / "b/stay").touch()
    job = second["tasks"][0]["job"]
    cluster.run("scontrol", "requeue", f"{job}_1")
    assert json.loads(submit("b", "--resume").stdout)["tasks"][0]["job"] == job
    cluster.broker("cancel", second["id"])
    cluster.wait_until_idle()

    for name in ["stay", "fail1"]:
        (cluster.work / "b" / name).unlink()
    (cluster.work / "b/fail0").touch()
    third = json.loads(submit("b", "--again").stdout)
    job = third["tasks"][0]["job"]
    assert cluster.broker("status", third["id"], "--wait", check=False).returncode == 1
    (cluster.work / "b/fail0").unlink()
    cluster.run("scontrol", "requeue", f"{job}_0")
    cluster.run("scontrol", "update", f"JobId={job}_0", "StartTime=now")
    cluster.wait_until_idle()
    (task,) = json.loads(submit("b", "--resume").stdout)["tasks"]
    assert (task["job"], task["state"]) == (job, "COMPLETED")


def test_a_workflow_is_resumed_where_it_failed(slurm):
    cluster = slurm()
    write_yaml(
        cluster.work / "sites.yaml", {"sites": [{"name": "alpha", "slurm": "local", "work_dir": str(cluster.work)}]}
    )
    flow = f"""echo $TASK_ID$DRMAA_ARRAY_TASK_ID >>{cluster.work}/ran
#QCG task=first\necho made >made
#QCG task=broken\n#QCG extends=first\ncat missing
#QCG task=last\n#QCG depends=broken\ntrue
#QCG task=many\n#QCG array=1-3\n[ $DRMAA_ARRAY_TASK_ID != 2 ] || cat missing
"""

    def run_flow(text, *flags):
        (cluster.work / "ran").write_text("")
        (cluster.work / "flow").write_text(text)
        cluster.broker("submit", "flow", "--sites", "sites.yaml", *flags)
        status = cluster.broker("status", "flow", "--wait", check=False)
        return status, sorted((cluster.work / "ran").read_text().split())

    status, ran = run_flow(flow)
    assert status.returncode == 1 and "--resume" in status.stdout
    assert ran == ["broken", "first", "many1", "many2", "many3"]
    mended = flow.replace("cat missing", "cat made", 1).replace("cat missing", "true")
    status, ran = run_flow(mended, "--resume")
    assert (status.returncode, ran) == (0, ["broken", "last", "many2"])
    assert run_flow(mended, "--resume")[1] == []
