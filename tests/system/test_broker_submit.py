"""ecos-broker submit, status and cancel against a real Slurm."""
import json
import os
import shutil
import sqlite3

from harness import run, wait_for, write_yaml

NASTY = 'it\'s $(touch pwned) `touch pwned` "q" ; *'


class Broker:
    def __init__(self, folder, cluster, prefix=(), **site):
        self.folder = folder / "my jobs"
        self.folder.mkdir(exist_ok=True)
        self.prefix = prefix
        self.db = folder / "state/history.db"
        self.sites = folder / "sites.yaml"
        defaults = {"name": "alpha", "slurm": [str(word) for word in cluster.login], "timeout": "120s"}
        defaults |= {"work_dir": str(cluster.work / "jobs here"), "records": str(cluster.shared)}
        write_yaml(self.sites, {"sites": [defaults | site]})

    def __call__(self, *words, **options):
        return run(*self.prefix, shutil.which("ecos-broker"), *words, "--db", self.db, cwd=self.folder, **options)

    def submit(self, text, *flags, **options):
        (self.folder / "job").write_text(text)
        return self("submit", "job", "--sites", self.sites, *flags, **options)

    def finish(self, name="job", check=True):
        tasks = json.loads(self("status", name, "--wait", "--json", check=check).stdout)["tasks"]
        return {task["id"]: task for task in tasks}


def sweep(name, first):
    loop = f"<loop><start>{first}</start><end>{first + 1}</end></loop>"
    return f"<parameter><name>{name}</name><value>{loop}</value></parameter>"


def all_jobs(cluster):
    return sorted(cluster.run("squeue", "-h", "-t", "all", "-o", "%j").stdout.split())


def test_a_two_stage_sweep_is_staged_run_and_measured(slurm, folder):
    cluster = slurm().start_daemons()
    broker = Broker(folder, cluster, node_types=[{"name": "main", "power": "200W"}])
    (broker.folder / "in put").mkdir()
    blob = os.urandom(9 << 20)
    (broker.folder / "in put/blob").write_bytes(blob)
    (broker.folder / "first.sh").write_text('#!/bin/sh\nsleep 2; printf "%s\\n" "$@" >made; cat same >>made\n')
    (broker.folder / "one").write_text("one\n")
    (broker.folder / "two").write_text("two\n")
    limit = "<executionTime><executionDuration>PT1M</executionDuration></executionTime>"
    job = f"""<qcgJob appId="job">
      <task taskId="second" extension="first_PSit${{PS_it}}">{limit}<execution>
        <executable><application name="cat"/></executable><arguments><value>made</value><value>same</value></arguments>
        <stdout><file><location>out/${{TASK_ID}}.txt</location></file></stdout>
        <stageInOut><file name="same" type="in"><location>two</location></file>
          <directory name="data" type="out"><location>out/data ${{PS_rep}}</location></directory></stageInOut>
        </execution><parametersSweep>{sweep("it", 0)}{sweep("rep", 1)}</parametersSweep></task>
      <task taskId="first">{limit}<execution>
        <executable><execFile><file><location>first.sh</location></file></execFile></executable>
        <arguments><value>${{PS_rep}}</value><value>{NASTY}</value></arguments>
        <stageInOut><file name="same" type="in"><location>one</location></file>
          <directory name="data" type="in"><location>in put</location></directory></stageInOut>
        </execution><parametersSweep>{sweep("rep", 1)}</parametersSweep></task></qcgJob>"""
    broker.submit(job)
    assert "submitted before" in broker.submit(job).stderr
    tasks = broker.finish()
    assert list(tasks) == ["first_PSit0", "first_PSit1", "second_PSit0", "second_PSit1"] == all_jobs(cluster)
    for replica in (0, 1):
        assert (
            (broker.folder / f"out/second_PSit{replica}.txt")
            .read_text()
            .startswith(f"{replica + 1}\n{NASTY}\none\ntwo\n")
        )
        assert (broker.folder / f"out/data {replica + 1}/blob").read_bytes() == blob
        assert tasks[f"second_PSit{replica}"]["folder"] == tasks[f"first_PSit{replica}"]["folder"]
    assert not list(folder.glob("**/pwned"))
    measured = tasks["first_PSit0"]["measured"]
    assert measured["time_s"] >= 2 and measured["node_energy_j"] > measured["energy_j"] > 0
    assert tasks["first_PSit0"]["predicted"] == {"time_s": 60, "node_energy_j": 3000}
    assert "job.first" in "".join(sqlite3.connect(broker.db).iterdump())

    (broker.folder / "out/second_PSit0.txt").write_text("mine")
    assert "platform" in broker("status").stdout
    assert (broker.folder / "out/second_PSit0.txt").read_text() == "mine"


def test_a_submission_that_fails_halfway_goes_on_without_repeats(slurm, folder):
    cluster = slurm()
    broker = Broker(folder, cluster)
    # This sbatch queues the second task and loses the answer, and later refuses the third once.
    (cluster.folder / "bin/sbatch").write_text(
        f"""#!/bin/sh
        case "$*" in
          *--test-only*) ;;
          *job-name=b*) mkdir {folder}/lost && /usr/bin/sbatch "$@" >/dev/null; echo no answer >&2; exit 1 ;;
          *job-name=c*) if mkdir {folder}/refused 2>/dev/null; then echo too many jobs >&2; exit 1; fi ;;
        esac
        exec /usr/bin/sbatch "$@"
        """
    )
    (cluster.folder / "bin/sbatch").chmod(0o755)
    job = f"#QCG task=a\nuntil [ -e {folder}/refused ]; do sleep 0.1; done\n"
    job += "#QCG task=b\n#QCG depends=a\ntrue\n#QCG task=c\n#QCG depends=b\ntrue\n"
    first = broker.submit(job, check=False)
    assert first.returncode == 1 and "no answer" in first.stderr and "queued so far: a (job" in first.stderr
    second = broker.submit(job, check=False)
    assert "too many jobs" in second.stderr and ", b (job" in second.stderr
    broker.submit(job, "--again")
    assert {task["state"] for task in broker.finish().values()} == {"COMPLETED"}
    assert all_jobs(cluster) == ["a", "b", "c"]


def test_a_site_without_traces_still_answers(slurm, folder):
    cluster = slurm()
    broker = Broker(folder, cluster)
    (cluster.folder / "bin/sbatch").write_text(
        """#!/bin/sh
        case "$*" in *--parsable*) rm $0; echo too many jobs >&2; exit 1 ;; esac
        exec /usr/bin/sbatch "$@"
        """
    )
    (cluster.folder / "bin/sbatch").chmod(0o755)
    job = f"#!/bin/sh\n#SBATCH -J job\ncd /; touch {cluster.work}/began; exec sleep 1000\n"
    assert "too many jobs" in broker.submit(job, check=False).stderr
    broker.submit(job)
    wait_for((cluster.work / "began").exists)
    shutil.rmtree(cluster.work / "jobs here")
    assert "RUNNING" in broker("status").stdout
    broker("cancel", "job")
    assert broker.finish(check=False)["job"]["state"] == "CANCELLED"


def test_failures_cancellation_and_arrays_outlast_slurms_memory(slurm, folder):
    cluster = slurm()
    broker = Broker(folder, cluster)
    broker.submit(
        "#QCG name=mixed\n#QCG task=bad\n#QCG stage-out-file=absent\nexit 3\n#QCG task=after\n#QCG depends=bad\ntrue\n"
        "#QCG task=many\n#QCG array=1-5:2\n#QCG output=o\necho $DRMAA_ARRAY_TASK_ID ${TASK_ID}\n"
    )
    broker.submit("#QCG name=long\nsleep 1000\n")
    wait_for(lambda: cluster.run("squeue", "-h", "-t", "R", "-n", "long").stdout)
    broker("cancel", "long")
    assert broker.finish("long", check=False)["task"]["state"] == "CANCELLED"
    cluster.wait_until_idle()
    # Slurm purges only once a minute, so this squeue forgets for it.
    (cluster.folder / "bin/squeue").write_text("#!/bin/sh\n")
    (cluster.folder / "bin/squeue").chmod(0o755)
    tasks = broker.finish("mixed", check=False)
    assert {id: task["state"] for id, task in tasks.items()} == {
        "bad": "FAILED",
        "after": "CANCELLED",
        "many": "COMPLETED",
    }
    assert tasks["bad"]["exit_status"] == 3 and "absent" in tasks["bad"]["problems"][0]
    assert tasks["many"]["measured"]["energy_j"] is None
    assert [(broker.folder / f"o.{index}").read_text().splitlines()[0] for index in (1, 3, 5)] == [
        "1 many",
        "3 many",
        "5 many",
    ]
    assert broker("cancel", "nothing", check=False).returncode == 2


def test_sbatch_scripts_kernels_and_binding_on_a_local_site(slurm, folder):
    cluster = slurm().start_daemons()
    broker = Broker(folder, cluster, prefix=cluster.login, slurm="local")
    broker.submit(
        "#!/usr/bin/env perl\n#SBATCH -J perl -n 2 -o mine.out --ecos=monitor\nprint $ENV{SLURM_NTASKS}, qq{\\n};\n"
    )
    task = broker.finish("perl")["perl"]
    assert (broker.folder / "mine.out").read_text().startswith("2\n")
    assert {record["mode"] for node in cluster.nodes for record in node.records(task["job"])} == {"monitor"}

    broker.submit(
        "#QCG name=hybrid\n#QCG nodes=2\n#QCG process-per=socket\n#QCG output=o\n"
        "#QCG application=printenv\n#QCG argument=OMP_NUM_THREADS\n"
    )
    broker.finish("hybrid")
    assert (broker.folder / "o").read_text().splitlines().count("2") == 4

    kernel = '<kernel refid="{}"><node host="alpha">main</node><cores>{}</cores></kernel>'
    broker.submit(
        f"""<qcgJob appId="coupled"><task><requirements><patternTopology>
        <kernels><kernel id="a"/><kernel id="b"/></kernels><plans><plan id="p"><criteria><time>PT2M</time></criteria>
        <group>{kernel.format("a", 4)}{kernel.format("b", 2)}</group></plan></plans></patternTopology></requirements>
        <execution><executable><application name="srun"/></executable>
        <arguments><value>--het-group=0,1</value>
        <value>sh</value><value>-c</value><value>env; sleep 2</value></arguments>
        <stdout><file><location>env</location></file></stdout>
        </execution></task></qcgJob>"""
    )
    measured = broker.finish("coupled")["task"]["measured"]
    assert measured["records"] == 2 and measured["energy_j"] is not None, measured
    variables = (broker.folder / "env").read_text().splitlines()
    assert {"SLURM_HET_SIZE=2", "SLURM_NTASKS_HET_GROUP_1=2", "ECOS_KERNELS=a b"} <= set(variables)

    broker.submit(
        "#!/bin/bash\n#SBATCH -J signal --signal=B:USR1\ntrap 'exit 7' USR1; touch ready; while sleep 0.1; do :; done\n"
    )
    wait_for((broker.folder / "ready").exists)
    cluster.run("scancel", "--batch", "--signal=USR1", "--name=signal")
    assert broker.finish("signal", check=False)["signal"]["exit_status"] == 7

    (cluster.folder / "plugstack.conf").write_text("")
    assert "no ECOS plugin" in broker.submit("#!/bin/sh\n#SBATCH -J bare --ecos-tag=t -o out\necho $ECOS_TAG\n").stderr
    broker.finish("bare")
    assert (broker.folder / "out").read_text().startswith("t\n")
