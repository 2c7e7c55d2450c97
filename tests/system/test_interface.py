"""Every flag, config key, metric and JSON field in tests/released/interface.txt still exists.

What exists today is written to the build folder, in the same form. A release adds that to the list.
"""
import json
import re

from harness import BUILD, SOURCE, run, small, wait_for
from test_backtest import simulate, swf
from test_slurm import SHARED, STREAM, json_summary, until

PROGRAMS = ["ecosd", "ecosctl", "ecos-sim", "ecos-bench", "ecos-broker"]
EXAMPLES = SOURCE / "broker/examples"


def flags(*command):
    text = run(*command, "--help").stdout
    name = " ".join(command)
    yield f"command {name}"
    for names in re.findall(r"^ +(-\S+)", text, re.M):
        yield from (f"flag {name} {flag}" for flag in re.findall(r"--?[a-z][a-z0-9-]*", names))
    for subcommand in re.findall(r"^  ([a-z]\S*)", text.partition("Subcommands:")[2], re.M):
        yield from flags(*command, subcommand)


def documented():
    """tests/ecosd/references_test.cpp ties these tables to the code."""
    reference = SOURCE / "docs/reference"
    yield from (f"key {key}" for key in re.findall(r"^\| `(.*?)`", (reference / "configuration.md").read_text(), re.M))
    for name, labels in re.findall(r"^\| `(.*?)` \| (.*?) \|", (reference / "metrics.md").read_text(), re.M):
        yield f"metric {name} {{{labels}}}"
    for rules in ["rules.yml", "alerts.yml"]:
        names = re.findall(r"(?:record|alert): (\S+)", (SOURCE / "dashboards" / rules).read_text())
        yield from (f"rule {name}" for name in names)


def fields(path, value):
    yield f"field {path}"
    # Which reasons occur depends on the run.
    if isinstance(value, dict) and not path.endswith(".reasons"):
        for key, each in value.items():
            yield from fields(f"{path}.{key}", each)
    if isinstance(value, list):
        for each in value:
            yield from fields(f"{path}[]", each)


def answers_of_a_node(cluster):
    (node,) = cluster.nodes
    trace = node.folder / "trace"
    cluster.start_daemons(trace={"file": str(trace)})

    def ask(*words):
        return json.loads(node.ecosctl(*words, "--json").stdout)

    yield "summary", json_summary(cluster.run("srun", "--exclusive", "--ecos-report=json", *STREAM.split(), 2).stderr)
    yield "record", node.record(1)
    job = cluster.submit(f"{STREAM} 60 & {until('end')}; kill $!", "--exclusive")
    wait_for(lambda: node.ecosctl("job", job, check=False).returncode == 0)
    node.daemon.wait_ticks(20)
    yield "ecosctl job", ask("job", job)
    yield "ecosctl progress", ask("progress", "40%", "--job", job)
    yield from ((f"ecosctl {command}", ask(command)) for command in ["check", "status", "pause", "resume"])
    (cluster.work / "end").touch()
    cluster.wait_until_idle()
    yield from ((f"ecosctl report --by {key}", ask("report", "--by", key)) for key in ["job", "user", "tag", "day"])
    node.daemon.stop()
    yield "ecosctl restore", ask("restore")
    yield "ecosctl replay", ask("replay", trace)
    yield "ecos-sim work", node.work("compute", 0.1)
    bench = ["ecos-bench", "compare", "--config", node.config, "--json", "--runs", 2, "--", *STREAM.split(), 0.3]
    yield "ecos-bench compare", json.loads(node.run(*bench).stdout)


def answers_of_the_broker(cluster):
    live = cluster.folder / "sites.yaml"
    site = {"name": cluster.folder.name, "slurm": list(map(str, cluster.login)), "work_dir": str(cluster.work)}
    live.write_text(json.dumps({"sites": [site | {"timeout": "60s", "records": str(cluster.shared)}]}))
    (cluster.work / "job.sh").write_text("#!/bin/sh\n#SBATCH -t1\ntrue\n")
    (cluster.folder / "log").write_text(swf(simulate(300)))
    history = ["--db", cluster.folder / "history.db"]
    described = ["--sites", EXAMPLES / "compat-sites.yaml", *history]
    for words in [
        ["import", cluster.shared, *history],
        ["resources", "--sites", live, "--nodes"],
        ["rank", EXAMPLES / "fusion.xml", *described],
        ["plan", EXAMPLES / "coupled/multiscale.xml", *described],
        ["submit", cluster.work / "job.sh", "--sites", live, *history],
        ["status", "job.sh", "--wait", *history],
        ["cancel", "job.sh", *history],
        ["backtest", cluster.folder / "log"],
    ]:
        yield f"ecos-broker {words[0]}", json.loads(run("ecos-broker", *words, "--json", cwd=cluster.work).stdout)


def test_all_that_was_released_is_still_there(slurm):
    cluster = slurm(machines={"n1": ("small", small())}, plugin=SHARED)
    found = {*documented(), *(line for program in PROGRAMS for line in flags(program))}
    found |= {f"flag srun {flag}" for flag in re.findall(r"--ecos[a-z-]*", cluster.run("srun", "--help").stdout)}
    answers = [*answers_of_a_node(cluster)]
    cluster.start_daemons()
    answers += answers_of_the_broker(cluster)
    for words in [["run", "--seconds", 2], ["score", "--policy", "budget"], ["score"]]:
        answers.append((f"ecos-sim {words[0]}", json.loads(run("ecos-sim", *words, "--json").stdout)))
    found |= {line for name, answer in answers for line in fields(f"{name}: ", answer)}
    (BUILD / "interface.txt").write_text("".join(f"{line.strip()}\n" for line in sorted(found)))
    released = (SOURCE / "tests/released/interface.txt").read_text().splitlines()
    assert sorted(set(released) - {line.strip() for line in found}) == [] and len(released) > 500
