"""A Debian sid with its Slurm, in which the built programs and a plugin for that Slurm run."""
import fcntl
import json
import re
import shlex
import shutil

from harness import BUILD, SOURCE, run

HOME = BUILD / "slurm-sid"
PACKAGES = """slurmctld slurmd slurm-client slurmdbd libslurm-dev mariadb-server munge iproute2 procps hostname jq
              bsdutils util-linux-extra"""


def build_plugin(headers, plugin):
    """With the compiler and the flags that CMake uses for it."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    words = next(shlex.split(each["command"]) for each in commands if "spank_ecos.dir" in each["command"])
    sources = [path for path in sorted(SOURCE.glob("plugin-slurm/*.cpp")) if path.name != "admin_comment.cpp"]
    plugin.with_suffix(".cpp").write_text("".join(f'#include "{path}"\n' for path in sources))
    # -I is searched before the installed headers, and does not hide warnings.
    compiler = [*words[: words.index("-o")], f"-I{headers}", "-O0"]
    libraries = [BUILD / f"lib/libecos_{name}.a" for name in ["protocol", "process", "files", "base"]]
    linking = ["-shared", f"-Wl,--version-script={SOURCE}/plugin-slurm/exports.map,-z,nodelete", *libraries, "-lfmt"]
    run(*compiler, plugin.with_suffix(".cpp"), *linking, "-o", plugin)
    run(*compiler, "-fsyntax-only", SOURCE / "plugin-slurm/admin_comment.cpp")


def install(root):
    source = ["--format", "$(REPO_URI)", "Origin: Debian", "Identifier: Packages"]
    mirror = run("apt-get", "indextargets", *source, "Label: Debian").stdout.split()[0]
    shutil.rmtree(root, ignore_errors=True)
    run("unshare", "-m", "debootstrap", "--variant=minbase", "sid", root, mirror, timeout=900)
    for name in ["resolv.conf", "hosts"]:
        shutil.copy(f"/etc/{name}", root / "etc")
    (root / "etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
    (root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
    (root / "usr/sbin/policy-rc.d").chmod(0o755)
    # debootstrap has just fetched the lists of packages.
    apt = f"apt-get install -y -qq --no-install-recommends {' '.join(PACKAGES.split())}"
    enter = 'cd "$0"; mount -t proc proc proc; mount --rbind /dev dev; chroot . sh -ec "$1"'
    quiet = "export DEBIAN_FRONTEND=noninteractive; "
    run("unshare", "-mpf", "--kill-child", "sh", "-ec", enter, root, quiet + apt, timeout=900)


def add_libraries(root):
    """Those of this machine's that the programs need and sid lacks."""
    programs = [BUILD / "bin" / name for name in ["ecosd", "ecosctl", "ecos-sim", "ecos-metrics"]]
    for name, path in set(re.findall(r"(\S+) => (/\S+)", run("ldd", *programs).stdout)):
        if not (place := root / "usr/lib/x86_64-linux-gnu" / name).exists():
            shutil.copy(path, place)


def newer_slurm():
    """The root and the plugin. The root is made once for each build folder."""
    HOME.mkdir(exist_ok=True)
    root, plugin = HOME / "root", HOME / "lib/spank_ecos.so"
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (HOME / "include").exists():
            install(root)
            shutil.copytree(root / "usr/include/slurm", HOME / "include/slurm")
        add_libraries(root)
        if not plugin.exists() or plugin.stat().st_mtime < (BUILD / "lib/spank_ecos.so").stat().st_mtime:
            plugin.parent.mkdir(exist_ok=True)
            build_plugin(HOME / "include", plugin)
    return root, plugin
