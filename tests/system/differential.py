"""Random scripts on random clusters, through the broker and through sbatch alone."""
import json
import random
import re

from harness import small, wait_for

BODY = """
trap 'exit 9' USR1
printf 'a\rb' | tr -d '\r' >"seen.$SLURM_JOB_ID"
{ cksum <"$0"; scontrol show job "$SLURM_JOB_ID" | grep -Eo '(Command|TimeLimit|NumCPUs|NumNodes|NumTasks|QOS)=[^ ]*'
  type greet; env; } >>"seen.$SLURM_JOB_ID"
"""
# They differ between any two jobs.
OWN_VARIABLES = re.compile(r"(SLURM_(JOB_?ID|TASK_PID|JOB_(START|END)_TIME)|_)=")
LOGIN_SHELL = 'greet() { echo hello; }; export -f greet; "$@"; exit'


def start_cluster(slurm, folder, chance):
    name = f"c{chance.randrange(10**6)}"
    machines = {}
    for node in ["n1", "n2", "n3"]:
        cores, threads = chance.choice([(2, 1), (2, 1), (2, 2), (3, 1)])
        machines[node] = (f"k{cores}x{threads}", small(cores=cores, threads=threads))
        (folder / name / node).mkdir(parents=True)
        gres = " Gres=card:2" if node == "n3" or chance.random() < 0.3 else ""
        (folder / name / node / "node.extra").write_text(f"RealMemory={chance.choice([4000, 16000])}{gres}")
    (folder / name / "gres.conf").write_text("")
    select = chance.choice(
        ["CR_Core_Memory", "CR_CPU_Memory", "CR_Socket_Memory", "CR_Core_Memory,CR_ONE_TASK_PER_CORE"]
    )
    lines = ["GresTypes=card", f"SelectTypeParameters={select}", "DefMemPerCPU=100"]
    traits = [
        "Hidden=YES",
        "OverSubscribe=EXCLUSIVE",
        "MaxTime=10",
        "MaxNodes=1",
        "MaxMemPerCPU=1000",
        "MaxMemPerNode=6000",
        "",
        "",
    ]
    for partition in "abc":
        nodes = ",".join(sorted(chance.sample(list(machines), chance.choice([1, 2, 2, 3]))))
        lines.append(f"PartitionName={partition} Nodes={nodes} {chance.choice(traits)}")
    lines[-1] += " Default=YES"
    return slurm(name, machines=machines, slurm="\n".join(lines)), [kind for kind, _ in machines.values()]


def random_script(chance, features):
    tasks = chance.choice([1, 2, 3, 4, 5, 7, 10])
    size = chance.choice(
        [[], [f"-n{tasks}"], [f"--ntasks {tasks}", "-c2"], ["-N2"], ["--nodes=1-3"], ["-N2", f"-n{tasks + 1}"]]
        + [["-N2", "--ntasks-per-node=3"], ["-N1", "-n20", "--overcommit"], ["-c3"]]
    )
    demands = ["--exclusive", "--hint=nomultithread", "--mem=8G", "--mem-per-cpu=1500M", "--gres=card:1", "-w n2"]
    demands += [f"-C {chance.choice(features)}", "--exclude=n1", "-p a,b", "--ecos", "-J 'my job'", "--mincpus=2"]
    lines = [f"#SBATCH {each}" for each in size + chance.sample(demands, chance.randrange(3))]
    lines.append(f"#SBATCH -t {chance.choice([5, 5, 30])}")
    if chance.random() < 0.2:
        lines.append(chance.choice(["#PBS -l walltime=00:07:00", "#PBS -N old", "  #SBATCH -N3"]))
    if not size and chance.random() < 0.5:
        lines.append("#PBS -l nodes=2:ppn=2")
    return "#!/bin/bash\n" + "\n".join(lines) + BODY


def in_login_shell(cluster, *command):
    return cluster.run("bash", "-c", LOGIN_SHELL, "-", *command, check=False)


def what_it_sees(cluster, job):
    """Nothing if Slurm will never start the job."""

    def settled():
        state, reason = cluster.run("squeue", "-h", "-t", "all", "-j", job, "-o", "%T|%r").stdout.split("|")
        return state if state in ("COMPLETED", "FAILED") or re.match("Partition|BadConstraints", reason) else None

    if wait_for(settled, timeout=120) == "PENDING":
        cluster.run("scancel", job)
        return None
    lines = (cluster.work / f"seen.{job}").read_text().splitlines()
    return sorted(line for line in lines if not OWN_VARIABLES.match(line))


def with_sbatch(cluster, *options):
    queued = in_login_shell(cluster, "sbatch", "--parsable", *options, cluster.work / "job.sh")
    return what_it_sees(cluster, int(queued.stdout)) if queued.returncode == 0 else None


def cpus_in(seen):
    return next(int(line.split("=")[1]) for line in seen if line.startswith("NumCPUs="))


def compare_script(cluster, script, types):
    """Gives how many partitions run it."""
    (cluster.work / "job.sh").write_bytes(script.encode())
    database = ["--db", cluster.work / "history.db", "--json"]
    ranked = in_login_shell(cluster, "ecos-broker", "rank", "job.sh", *database)
    (task,) = json.loads(ranked.stdout)["tasks"]
    rows = {row["placements"][0]["node_type"]: row for row in task["ranking"]}
    seen = {name: with_sbatch(cluster, f"--partition={name}") for name in ("ab" if "-p a,b" in script else "abc")}
    running = {name for name in seen if seen[name]}
    offered = {row["placements"][0]["partition"] for row in rows.values()}
    assert offered == running, (script.split("trap")[0], offered, running, task["rejected"])
    for name, row in rows.items():
        if name not in seen:
            seen[name] = with_sbatch(cluster, *types[name]) if name in types and "-C" not in script else None
        if seen[name] and "--exclude" not in script or name in running:
            minutes = int(next(line for line in seen[name] if line.startswith("TimeLimit=")).split(":")[1])
            assert round(row["core_hours"] * 60, 6) == cpus_in(seen[name]) * minutes, (
                script.split("trap")[0],
                name,
                cpus_in(seen[name]),
                row["placements"],
            )
    if rows and (best := next(iter(rows))) in running:
        submitted = in_login_shell(cluster, "ecos-broker", "submit", "job.sh", "--again", *database)
        assert submitted.returncode == 0, submitted.stderr
        assert what_it_sees(cluster, json.loads(submitted.stdout)["tasks"][0]["job"]) == seen[best], script
    return len(running)


def compare(slurm, folder, seed, scripts):
    chance = random.Random(seed)
    cluster, features = start_cluster(slurm, folder, chance)
    (site,) = json.loads(cluster.run("ecos-broker", "resources", "--json").stdout)["sites"]
    types = {each["name"]: each["sbatch_options"] for each in site["node_types"]}
    print((cluster.folder / "slurm.conf").read_text().split("ReturnToService")[1])
    return [compare_script(cluster, random_script(chance, features), types) for _ in range(scripts)]
