"""ecosctl to-slurm against a real slurmdbd. test_newer_slurm.py runs this on a Slurm that takes the energy itself."""
import json
import time

from cluster import read_records
from harness import BUILD, wait_for
from test_accounting import MAIN
from test_slurm import STREAM, until


def test_each_jobs_energy_is_written_once(slurm):
    cluster = slurm(slurm=f"PrologFlags=Alloc\n{MAIN}", accounting=True).start_daemons()
    field = "ConsumedEnergyRaw" if slurm.newer else "AdminComment"

    def accounted(job, name=field):
        return cluster.run("sacct", "-XPn", "-j", job, "-o", name).stdout.strip()

    def to_slurm(*flags, status=0):
        command = [BUILD / "bin/ecosctl", "to-slurm", "--records", cluster.shared, "--json"]
        result = cluster.run(*command, *flags, check=False)
        assert result.returncode == status, result.stdout + result.stderr
        return {job["job"]: job for job in json.loads(result.stdout)["jobs"]}

    def outcomes(*flags, **options):
        return {job: each["outcome"] for job, each in to_slurm(*flags, **options).items()}

    comments = ["Grant 7|A", '{"Site": "it\'s ours"}']
    commented = [cluster.submit(f"srun {STREAM} 0.5", "-N2", "--hold") for _ in comments]
    for job, comment in zip(commented, comments):
        cluster.run("scontrol", "update", f"job={job}", f"AdminComment={comment}")
        cluster.run("scontrol", "release", job)
    array = cluster.submit(f"{STREAM} 0.$SLURM_ARRAY_TASK_ID", "--array=4-5", "-wn1", "--exclusive")
    het = cluster.submit(f"#SBATCH -wn1\n#SBATCH hetjob\n#SBATCH -wn2\nsrun {STREAM} 0.3 : {STREAM} 0.6\n")
    cluster.wait_until_idle()
    again = cluster.submit(f"{STREAM} 0.5; touch started$SLURM_RESTART_COUNT; {until('end')}", "-wn1", "--requeue")
    wait_for((cluster.work / "started").exists)
    cluster.run("scontrol", "requeue", again)
    revoked = cluster.nodes[0].record(again)["end"]
    wait_for(lambda: time.time() > revoked + 2 and "PD" in cluster.run("squeue", "-ho%t").stdout)
    cluster.run("scontrol", "update", f"job={again}", "StartTime=now")
    wait_for(lambda: (cluster.work / "started1").exists() and accounted(again, "State") == "RUNNING")
    assert outcomes(again, status=1) == {str(again): "waiting"}
    (cluster.work / "end").touch()
    wait_for(lambda: len(read_records(cluster.shared)) == 10 and accounted(again, "State") == "COMPLETED")

    ids = [*map(str, commented), f"{array}_4", f"{array}_5", f"{het}+0", f"{het}+1", str(again)]
    before = [accounted(job) for job in ids]
    assert outcomes("--dry-run") == dict.fromkeys(ids, "would_write") and [accounted(job) for job in ids] == before
    written = to_slurm()
    assert {each["outcome"] for each in written.values()} == {"written"}
    energy = [written[job]["energy_j"] for job in ids]
    assert energy[-1] == round(sum(record["energy_j"] for record in cluster.nodes[0].records(again)))
    assert energy[0] == round(sum(node.record(commented[0])["energy_j"] for node in cluster.nodes))
    assert outcomes() == dict.fromkeys(ids, "unchanged")
    if not slurm.newer:
        assert accounted(ids[0]) == f"Grant 7|A ecos_energy_j={energy[0]}"
        assert json.loads(accounted(ids[1])) == {"Site": "it's ours", "ecos_energy_j": energy[1]}
        assert [accounted(job) for job in ids[2:]] == [f"ecos_energy_j={each}" for each in energy[2:]]
        return
    assert [accounted(job) for job in ids] == list(map(str, energy))
    assert [accounted(job, "AdminComment") for job in ids[:2]] == comments
    cluster.run("sacctmgr", "-i", "modify", "job", "where", f"jobid={ids[0]}", "set", "TRES=energy=7")
    assert outcomes()[ids[0]] == "kept" and accounted(ids[0]) == "7"
    assert outcomes("--overwrite")[ids[0]] == "written" and accounted(ids[0]) == str(energy[0])
