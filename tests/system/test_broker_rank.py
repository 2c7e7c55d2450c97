"""`ecos-broker import` and `rank`, and the installed library."""
import json
import signal
import sqlite3
import subprocess
import xml.etree.ElementTree

import pytest
from cluster import read_records
from harness import BUILD, SHARED, SOURCE, run, small, wait_for, write_yaml

FUSION = SOURCE / "broker/examples/fusion.xml"
EAGLE = [{"name": "haswell_64", "nodes": 492, "cores": 28}, {"name": "haswell_128", "nodes": 460, "cores": 32}]


@pytest.fixture(autouse=True)
def database(folder, monkeypatch):
    monkeypatch.setenv("ECOS_BROKER_DB", str(folder / "history.db"))
    return folder / "history.db"


def rank(folder, job, sites, *flags):
    write_yaml(folder / "sites.yaml", {"sites": sites})
    result = run("ecos-broker", "rank", job, "--sites", folder / "sites.yaml", "--json", *flags, check=False)
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)["tasks"][0]


def imported(*sources):
    return json.loads(run("ecos-broker", "import", "--json", *sources).stdout)["sources"]


def test_time_picks_plan0_and_energy_plan2(folder):
    sites = [{"name": "eagle", "wait": "10m", "node_types": EAGLE}]
    first = rank(folder, FUSION, sites)["ranking"][0]
    assert (first["plan"], first["wait_s"], first["run_s"]) == ("Plan0", 600, 1960.56)
    first = rank(folder, FUSION, sites, "--optimize", "energy", "--svg", folder / "plot.svg")["ranking"][0]
    assert (first["plan"], first["energy_j"], first["energy_source"]) == ("Plan2", 2605986.11, "plan")
    assert "Plan2" in "".join(xml.etree.ElementTree.parse(folder / "plot.svg").getroot().itertext())

    down = {"from": "2027-01-10T06:00:00Z", "to": "2027-01-10T18:00:00Z"}
    task = rank(folder, FUSION, [sites[0] | {"downtimes": [down]}], "--optimize=energy", "--now=2027-01-10T05:17:00Z")
    assert task["ranking"][0]["plan"] == "Plan0" and "downtime" in task["rejected"][0]["reason"]
    assert [each["plan"] for each in rank(folder, FUSION, sites, "--max-energy=1kWh")["ranking"]] == ["Plan2"]


def test_the_shipped_example_prints_a_table():
    table = run("ecos-broker", "rank", FUSION, "--sites", FUSION.with_name("compat-sites.yaml"), "--optimize=energy")
    assert "37% less energy" in table.stdout


def sacct_log(count):
    """A queue in which every job waits for an hour."""
    lines = ["JobID|Cluster|User|Submit|Start|End|State|NNodes|NCPUS|Timelimit|JobName"]
    for n in range(count):
        at = 1700000000 + n * 300
        lines.append(
            f"{n + 1}|eagle|u{n % 5}|{at}|{at + 3600}|{at + 4000}|COMPLETED|{n % 80 + 1}|{n % 80 * 28 + 28}|40:00|x"
        )
    return "\n".join(lines) + "\n"


def test_importing_twice_changes_nothing_and_history_gives_the_wait(folder, database):
    (folder / "log").write_text(sacct_log(2000) + "2001|eagle|cut off\n")
    result = run("ecos-broker", "import", folder / "log")
    assert "log:2002: " in result.stderr
    before = database.read_bytes()
    assert [(each["added"], each["known"], each["skipped"]) for each in imported(folder / "log")] == [(0, 2000, 1)]
    assert database.read_bytes() == before
    first = rank(folder, FUSION, [{"name": "eagle", "node_types": EAGLE}], "--now=2023-11-21T21:00:00Z")["ranking"][0]
    assert (
        first["wait_source"] == "history" and 2400 < first["wait_s"] < 4800 and first["wait_p90_s"] >= first["wait_s"]
    )


def test_an_import_holds_up_no_ranking_and_loses_nothing_if_killed(folder, database):
    (folder / "small").write_text(sacct_log(10))
    (folder / "large").write_text(sacct_log(100000))
    imported(folder / "small")
    copy = folder / "history.db.import"
    process = subprocess.Popen(["ecos-broker", "import", folder / "large"], stdout=subprocess.DEVNULL)
    wait_for(lambda: copy.exists() and copy.stat().st_size > database.stat().st_size)
    process.send_signal(signal.SIGSTOP)
    assert rank(folder, FUSION, [{"name": "eagle", "node_types": EAGLE}])["ranking"]
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert imported(folder / "large")[0]["known"] in (10, 100000)
    assert sqlite3.connect(database).execute("SELECT count(*) FROM sacct_jobs").fetchone() == (100000,)


def test_an_import_that_fills_the_disk_keeps_no_part(root, folder):
    (folder / "log").write_text(sacct_log(50000))
    (folder / "disk").mkdir()
    script = "mount -t tmpfs -o size=1m none disk; ecos-broker import log --db disk/h.db; echo $?; cp -r disk left"
    result = run("unshare", "-m", "sh", "-c", script, cwd=folder)
    assert result.stdout == "1\n" and "disk is full" in result.stderr
    assert sqlite3.connect(folder / "left/h.db").execute("SELECT count(*) FROM sacct_jobs").fetchone() == (0,)
    assert not list(folder.glob("left/*import*"))


def test_a_site_that_cannot_be_asked_says_what_was_not_checked(folder):
    (folder / "job.sh").write_text("#!/bin/sh\n#SBATCH --gres=gpu:1 -o out\n#PBS -l nodes=4:ppn=28,mem=9gb\n")
    row = rank(folder, folder / "job.sh", [{"name": "eagle", "node_types": EAGLE}])["ranking"][0]
    assert (row["placements"][0]["cores"], row["not_checked"]) == (112, ["#PBS -l mem", "--gres"])
    table = run("ecos-broker", "rank", folder / "job.sh", "--sites", folder / "sites.yaml").stdout
    assert "Not checked, since Slurm was not asked: #PBS -l mem, --gres" in table


def test_real_files_load(folder):
    if not SHARED.exists():
        pytest.skip("other people's files are not here")
    slurm = SHARED / "data/slurm"
    logs = [*slurm.glob("sacct*"), *slurm.glob("*.log"), *slurm.glob("energy-archer2/*nergy*")]
    assert all(each["added"] + each["known"] > 0 and each["skipped"] == 0 for each in imported(*logs))
    for job in [*SHARED.glob("data/qcg/jobs/*"), *SHARED.glob("data/qcg/scripts/*")]:
        task = rank(folder, job, [{"name": "eagle", "node_types": EAGLE}])
        assert task["ranking"] or task["rejected"]


def test_ranking_by_energy_follows_what_was_measured(slurm, folder):
    machines = {"n1": ("hungry", small(uncore="90W")), "n2": ("frugal", small(uncore="20W"))}
    cluster = slurm(machines=machines, slurm="PartitionName=hungry Nodes=n1\nPartitionName=frugal Nodes=n2")
    for node in cluster.nodes:
        node.start(jobs={"shared_records": str(cluster.shared)})
    script = folder / "job.sh"
    script.write_text("#!/bin/sh\n#SBATCH -n4 -t5 --ecos-tag=stream\necos-sim work bandwidth --seconds 2\n")
    for partition in ["hungry", "frugal"]:
        cluster.run("sbatch", "-p", partition, script)
    records = wait_for(lambda: len(found := read_records(cluster.shared)) == 2 and found)

    # The sites file has it the wrong way round.
    types = [{"name": "hungry", "power": "100W"}, {"name": "frugal", "power": "900W"}]
    sites = [{"name": "alpha", "slurm": list(map(str, cluster.login)), "node_types": types}]
    assert rank(folder, script, sites, "--optimize=energy")["ranking"][0]["plan"] == "alpha/hungry"
    imported(cluster.shared)
    ranking = rank(folder, script, sites, "--optimize=energy")["ranking"]
    assert [each["plan"] for each in ranking] == ["alpha/frugal", "alpha/hungry"]
    for each, record in zip(ranking, sorted(records, key=lambda record: record["energy_j"])):
        assert (each["energy_source"], each["energy_scope"], each["run_source"]) == ("records", "package", "records")
        assert each["energy_j"] - each["energy_platform_j"] == pytest.approx(record["energy_j"])
        assert each["wait_source"] == "sbatch --test-only"


def test_the_installed_library_builds_its_example(folder):
    run("cmake", "--install", BUILD, "--component", "library", "--prefix", folder)
    example = folder / "share/ecos/examples/library"
    run("cmake", "-S", example, "-B", folder / "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={folder}")
    run("cmake", "--build", folder / "build")
    assert run(folder / "build/choose").stdout.startswith("narrow: best by energy")
