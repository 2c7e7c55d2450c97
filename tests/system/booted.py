"""A real systemd as the first process of a sandbox on an emulated node."""
import os
import pathlib
import re
import shlex
import signal

from harness import children, run, wait_for

# A unit's own sandbox mounts a fresh /proc, which would show the host's CPU.
SHOW_EMULATED_CPU = "BindReadOnlyPaths=/cpuinfo:/proc/cpuinfo"
SANDBOX = """
    --as-pid-1 --die-with-parent --unshare-pid --unshare-net --unshare-cgroup --unshare-uts --unshare-ipc
    --proc /proc --ro-bind /proc/sys /proc/sys --ro-bind /proc/cpuinfo /cpuinfo
    --ro-bind /sys /sys --bind /sys/devices/system/cpu /sys/devices/system/cpu --bind {group} /sys/fs/cgroup
    --dev /dev --bind /dev/cpu /dev/cpu --tmpfs /run --perms 1777 --tmpfs /tmp --setenv container bwrap
"""


def own_cgroup(cleanup):
    """A new child of this process's cgroup, in the unified tree."""
    mount = next(
        line.split()[1] for line in pathlib.Path("/proc/mounts").read_text().splitlines() if " cgroup2 " in line
    )
    own = re.search(r"^0::(.*)", pathlib.Path("/proc/self/cgroup").read_text(), re.M)[1]
    group = pathlib.Path(f"{mount}{own}/ecos-test-{os.getpid()}")
    group.mkdir()

    def remove():
        wait_for(lambda: "populated 0" in (group / "cgroup.events").read_text())
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)

    cleanup.callback(remove)
    return group


class Booted:
    def __init__(self, node, cleanup, files, more=""):
        """`files` are bwrap's options for the system's own files, and `more` those that go on top of the kernel's."""
        self.node = node
        group = own_cgroup(cleanup)
        options = shlex.split(f"{files} {SANDBOX.format(group=group)} {more}")
        join_group = ["sh", "-c", f'echo $$ > {group}/cgroup.procs; exec "$@"', "sh"]
        sandbox = node.spawn(*join_group, "bwrap", *options, "/lib/systemd/systemd", "--system", "--log-target=journal")
        self.pid = wait_for(lambda: children(sandbox.pid))[0]
        cleanup.callback(os.kill, self.pid, signal.SIGKILL)
        wait_for(lambda: os.path.exists(f"/proc/{self.pid}/root/run/systemd/private"))
        wait_for(lambda: self.run("systemctl", "is-active", "systemd-journald", check=False).returncode == 0)

    def run(self, *command, **options):
        return run("nsenter", "--target", self.pid, "--all", "--root", *command, **options)

    def show(self, name):
        return self.run("systemctl", "show", "--value", "-p", name, "ecosd").stdout.strip()
