"""The health probes keep to the conventions of Nagios plugins."""
import re
import signal

from harness import BUILD, run, wait_for, write_yaml
from monitoring import start_job

VALUE = r"(\w+|'[^'=]+')=(U|[\d.]+[sc]?)(;[\d.:]*){0,4}"
LINE = re.compile(rf"[\w -]+ (OK|WARNING|CRITICAL|UNKNOWN) - [^|\n]+( \| {VALUE}( {VALUE})*)?\n")


def answer(result):
    assert (
        LINE.fullmatch(result.stdout)[1] == ["OK", "WARNING", "CRITICAL", "UNKNOWN"][result.returncode]
    ), result.stdout
    return result.returncode, result.stdout


def test_a_node(boot, folder):
    node = boot(workload="bandwidth")

    def probe(*flags):
        return answer(node.ecosctl("health", *flags, check=False))

    (folder / "blocked").write_text("")
    daemon = node.ecosd(jobs={"shared_records": str(folder / "blocked/records")})
    start_job(daemon, 7, "0")
    daemon.call("step_end", job=7, step=0)
    wait_for(lambda: re.search("waiting_records=[1-9]", probe()[1]) and probe()[0] == 1)
    assert "cannot be shared" in probe()[1]
    (folder / "blocked").unlink()
    (folder / "blocked/records").mkdir(parents=True)
    wait_for(lambda: probe()[0] == 0 and "waiting_records=0;" in probe()[1])
    wait_for(lambda: "capped_cores=0" not in probe()[1])
    assert "counting=1" in probe()[1] and probe("--no-such-flag")[0] == 3
    daemon.stop(signal.SIGKILL)
    status, line = probe()
    assert status == 2 and "does not run" in line


def test_slurm_can_run_the_installed_probe(folder):
    run("cmake", "--install", BUILD, "--component", "daemon", "--prefix", folder)
    assert answer(run(folder / "libexec/ecos/health", check=False))[0] == 2


def test_sites_with_a_test_job(slurm, folder):
    cluster = slurm()
    alpha = {"name": "alpha", "slurm": list(map(str, cluster.login)), "timeout": "120s"}

    def probe(*flags, sites=(alpha,)):
        write_yaml(folder / "sites.yaml", {"sites": sites})
        return answer(run("ecos-broker", "health", "--sites", folder / "sites.yaml", *flags, check=False))

    status, line = probe("--test-job", "--wait=2m")
    assert status == 0 and "has run" in line and "alpha_nodes_up=2;" in line
    cluster.submit("sleep 1000", "-N2", "--exclusive")
    wait_for(lambda: cluster.run("squeue", "-h", "-t", "R").stdout)
    status, line = probe("--test-job", "--wait=1s")
    assert status == 0 and "still queued" in line and "ecos-health" not in cluster.run("squeue", "-o", "%j").stdout
    assert probe("--test-job", sites=[alpha | {"account": "a", "node_types": [{"name": "none"}]}])[0] == 2
    assert probe(sites=[alpha, {"name": "a|b c", "slurm": ["false"]}])[0] == 2
    assert probe(sites=[{"name": "x", "colour": "red"}])[0] == 3
    cluster.run("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=fan")
    assert probe()[0] == 1
