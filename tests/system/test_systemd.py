"""The shipped unit under a real systemd, which boots in a sandbox on an emulated node."""
import json
import pathlib
import re
import shlex
import shutil

import pytest
from booted import SHOW_EMULATED_CPU, Booted
from harness import BUILD, FLOOR, SOURCE, TOP, UNCORE_TOP, hung_folder, run, small, wait_for

UNIT = SOURCE / "units/ecosd.service.in"


def unit_for_this_build():
    return re.sub(r"@S?BINDIR@", "/opt/ecos", UNIT.read_text().replace("@DOCDIR@", "/doc"))


class Systemd(Booted):
    def __init__(self, node, cleanup, unit):
        self.config = node.folder / "etc/ecosd.yaml"
        units = node.folder / "units"
        for folder in [units, self.config.parent]:
            folder.mkdir()
        self.configure("policy: fixed")
        (units / "ecosd.service").write_text(f"{unit}[Service]\nWatchdogSec=3s\n{SHOW_EMULATED_CPU}\n")
        for name in ["default", "sysinit", "basic", "shutdown"]:
            (units / f"{name}.target").write_text(
                "[Unit]\nDefaultDependencies=no\n" + "Wants=systemd-journald.service\n" * (name == "default")
            )
        for name in ["systemd-journald.service", "systemd-journald.socket"]:
            (units / name).write_text(pathlib.Path("/lib/systemd/system", name).read_text())
        (node.folder / "machine-id").write_text("0" * 31 + "1\n")
        links = " ".join(f"--symlink usr/{name} /{name}" for name in ["bin", "sbin", "lib", "lib64"])
        etc = " ".join(f"--ro-bind /etc/{n} /etc/{n}" for n in ["passwd", "group", "likwid_topo.cfg", "ld.so.cache"])
        files = f"""
            --ro-bind /usr /usr {links} {etc} --ro-bind {node.folder}/machine-id /etc/machine-id
            --bind {self.config.parent} /etc/ecos --ro-bind {shlex.quote(str(BUILD))}/bin /opt/ecos
            --ro-bind {units} /units --setenv SYSTEMD_UNIT_PATH /units --tmpfs /var --dir /var/tmp
        """
        super().__init__(node, cleanup, files)

    def configure(self, text):
        self.config.write_text(f"mode: control\n{text}\n")

    def journal(self):
        entries = map(json.loads, self.run("journalctl", "-o", "json", "-t", "ecosd").stdout.splitlines())
        return [(int(entry["PRIORITY"]), entry["MESSAGE"]) for entry in entries]


def start(boot, cleanup, unit):
    system = Systemd(boot(small(clusters=0), "bandwidth"), cleanup, unit)
    started = system.run("systemctl", "start", "ecosd", check=False)
    assert started.returncode == 0, system.run("journalctl").stdout
    assert "counters: likwid" in wait_for(system.journal)[0][1], system.journal()
    system.node.wait_for_limits(FLOOR)
    return system


@pytest.fixture
def systemd(boot, cleanup):
    return start(boot, cleanup, unit_for_this_build())


def test_the_unit_is_valid_and_hardened(folder):
    (folder / "ecosd.service").write_text(unit_for_this_build().replace("/opt/ecos", str(BUILD / "bin")))
    run("systemd-analyze", "verify", "--recursive-errors=no", "--man=no", folder / "ecosd.service")
    run("systemd-analyze", "security", "--offline=true", "--threshold=35", folder / "ecosd.service")


def test_it_is_ready_reloads_and_restores_on_stop(systemd):
    assert systemd.show("StatusText") == "controlling with policy fixed"
    pid = systemd.show("MainPID")
    systemd.configure("policy: fixed\nuncore: auto\nfixed: {cap: 2GHz, uncore_cap: 2GHz}")
    systemd.run("systemctl", "reload", "ecosd")
    systemd.node.wait_for_limits(2000000)
    wait_for(lambda: set(systemd.node.uncore_limits()) == {2000000})

    systemd.configure("interval: 5")
    assert systemd.run("systemctl", "reload", "ecosd", check=False).returncode != 0
    systemd.run("kill", "-HUP", pid)
    wait_for(lambda: (3, "keeping the old config") in systemd.journal())
    assert "reload was refused" in systemd.show("StatusText")
    assert systemd.show("MainPID") == pid and set(systemd.node.limits()) == {2000000}

    systemd.run("systemctl", "stop", "ecosd")
    assert set(systemd.node.limits()) == {TOP} and set(systemd.node.uncore_limits()) == {UNCORE_TOP}
    assert systemd.show("Result") == "success"


@pytest.mark.parametrize("number, result", [("-KILL", "signal"), ("-STOP", "watchdog")])
def test_a_killed_or_stalled_daemon_is_undone_and_restarted(systemd, number, result):
    systemd.run("kill", number, systemd.show("MainPID"))
    systemd.node.wait_for_limits(TOP)
    wait_for(lambda: f"Failed with result '{result}'" in systemd.run("journalctl").stdout)
    systemd.node.wait_for_limits(FLOOR)
    assert systemd.show("NRestarts") == "1"


def test_a_stalled_daemon_is_undone_with_only_what_systemd_239_knows(boot, cleanup):
    newer = "WatchdogSignal|PrivateIPC|ProtectClock|ProtectKernelLogs|ProtectHostname|RestrictSUIDSGID"
    unit = re.sub(rf"^({newer})=.*|CAP_PERFMON", "", unit_for_this_build(), flags=re.M)
    systemd = start(boot, cleanup, unit)
    systemd.run("kill", "-STOP", systemd.show("MainPID"))
    systemd.node.wait_for_limits(TOP)
    systemd.node.wait_for_limits(FLOOR)


def share(systemd, folder):
    systemd.run("mkdir", "-p", folder)
    systemd.configure(f"policy: fixed\njobs: {{shared_records: {folder}}}")
    systemd.run("systemctl", "restart", "ecosd")
    systemd.node.wait_for_limits(FLOOR)


@pytest.mark.parametrize("shared", ["/home/ecos", "/tmp/ecos"])
def test_the_sandbox_hides_no_shared_folder(systemd, shared):
    share(systemd, shared)
    systemd.run("nsenter", "--target", systemd.show("MainPID"), "--mount", "touch", f"{shared}/seen")
    systemd.run("test", "-e", f"{shared}/seen")


@pytest.mark.parametrize("hung", ["/var/shared", "/var/lib/ecos"])
def test_a_crash_is_undone_while_a_folder_hangs(systemd, hung):
    drop_ins = systemd.node.folder / "units/ecosd.service.d"
    drop_ins.mkdir()
    shutil.copy(UNIT.with_name("zz-paths.conf"), drop_ins)
    (drop_ins / "override.conf").write_text("[Service]\nReadWritePaths=-/var/shared\n")
    systemd.run("systemctl", "daemon-reload")
    systemd.run("mkdir", "-p", hung)
    share(systemd, "/var/shared")
    with hung_folder(systemd.pid, hung):
        systemd.run("kill", "-KILL", systemd.show("MainPID"))
        systemd.node.wait_for_limits(TOP)


def test_metrics_are_served_without_privilege(systemd):
    pid = wait_for(lambda: systemd.run("pgrep", "--uid", "65534", "ecos-metrics", check=False).stdout.strip())
    assert "CapPrm:\t0000000000000000" in systemd.run("cat", f"/proc/{pid}/status").stdout


def test_a_repeating_fault_is_logged_once_with_its_priority(systemd):
    def status():
        return json.loads(systemd.run("/opt/ecos/ecosctl", "status", "--json").stdout)

    for state in ["eio", "ok"] * 3:
        systemd.node.fault(f"energy {state}")
        wait_for(lambda: ("cannot be read" in systemd.show("StatusText")) == (state == "eio"))
    assert [priority for priority, message in systemd.journal() if "energy cannot be read" in message] == [4]
    wait_for(lambda: status()["ticks"] > 40)
    assert systemd.show("NRestarts") == "0", "the loop feeds the watchdog"
