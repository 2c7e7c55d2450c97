"""ecos-broker pilot inside real Slurm jobs."""
import json
import os
import shutil
import xml.etree.ElementTree

from harness import SOURCE, run, small, write_yaml


def task(name, script, **more):
    return {"name": name, "execution": {"script": script} | more.pop("execution", {})} | more


def write_requests(folder, *jobs):
    (folder / "requests.json").write_text(json.dumps([{"request": "submit", "jobs": jobs}]))


def pilot_command(*flags):
    return f"ecos-broker pilot requests.json --db history.db --json {' '.join(flags)} >result.json"


def result_of(cluster):
    result = json.loads((cluster.work / "result.json").read_text())
    return result, {each["name"]: each for each in result["tasks"]}


def fly(cluster, *flags, size=("-N2", "--exclusive")):
    _, output = cluster.batch(pilot_command(*flags) + "; echo exit $?", *size)
    return *result_of(cluster), output


def test_tasks_run_as_steps_and_only_the_unfinished_run_again(slurm):
    cluster = slurm(machines={"n1": ("small", small()), "n2": ("smt", small(threads=2))}).start_daemons()
    work = cluster.work
    ranks = {"execution": {"model": "srunmpi", "stdout": "ranks"}, "resources": {"numCores": 7}}
    write_requests(
        work,
        task("sim", "echo ${jname} >>${root_wd}/ran; sleep ${itval}", iteration={"values": [1, 3]}),
        task(
            "post",
            "sleep 1000 & echo ${jname} >>ran; cat input",
            iteration={"stop": 2},
            resources={"wt": "5m"},
            dependencies={"after": ["sim:${it}"]},
        ),
        task("sum", "sleep 1000 & echo sum >>ran", dependencies={"after": ["post"]}),
        task("slow", "[ -e input ] || sleep 1000", resources={"wt": "1s"}),
        task("mpi", "hostname", **ranks),
        task("wide", "echo ${nlist} $SLURM_NTASKS >>wide", resources={"numNodes": 2, "numCores": 2}),
    )
    result, tasks, output = fly(cluster)
    assert result["states"] == {"QUEUED": 0, "EXECUTING": 0, "SUCCEED": 4, "FAILED": 3, "CANCELED": 0, "OMITTED": 1}
    assert "exit 1" in output and "input: No such file" in output and "has reached its time limit" in output
    assert sorted(map((work / "ranks").read_text().split().count, ["n1", "n2"])) == [3, 4]
    assert (work / "wide").read_text() in ["n1,n2 4\n", "n2,n1 4\n"]
    assert result["cores"] == 8 and result["energy_j"] > tasks["sim:1"]["energy_j"] > 0
    assert len({each["step"] for each in tasks.values() if each["start_s"]}) == 7

    (work / "input").touch()
    (work / "ran").write_text("")
    result, tasks, output = fly(cluster)
    assert "exit 0" in output and result["states"]["SUCCEED"] == 8 and tasks["sim:0"]["earlier"]
    assert sorted((work / "ran").read_text().split()) == ["post:0", "post:1", "sum"]
    order = json.loads(cluster.broker("pilot", "requests.json", "--dry-run", "--cores=8", "--again", "--json").stdout)
    assert order["tasks"][0]["name"] == "sim:1"


def test_a_crash_and_a_time_limit_lose_nothing_and_run_nothing_twice(slurm):
    cluster = slurm()
    micro = json.dumps(
        task("micro", "echo ${it} >>ran; [ ${it} = 0 ] || flock -n lock${it} sh gate", iteration={"stop": 3})
    )
    (cluster.work / "micro.json").write_text(micro)
    (cluster.work / "gate").write_text("echo >>entered; until [ -e open ]; do sleep 0.1; done")
    write_requests(cluster.work, task("macro", "ecos-broker pilot-add micro.json && ecos-broker pilot-wait"))
    until_entered = (
        'until [ "$(cat entered 2>/dev/null | wc -l)" = {} ] && [ $(grep -c EXECUTING *.pilot/journal) = {} ]'
    )
    script = f"""
        {pilot_command()} & {until_entered.format(2, 4)} && grep -q SUCCEED *.pilot/journal; do sleep 0.1; done
        kill -KILL $!; wait
        {pilot_command()} & {until_entered.format(4, 7)}; do sleep 0.1; done; kill -TERM $!
        wait; cp result.json stopped.json; touch open
        {pilot_command()}"""
    cluster.batch(script, "-N1", "--exclusive")
    assert json.loads((cluster.work / "stopped.json").read_text())["states"]["QUEUED"] == 3
    assert result_of(cluster)[0]["states"]["SUCCEED"] == 4
    assert sorted((cluster.work / "ran").read_text().split()) == ["0", "1", "1", "1", "2", "2", "2"]


def test_a_macro_model_starts_again_before_what_it_had_added(slurm):
    cluster = slurm()
    micro = task("micro$step", "[ -e open ] || [ $step = 1 ] || { touch stuck; sleep 1000; }; cat input >>out")
    macro = f"""for step in 1 2; do echo $step >input; sleep 1
        ecos-broker pilot-add - <<END && ecos-broker pilot-wait\n{json.dumps(micro)}\nEND\ndone"""
    write_requests(cluster.work, task("macro", macro))
    stopped = f"{pilot_command()} & until [ -e stuck ]; do sleep 0.1; done; kill $!; wait"
    cluster.batch(f"{stopped}; touch open; {pilot_command()}; {pilot_command()}", "-n4")
    assert (cluster.work / "out").read_text() == "1\n2\n"
    assert [each["earlier"] for each in result_of(cluster)[0]["tasks"]] == [True] * 3


def test_what_tasks_have_added_and_cancelled_counts_as_they_would_have_it(slurm):
    cluster = slurm()

    def add(*arguments, **more):
        return f"echo '{json.dumps(task(*arguments, **more))}' | ecos-broker pilot-add - && "

    def fly_with(value):
        write_requests(
            cluster.work,
            task("input", f"echo {value} >in"),
            task("macro", add("kid", "cat in >out") + "true", dependencies={"after": ["input"]}),
            task("a", add("x", "sleep 1") + "touch added; [ -e ok ] || ! ecos-broker pilot-cancel"),
            task(
                "b", "until [ -e added ]; do sleep 0.1; done; " + add("y", "true", dependencies={"after": ["x"]}) + ":"
            ),
            task("unwanted", "true", dependencies={"after": ["late"]}),
            task("late", "until [ -e called ]; do sleep 0.1; done; [ -e ok ]"),
            task("off", "ecos-broker pilot-cancel unwanted; touch called"),
        )
        return {name: each["state"] for name, each in fly(cluster)[1].items() if each["state"] != "SUCCEED"}

    first = fly_with(1)
    assert (first["a"], first["late"], first["unwanted"]) == ("FAILED", "FAILED", "CANCELED")
    (cluster.work / "ok").touch()
    assert fly_with(2) == {"unwanted": "CANCELED"} and (cluster.work / "out").read_text() == "2\n"
    assert {"x", "y"} <= set(result_of(cluster)[1])


def test_output_that_is_still_on_its_way_is_written(slurm):
    cluster = slurm()
    script = "exec > >(sleep 1; cat >${jname}); echo whole"
    write_requests(cluster.work, task("plain", script), task("timed", script, resources={"wt": "1m"}))
    fly(cluster)
    assert [(cluster.work / name).read_text() for name in ["plain", "timed"]] == ["whole\n"] * 2


def test_ranks_that_save_their_state_when_slurm_ends_them_are_unfinished(slurm):
    cluster = slurm()
    script = "trap 'exit 0' TERM; touch began; while sleep 0.1; do :; done"
    write_requests(cluster.work, task("ranks", script, execution={"model": "srunmpi"}))
    ending = "until [ -e began ]; do sleep 0.1; done; scancel $SLURM_JOB_ID"
    cluster.batch(f"trap : TERM; {pilot_command()} & {ending}; until wait; do :; done", "-n1")
    assert result_of(cluster)[0]["states"]["SUCCEED"] == 0


def test_a_task_cancels_others_and_idle_nodes_go_back(slurm):
    cluster = slurm()
    (cluster.work / "more.json").write_text(
        json.dumps([task("spare", "touch began; sleep 1000", iteration={"stop": 9})])
    )
    (cluster.work / "huge.json").write_text(json.dumps(task("huge", "true", resources={"numCores": 8})))
    script = """ecos-broker pilot-add more.json; until [ -e began ]; do sleep 0.1; done
        ecos-broker pilot-cancel spare; ecos-broker pilot-wait spare || echo unsuccessful
        ecos-broker pilot-add huge.json; ecos-broker pilot-wait huge; ecos-broker pilot-cancel huge
        ecos-broker pilot-keep 2
        until [ "$(squeue -h -j $SLURM_JOB_ID -o %D)" = 1 ]; do sleep 0.5; done"""
    write_requests(cluster.work, task("macro", script, execution={"stdout": "said", "stderr": "said"}))
    result, _, output = fly(cluster)
    said = (cluster.work / "said").read_text()
    assert "9 CANCELED" in said and "unsuccessful" in said and "cannot start while" in said
    assert result["given_back"] == ["n2"] and "exit 0" in output


def test_tasks_share_steps_where_slurm_allows_too_few(slurm):
    cluster = slurm(slurm="MaxStepCount=30\nSelectTypeParameters=CR_Core_Memory\nPartitionName=p Nodes=ALL Default=YES")
    write_requests(cluster.work, task("many", "echo ${it} >>ran; [ ${it} != 7 ]", iteration={"stop": 300}))
    result, tasks, output = fly(cluster, size=("-N1", "-n4"))
    assert (result["states"]["SUCCEED"], tasks["many:7"]["state"]) == (299, "FAILED") and result["steps"] < 30
    assert sorted(map(int, (cluster.work / "ran").read_text().split())) == list(range(300)) and "MaxStepCount" in output

    ranks = task("ranks", "true", iteration={"stop": 40}, execution={"model": "openmpi"})
    write_requests(cluster.work, ranks)
    result, _, output = fly(cluster, size=("-N1", "-n4"))
    assert result["states"]["FAILED"] == 0 < result["states"]["QUEUED"] and "used all the steps" in output


def test_a_pilot_under_srun_says_that_its_cores_are_held(slurm):
    cluster = slurm()
    write_requests(cluster.work, task("one", "true"))
    _, output = cluster.batch(f"srun {pilot_command()}; echo exit $?; srun --overlap {pilot_command()}", "-n1")
    assert "start it without one" in output and "exit 1" in output
    assert result_of(cluster)[0]["states"]["SUCCEED"] == 1


def test_the_multiscale_example_is_planned_submitted_and_passes_three_phases(slurm):
    cluster = slurm().start_daemons()
    shutil.copytree(SOURCE / "broker/examples/multiscale", cluster.work, dirs_exist_ok=True)
    cluster.work.chmod(0o777)
    write_yaml(
        cluster.work / "sites.yaml", {"sites": [{"name": "alpha", "slurm": "local", "work_dir": str(cluster.work)}]}
    )
    assert "no measurements of micro" in cluster.broker("plan", "multiscale.xml", "--xml", "plans.xml").stdout
    cluster.broker(
        "submit",
        "plans.xml",
        "--sites",
        "sites.yaml",
        env=os.environ | {"ECOS_BROKER_DB": str(cluster.work / "history.db")},
    )
    cluster.broker("status", "bar", "--wait")
    said = (cluster.work / "macro.out").read_text().splitlines()
    assert [int(line.split()[5]) for line in said[:5]] == [0, 12, 18, 21, 23] and said[5].startswith("mean stress")
    assert "Utilisation" in (cluster.work / "pilot.out").read_text()
    plot = xml.etree.ElementTree.parse(cluster.work / "utilisation.svg")
    colours = [dot.get("fill") for dot in plot.iter("{http://www.w3.org/2000/svg}circle")]
    assert sum(colours.count(colour) > 1 for colour in set(colours)) >= 3


def test_a_dry_run_needs_no_slurm_and_takes_times_from_the_history(folder):
    write_requests(folder, *(task(name, "true", resources={"numCores": {"min": 2, "max": 8}}) for name in "abc"))
    flags = ["--db", folder / "history.db"]
    run("ecos-broker", "import", "-", *flags, input="JobID|JobName|NNodes|NCPUS|ElapsedRaw\n1|a|1|2|5\n2|c|1|2|500\n")
    command = ["ecos-broker", "pilot", "requests.json", *flags]
    tasks = json.loads(run(*command, "--dry-run", "--cores", 13, "--json", cwd=folder).stdout)["tasks"]
    assert [(each["name"], each["cores"]) for each in tasks] == [("c", 5), ("b", 4), ("a", 4)]
    tasks = json.loads(run(*command, "--dry-run", "--cores", 7, "--json", cwd=folder).stdout)["tasks"]
    assert [(each["cores"], each["phase"]) for each in tasks] == [(3, 2), (2, 2), (2, 2)]
    outside = run(*command, cwd=folder, check=False)
    assert outside.returncode == 2 and "--dry-run" in outside.stderr and not list(folder.glob("*.pilot"))
