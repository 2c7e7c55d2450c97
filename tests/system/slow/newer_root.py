"""A Debian sid with its compiler, libraries and Slurm."""
import re
import shutil

from harness import BUILD, SOURCE, run
from roots import copy, debian, inside, install_quietly, locked, once, packages_for

PACKAGES = """slurmctld slurmd slurm-client slurmdbd mariadb-server munge iproute2 procps hostname bsdutils
              util-linux-extra libgtest-dev libgmock-dev librapidcheck-dev libpfm4-dev python3-pytest man-db"""


def sid():
    packages = f"{packages_for('build')} {' '.join(PACKAGES.split())}"
    return once("sid", lambda root: install_quietly(copy(debian("sid"), root), packages), packages)


def add_libraries(root):
    """Those of this machine's that the programs need and sid lacks."""
    programs = [BUILD / "bin" / name for name in ["ecosd", "ecosctl", "ecos-sim", "ecos-metrics"]]
    for name, path in set(re.findall(r"(\S+) => (/\S+)", run("ldd", *programs).stdout)):
        if not (place := root / "usr/lib/x86_64-linux-gnu" / name).exists():
            shutil.copy(path, place)


def newer_slurm():
    """The root, and the plugin as an operator would rebuild it there."""
    root = sid()
    with locked("sid-plugin") as home:
        add_libraries(root)
        inside(root, f"{BUILD}/bin/ecosctl rebuild-plugin --output {home}", shared=[SOURCE, BUILD])
    return root, home / "spank_ecos.so"
