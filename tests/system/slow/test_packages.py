"""The packages as an operator meets them: installed, upgraded in mid-job and removed."""
import json
import re

import pytest
from cluster import read_records
from harness import FLOOR, PERF, SOURCE, TOP, UNCORE_TOP, run, wait_for
from packages import debs, released_debs, rpms
from roots import INSTALL, copy, debian, inside
from small_site import USER, Site
from test_backtest import simulate, swf

CAPPED = "grep -qv 2600000 /sys/devices/system/cpu/cpu*/cpufreq/scaling_max_freq"
# As in SchedMD's debian/control.
SLURM_SMD = """Package: slurm-smd
Version: 25.11.0-1
Architecture: all
Maintainer: nobody <nobody@ecos.invalid>
Conflicts: slurm-wlm, slurm-wlm-basic-plugins, slurm-client, slurmd, libslurm-dev
Description: has the conflicts of SchedMD's packages
"""
MOVE_SLURM = """
systemctl stop slurmd slurmctld
mkdir -p /opt/slurm/{bin,sbin,etc,lib,include} /etc/systemd/system/slurm{d,ctld}.service.d
mv /usr/bin/{srun,sinfo,squeue,scontrol} /opt/slurm/bin
cp -L /usr/sbin/slurmd /opt/slurm/sbin
mv /usr/include/slurm /opt/slurm/include
mv /etc/slurm/{slurm,cgroup}.conf /opt/slurm/etc
rm -r /etc/slurm
cp -a /usr/lib/*/slurm-wlm /opt/slurm/lib/slurm
printf '%s\\n' PluginDir=/opt/slurm/lib/slurm SlurmctldParameters=enable_configless >>/opt/slurm/etc/slurm.conf
cd /etc/systemd/system
printf '%s\\n' [Unit] ConditionPathExists= [Service] Environment=SLURM_CONF=/opt/slurm/etc/slurm.conf \\
  >slurmctld.service.d/opt.conf
printf '%s\\n' [Unit] ConditionPathExists= [Service] Restart=always RestartSec=1 ExecStart= \\
  'ExecStart=/opt/slurm/sbin/slurmd -D --conf-server=127.0.0.1' >slurmd.service.d/opt.conf
systemctl daemon-reload
systemctl start slurmctld slurmd
cd
"""


@pytest.fixture
def clean(root, folder):
    """Runs scripts in a new minimal Debian 12, which the folder holds."""
    copy(debian("bookworm"), folder)
    return lambda script: inside(folder, script).stdout


def assert_demo_saves(clean):
    shown = json.loads(clean("cd /; ecos-sim demo --json 2>/tmp/said; grep -q 'The real ecosd' /tmp/said"))
    assert shown["saving"] > 0.15 and shown["slowdown"] < 0.04


def test_the_debs_install_beside_schedmds_slurm_and_run_the_demo(clean, folder):
    (folder / "tmp/smd/DEBIAN").mkdir(parents=True)
    (folder / "tmp/smd/DEBIAN/control").write_text(SLURM_SMD)
    run("cp", *debs(), folder / "tmp")
    clean("dpkg-deb -b /tmp/smd /root/smd.deb; dpkg -i /root/smd.deb; apt-get update -qq")
    clean(f"{INSTALL} --no-remove /tmp/*.deb")
    assert set(re.findall(r"\S*slurm\S*", clean("dpkg-query -Wf '${Package}\n'"))) == {"ecos-slurm", "slurm-smd"}
    config = folder / "etc/ecos/ecosd.yaml"
    assert "\nmode: observe" in config.read_text() and "\nuncore: auto" in config.read_text()
    config.write_text("mode: control\npolicy: fixed\n")
    clean("dpkg -i /tmp/ecos_*.deb")
    assert "uncore" not in config.read_text() and "ecosd.yaml" not in clean("dpkg-query -Wf '${Conffiles}' ecos")
    assert clean("find /etc -name '*ecos*' ! -path '/etc/ecos*'") == ""
    assert_demo_saves(clean)

    # The daemon is killed with its caps in force, and then the package is removed.
    remove = f"ecosd & until {CAPPED}; do sleep 0.05; done; kill -KILL $!; wait; {CAPPED}; dpkg -r ecos; ! {CAPPED}"
    clean(f"unshare -n ecos-sim node -- bash -ec '{remove}'")


def test_a_build_from_a_git_url_runs_the_demo(clean, folder):
    run("git", "clone", "-q", "--bare", "--no-local", SOURCE, folder / "srv/ecos.git")
    clean(f"apt-get update -qq; {INSTALL} git")
    output = clean("git clone -q file:///srv/ecos.git; cd ecos; scripts/run; cmake --install build; rm -r /ecos")
    assert re.search(r"Simulated: \d+\.\d% less energy|\d+ s \| socket 0", output)
    assert_demo_saves(clean)


def test_an_upgrade_from_the_release_in_mid_job(boot, folder, cleanup):
    site = Site(boot, folder, cleanup, workload="bandwidth")
    node = site.node
    site.bring(released_debs(), "old")
    site.bring(debs(), "new")
    site.shell(
        f"""{INSTALL} /old/*.deb
        sed -i 's/^mode: observe/mode: control/' /etc/ecos/ecosd.yaml
        cp /usr/share/ecos/plugstack.conf /etc/slurm/plugstack.conf
        systemctl enable --now ecosd; systemctl restart slurmd"""
    )
    config, released = (site.root / "etc/ecos/ecosd.yaml").read_text(), site.show("MainPID")
    home = site.root / "home" / USER
    script = "touch started; until [ -e end ]; do sleep 0.02; done; srun true"
    site.shell(f"sbatch --exclusive -J solver --ecos-max-slowdown=5% -o out --wrap '{script}'", USER)
    wait_for((home / "started").exists)
    start = node.truth()
    node.watts(5)
    wait_for(lambda: max(node.limits()) < TOP)

    site.shell(f"{INSTALL} /new/*.deb")
    assert site.show("MainPID") not in ("0", released) and site.show("UnitFileState") == "enabled"
    assert (site.root / "etc/ecos/ecosd.yaml").read_text() == config
    assert site.shell("ecosd --version").stdout == run("ecosd", "--version").stdout
    wait_for(lambda: max(node.limits()) < TOP)
    until = node.truth()["elapsed_s"] + 10
    while node.truth()["elapsed_s"] < until:
        assert set(node.uncore_limits()) == {UNCORE_TOP}
        node.watts(0.05)
    assert site.status()["power_limit"] is None
    (home / "end").touch()
    end = node.truth()
    site.wait_until('[ -z "$(squeue -h)" ]')

    (record,) = wait_for(lambda: read_records(site.root / "var/lib/ecos/records"))
    assert (record["user"], record["name"], record["max_slowdown"]) == (USER, "solver", 0.05)
    assert (record["state"], record["exit_status"], record["touched"], record["gaps"]) == ("ended", 0, True, False)
    assert record["end"] - record["start"] == pytest.approx(end["elapsed_s"] - start["elapsed_s"], abs=2)
    assert record["energy_j"] == pytest.approx(end["energy_j"] - start["energy_j"], rel=0.1)
    assert not record["uncore_capped_s"] and not record["power_limited_s"] and record["control_group"] is None
    assert (home / "out").read_text().count("ecos: job 1 used") == 1
    assert "job 2 used" in site.shell("srun --ecos true", USER).stdout
    site.shell("systemctl stop ecosd")
    assert set(node.requests()) == {TOP} and len(read_records(site.root / "var/lib/ecos/records")) == 2


def test_beside_a_configless_slurm_in_opt(boot, folder, cleanup):
    site = Site(boot, folder, cleanup)
    site.bring(debs())
    site.shell(f"{MOVE_SLURM}{INSTALL} ./ecos_*.deb ./ecos-slurm_*.deb; systemctl start ecosd")
    site.wait_until("/opt/slurm/bin/sinfo -h -o %T | grep -x idle")
    assert "in /opt/slurm; the plugin is not loaded" in site.shell("ecosctl check").stdout
    assert "/opt/slurm/lib/slurm/spank_ecos.so" in site.shell("ecosctl rebuild-plugin").stdout
    site.shell("echo optional spank_ecos.so >/opt/slurm/etc/plugstack.conf; /opt/slurm/bin/scontrol reconfigure")
    site.wait_until("[ -e /run/slurm/conf/plugstack.conf ]")
    site.shell("systemctl restart slurmd")
    site.wait_until("ecosctl check | grep 'in /opt/slurm; the plugin is loaded'")
    assert "job 1 used" in site.shell("/opt/slurm/bin/srun --ecos true", USER).stdout


def test_the_releases_example_builds_against_todays_library(root, folder):
    for packages, name in [(released_debs(), "old"), (debs(), "new")]:
        run("dpkg-deb", "-x", next(each for each in packages if "-dev" in each.name), folder / name)
    example = folder / "old/usr/share/ecos/examples/library"
    run("cmake", "-S", example, "-B", folder / "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={folder}/new/usr")
    run("cmake", "--build", folder / "build")
    assert run(folder / "build/choose").stdout.startswith("narrow: best by energy")


def files_of(listing):
    """By their names, since the two kinds of package differ in their folders."""
    paths = [line.split()[-1] for line in listing.splitlines() if line.startswith("-")]
    return {path.split("/")[-1].removesuffix(".gz") for path in paths} - {"changelog", "copyright", "LICENSE"}


def test_the_rpms_have_the_split_of_the_debs(root):
    left_out = {"ecos": {"ecos-likwid"}, "ecos-tools": {"ecos-sim-nvml", "ecos-bench-mpi"}}
    for deb in debs():
        name = deb.name.split("_")[0]
        (rpm,) = [each for each in rpms() if each.name.rsplit("-", 2)[0] == name.replace("libecos-dev", "ecos-devel")]
        wanted = files_of(run("dpkg-deb", "-c", deb).stdout) - left_out.get(name, set())
        assert files_of(run("rpm", "-qlvp", rpm).stdout) == wanted
        assert "slurm" not in run("rpm", "-qRp", rpm).stdout
        assert bool(run("rpm", "-qp", "--scripts", rpm).stdout) == (name == "ecos")


def test_the_rpms_scriptlets_and_a_build_without_the_optional_parts(boot, folder, cleanup):
    site = Site(boot, folder, cleanup, workload="bandwidth", more=PERF)
    site.bring(rpms())
    # This system's libraries are not in RPM's database.
    install = "rpm --nodeps --upgrade --force *.rpm"
    site.shell(install)
    assert "\nuncore: auto" in (site.root / "etc/ecos/ecosd.yaml").read_text()
    assert (site.show("ActiveState"), site.show("UnitFileState")) == ("inactive", "disabled")
    site.write("etc/ecos/ecosd.yaml", "mode: control\npolicy: fixed\n")
    site.shell("systemctl enable --now ecosd")
    site.node.wait_for_limits(FLOOR)
    assert site.status()["counters"] == "perf"
    site.shell("ecosctl rebuild-plugin; echo optional spank_ecos.so >/etc/slurm/plugstack.conf")
    site.shell("systemctl restart slurmd")
    assert "job 1 used" in site.shell("srun --ecos true", USER).stdout

    site.write("root/log", swf(simulate(300)))
    for command, remedy in [
        ("ecos-broker backtest log", "install XGBoost"),
        ("ecos-sim fit --curves log", "install NLopt"),
        ("ecos-sim node -- true", "install libfuse3"),
    ]:
        refused = site.shell(command, check=False)
        assert refused.returncode == 1 and remedy in refused.stdout
    assert "less energy" in site.shell("ecos-sim demo").stdout
    examples = "cd /usr/share/ecos/examples/broker"
    assert "Plan0" in site.shell(f"{examples}; ecos-broker rank fusion.xml --sites compat-sites.yaml").stdout

    before = site.show("MainPID")
    site.shell("rpm --nodeps --reinstall *.rpm")
    assert site.show("MainPID") not in ("0", before) and site.show("UnitFileState") == "enabled"
    site.node.wait_for_limits(FLOOR)
    assert set(site.node.uncore_limits()) == {UNCORE_TOP}

    site.shell("rpm --nodeps --erase $(rpm -qa)")
    assert set(site.node.requests()) == {TOP} and site.show("ActiveState") == "inactive"
    assert site.shell("find /usr /etc/systemd/system/*.wants -name '*ecos*' ! -path '*/slurm-wlm/*'").stdout == ""
    assert (site.root / "etc/ecos/ecosd.yaml").exists() and read_records(site.root / "var/lib/ecos/records")
    assert "ran\n" in site.shell("srun echo ran", USER).stdout
