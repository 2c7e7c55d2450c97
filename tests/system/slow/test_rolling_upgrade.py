"""The released plugin and daemon, from their packages, beside today's daemon."""
import json
import shutil

import pytest
from cluster import read_records
from harness import BUILD, Daemon, children, run, wait_for
from packages import released_debs
from test_slurm import SHARED, STREAM, until


@pytest.fixture
def release(folder):
    """Its programs and plugin, laid out like a build."""
    home = folder / "release"
    for package in released_debs():
        run("dpkg-deb", "-x", package, home)
    for name in ["bin", "lib"]:
        (home / name).mkdir(exist_ok=True)
    for program in [*home.glob("usr/*bin/*"), *home.glob("usr/libexec/ecos/*")]:
        shutil.copy(program, home / "bin")
    shutil.copy(next(home.glob("usr/lib/**/spank_ecos.so")), home / "lib")
    return home


def start_released(node, release):
    node.daemon = Daemon(node, ["env", f"PATH={release}/bin"]).ready()
    node.daemon.pid = children(node.daemon.process.pid)[0]


@pytest.mark.parametrize("released_plugin", [True, False])
def test_a_job_spans_the_upgrade_of_one_node(slurm, release, monkeypatch, released_plugin):
    if released_plugin:
        monkeypatch.setenv("ECOS_PLUGIN", str(release / "lib/spank_ecos.so"))
    cluster = slurm(plugin=SHARED)
    upgraded, old = cluster.nodes
    for node in cluster.nodes:
        node.configure(jobs={"shared_records": str(cluster.shared)})
        start_released(node, release)
    before = upgraded.truth()["energy_j"]
    script = f"srun {STREAM} 1; srun bash -c 'touch started; {until('end')}'; srun {STREAM} 1"
    job = cluster.submit(script, "-N2", "-c3", "--account=physics", "--ecos-tag=t")
    wait_for((cluster.work / "started").exists)

    upgraded.daemon.stop()
    waiting = cluster.submit(f"touch waiting; {until('end')}", "-wn1", "--ecos=off")
    wait_for((cluster.work / "waiting").exists)
    assert list((upgraded.run_dir / "pending").iterdir())
    upgraded.watts(1)
    upgraded.restart()
    assert upgraded.reasons()[3] == "job_off"
    (cluster.work / "end").touch()
    cluster.wait_until_idle()

    assert "on 2 of 2 nodes" in cluster.output(job) and upgraded.record(waiting)["mode"] == "off"
    new, kept = upgraded.record(job), old.record(job)
    assert (new["account"], new["tag"], new["gaps"]) == ("physics", "t", False) and kept["account"] == "physics"
    assert new["energy_j"] == pytest.approx(kept["energy_j"], rel=0.2) and "steps" not in kept
    assert new["energy_j"] < upgraded.truth()["energy_j"] - before
    assert [step["step"] for step in new["steps"]] == ["batch", "1", "2"]
    wait_for(lambda: len(read_records(cluster.shared)) == 3)
    for programs in [release, BUILD]:
        result = run(programs / "bin/ecosctl", "report", job, "--json", "--records", cluster.shared)
        (row,) = json.loads(result.stdout)["rows"]
        assert row["measured_kwh"] * 3.6e6 == pytest.approx(new["energy_j"] + kept["energy_j"]) and not result.stderr
