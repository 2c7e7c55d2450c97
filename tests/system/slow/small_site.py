"""A whole site on one emulated node: Debian 12 with systemd, Slurm, sshd and clush, and no ECOS yet."""
import json
import re
import shlex
import shutil

from booted import SHOW_EMULATED_CPU, Booted
from harness import run, small, wait_for
from packages import debs, released_debs
from roots import copy, debian, install_quietly, once

NODE, USER = "node001", "user1"
PACKAGES = """systemd dbus munge slurmctld slurmd slurm-client libslurm-dev gcc libc6-dev openssh-server clustershell
              iproute2 procps rpm tzdata cron"""
SLURM_CONF = f"""
ClusterName=site
SlurmctldHost={NODE}(127.0.0.1)
SlurmUser=root
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
PrologFlags=Alloc
NodeName={NODE} NodeAddr=127.0.0.1 Sockets=2 CoresPerSocket=2
PartitionName=batch Nodes=ALL Default=YES MaxTime=1-0
"""
SET_UP = f"""
ip address add 127.0.0.2/8 dev lo
useradd -m -s /bin/bash {USER}
ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
cp /root/.ssh/id_ed25519.pub /root/.ssh/authorized_keys
echo "{NODE} $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
systemctl start munge ssh slurmctld slurmd
"""


def image():
    """The sandbox has no network, so what the packages depend on is there already."""
    fields = [run("dpkg-deb", "-f", package, "Depends").stdout for package in debs() + released_debs()]
    needed = sorted({name for field in fields for name in re.findall(r"(?:^|, )([^\s,]+)", field)})
    packages = " ".join(PACKAGES.split() + needed)
    return once("site", lambda root: install_quietly(copy(debian("bookworm"), root), packages), packages)


class Site(Booted):
    def __init__(self, boot, folder, cleanup, workload=None, more=""):
        self.root = folder / "root"
        copy(image(), self.root)
        for link in self.root.glob("etc/systemd/system/*.wants/*"):
            link.unlink()
        for path, text in {
            "etc/hosts": f"127.0.0.1 localhost {NODE}\n",
            "etc/hostname": NODE,
            "etc/slurm/slurm.conf": SLURM_CONF,
            "etc/slurm/cgroup.conf": "CgroupPlugin=cgroup/v1\n",
            "etc/systemd/system/ecosd.service.d/emulated.conf": f"[Service]\n{SHOW_EMULATED_CPU}\n",
        }.items():
            self.write(path, text)
        kernel = """--ro-bind /proc/cpuinfo /proc/cpuinfo --bind /sys/class/ecos-sim /sys/class/ecos-sim
                    --ro-bind /etc/likwid_topo.cfg /etc/likwid_topo.cfg"""
        node = boot(small(clusters=0, more=more), workload)
        super().__init__(node, cleanup, f"--bind {self.root} / --hostname {NODE}", kernel)
        self.shell("systemctl is-system-running --wait", check=False)
        self.shell(SET_UP)
        self.wait_until("sinfo -h -o %T | grep -x idle")

    def write(self, path, text, mode=0o644):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)
        (self.root / path).chmod(mode)

    def bring(self, packages, folder="root"):
        (self.root / folder).mkdir(exist_ok=True)
        for package in packages:
            shutil.copy(package, self.root / folder)

    def shell(self, script, user="root", **options):
        """In the user's home, with standard error among the output."""
        script = f"exec 2>&1; export DEBIAN_FRONTEND=noninteractive\n{script}"
        command = shlex.join(["bash", "-eo", "pipefail", "-c", script])
        return self.run("env", "-i", "/usr/sbin/runuser", "-l", user, "-c", command, **{"input": ""} | options)

    def wait_until(self, script):
        wait_for(lambda: self.shell(script, check=False).returncode == 0, timeout=60)

    def status(self):
        return json.loads(self.shell("ecosctl status --json").stdout)
