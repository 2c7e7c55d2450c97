"""Installs ECOS into a new Debian root, as an operator would, and runs the main job there."""
import fcntl
import json
import re
import shutil

import pytest
from harness import BUILD, SOURCE, run

ENTER = """
mount --bind "$0" "$0"; cd "$0"; mount -t proc proc proc; mount --rbind /sys sys; mount --rbind /dev dev
exec chroot . env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive bash -ec "$1"
"""
CAPPED = "grep -qv 2600000 /sys/devices/system/cpu/cpu*/cpufreq/scaling_max_freq"
MAIN_JOB = """
mkdir -p /etc/ecos; echo 'mode: control' >/etc/ecos/ecosd.yaml
unshare -n ecos-sim node -- bash -ec '
  ecosd & until ecosctl status 2>/dev/null | grep -q likwid; do sleep 0.1; done
  ecos-sim work bandwidth --seconds 8 --json; kill $!; wait'
"""


@pytest.fixture
def inside(root, folder):
    """Runs scripts in a new minimal Debian, which the folder holds."""
    image = BUILD / "clean-root.tar"
    with (BUILD / "clean-root.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not image.exists():
            source = ["--format", "$(REPO_URI)", "Origin: Debian", "Codename: bookworm", "Identifier: Packages"]
            mirror = run("apt-get", "indextargets", *source).stdout.split()[0]
            run("unshare", "-m", "debootstrap", "--variant=minbase", "bookworm", folder / "new", mirror, timeout=900)
            run("tar", "-C", folder / "new", "-cf", f"{image}.new", ".")
            shutil.move(f"{image}.new", image)
            shutil.rmtree(folder / "new")
    run("tar", "-C", folder, "-xf", image)
    for name in ["resolv.conf", "hosts"]:
        shutil.copy(f"/etc/{name}", folder / "etc")
    (folder / "etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
    return lambda script: run(
        "unshare", "-mpf", "--kill-child", "sh", "-ec", ENTER, folder, script, timeout=1400
    ).stdout


def assert_main_job_saves(inside):
    governed = json.loads(inside(MAIN_JOB))
    uncapped = json.loads(inside("ecos-sim node -- ecos-sim work bandwidth --seconds 8 --json"))
    assert governed["energy_j"] < 0.85 * uncapped["energy_j"] and governed["slowdown"] < 0.04


def test_the_packages(inside, folder):
    packages = run(SOURCE / "scripts/package", timeout=1400).stdout.split()
    for package in filter(lambda word: word.endswith(".deb"), packages):
        shutil.copy(package, folder / "tmp")
    assert re.search(r"slurm-wlm-basic-plugins \(<< \d+\.\d+\.", inside("dpkg-deb -f /tmp/ecos-slurm_*.deb Depends"))
    inside("apt-get update -qq; apt-get install -y -qq --no-install-recommends /tmp/*.deb")
    config = folder / "etc/ecos/ecosd.yaml"
    assert "\nmode: observe" in config.read_text() and "\nuncore: auto" in config.read_text()
    config.write_text("mode: observe\n")
    inside("dpkg -i /tmp/ecos_*.deb")
    assert config.read_text() == "mode: observe\n" and "ecosd.yaml" not in inside("dpkg-query -Wf '${Conffiles}' ecos")
    assert inside("find /etc -name '*ecos*' ! -path '/etc/ecos*'; grep -rl ecos /etc/slurm || true") == ""
    assert_main_job_saves(inside)

    # The daemon is killed with its caps in force, and then the package is removed.
    remove = f"ecosd & until {CAPPED}; do sleep 0.05; done; kill -KILL $!; wait; {CAPPED}; dpkg -r ecos; ! {CAPPED}"
    inside(f"echo 'policy: fixed' >>/etc/ecos/ecosd.yaml; unshare -n ecos-sim node -- bash -ec '{remove}'")


def test_a_build_from_a_git_url(inside, folder):
    run("git", "clone", "-q", "--bare", "--no-local", SOURCE, folder / "srv/ecos.git")
    inside("apt-get update -qq; apt-get install -y -qq --no-install-recommends git")
    output = inside("git clone -q file:///srv/ecos.git; cd ecos; scripts/run; cmake --install build; rm -r /ecos")
    assert re.search(r"Simulated: \d+\.\d% less energy|\d+ s \| socket 0", output)
    assert_main_job_saves(inside)
