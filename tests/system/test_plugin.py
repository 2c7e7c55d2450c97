"""`ecosctl rebuild-plugin`, and what `ecosctl check` says of the plugin."""
import json
import os
import re
import shutil

from harness import BUILD, run, small
from test_slurm import SHARED, STREAM, summaries


def headers_in(prefix, header="slurm_version.h", old="^$", new=""):
    """A Slurm in a prefix of its own, with one header changed."""
    shutil.copytree("/usr/include/slurm", prefix / "include/slurm")
    path = prefix / "include/slurm" / header
    path.write_text(re.sub(old, new, path.read_text(), count=1))
    return prefix


def other_release(prefix):
    return headers_in(prefix, old=r"SLURM_VERSION_NUMBER 0x\w+", new="SLURM_VERSION_NUMBER 0x150801")


def rebuild(*flags, **options):
    return run("ecosctl", "rebuild-plugin", *flags, **options)


def check_on_node(cluster):
    checked = json.loads(cluster.nodes[0].run("ecosctl", "check", "--json").stdout)
    return checked["slurm_plugin"], {each["id"] for each in checked["findings"] if each["id"].startswith("plugin")}


def test_check_finds_a_plugin_of_another_release_and_one_command_mends_it(slurm, folder):
    cluster = slurm(machines={"n1": ("small", small())}, plugin=SHARED).start_daemons()
    plugstack = cluster.folder / "plugstack.conf"
    assert check_on_node(cluster) == ("loaded", set())
    plugstack.write_text("")
    assert check_on_node(cluster) == ("not_loaded", {"plugin_not_loaded"})

    line = json.loads(rebuild("--slurm", other_release(folder / "old"), "--output", folder, "--json").stdout)["line"]
    plugstack.write_text(f"{line} shared_records={cluster.shared}\n")
    assert check_on_node(cluster) == ("mismatched", {"plugin_mismatch"})
    assert "(21.08.1)" in cluster.run("ecosctl", "check").stdout, "a login node notices it too"
    assert cluster.run("srun", "echo", "ran").stdout == "ran\n" and cluster.healthy()

    assert line in rebuild("--output", folder).stdout
    assert check_on_node(cluster) == ("loaded", set())
    job, output = cluster.batch(f"srun {STREAM} 0.5", "--ecos-tag=t", "--ecos-max-slowdown=5%")
    assert summaries(output) == [(str(job), "1 of 1")] and cluster.nodes[0].record(job)["max_slowdown"] == 0.05
    assert run(folder / "ecos-admin-comment", check=False).stderr.startswith("usage:")


def test_check_finds_a_slurmd_that_started_without_the_plugin(slurm, folder, monkeypatch):
    (folder / "empty.so").touch()
    monkeypatch.setenv("ECOS_PLUGIN", str(folder / "empty.so"))
    cluster = slurm(machines={"n1": ("small", small())})
    assert check_on_node(cluster) == ("not_loaded", {"plugin_not_loaded"})
    shutil.copy(BUILD / "lib/spank_ecos.so", cluster.folder / "bin")
    assert check_on_node(cluster) == ("needs_restart", {"plugin_needs_restart"})


def test_jobs_run_when_the_plugin_behind_the_loader_is_gone(slurm, folder, monkeypatch):
    prefix = folder / 'a "prefix", odd'
    for component in ["daemon", "slurm"]:
        run("cmake", "--install", BUILD, "--component", component, "--prefix", folder / "prefix")
    (folder / "prefix").rename(prefix)
    run(prefix / "bin/ecosctl", "rebuild-plugin", "--output", folder)
    monkeypatch.setenv("ECOS_PLUGIN", str(folder / "spank_ecos.so"))
    cluster = slurm(machines={"n1": ("small", small())})
    assert check_on_node(cluster) == ("loaded", set())
    shutil.rmtree(prefix)
    assert cluster.run("srun", "echo", "ran").stdout == "ran\n" and cluster.healthy()
    assert check_on_node(cluster) == ("not_loaded", {"plugin_not_loaded"})


def test_the_loader_has_each_of_the_plugins_callbacks(folder):
    rebuild("--output", folder)
    loader, plugin = (
        set(re.findall(r"\w*(?:plugin|spank)\w*", run("nm", "-D", "--defined-only", path / "spank_ecos.so").stdout))
        for path in [folder, BUILD / "lib"]
    )
    assert loader == plugin and "slurm_spank_job_epilog" in loader


def test_a_rebuild_that_cannot_work_says_why_and_keeps_the_old_file(folder):
    (folder / "spank_ecos.so").write_text("old")

    def refusal(*flags, **environment):
        result = rebuild("--output", folder, *flags, check=False, env=os.environ | environment)
        assert result.returncode != 0 and (folder / "spank_ecos.so").read_text() == "old"
        return result.stderr

    assert "give Slurm's prefix" in refusal("--slurm", folder / "absent")
    assert "install Slurm's headers" in refusal("--slurm", folder)
    assert "install a C compiler" in refusal(CC="no-such-compiler")
    reordered = headers_in(folder / "future", "spank.h", r"S_JOB_GID,", "S_JOB_GID, S_NEW,")
    assert "has changed its plugin interface" in refusal("--slurm", reordered)
    stale = other_release(folder / "stale")
    (stale / "sbin").symlink_to("/usr/sbin")
    assert "are of Slurm 21.08.1, but slurmd is" in refusal("--slurm", stale)
    assert "which it loads" in rebuild("--output", BUILD / "lib", check=False).stderr
