"""New Debian systems in folders, and packages of other Debian releases. Each is made once for a build folder."""
import contextlib
import fcntl
import shlex
import shutil

from harness import BUILD, SOURCE, run

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
ENTER = """
mount --bind "$0" "$0"; cd "$0"; mount -t proc proc proc
for path in /sys /dev {shared}; do mkdir -p ".$path"; mount --rbind "$path" ".$path"; done
exec chroot . env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive bash -ec "$1"
"""
INSTALL = "apt-get install -y -qq --no-install-recommends"


def packages_for(*purposes):
    script = 'source "$0"; for purpose; do packages_for "$purpose"; done'
    return " ".join(run("bash", "-c", script, SOURCE / "scripts/lib.sh", *purposes).stdout.split())


@contextlib.contextmanager
def locked(name):
    """A folder in the build tree, for one test at a time."""
    home = BUILD / name
    home.mkdir(exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield home


def once(name, make, recipe=""):
    """The folder that `make` has filled. It is made anew if the recipe has changed."""
    with locked(name) as home:
        made, stamp = home / "made", home / "recipe"
        if not stamp.exists() or stamp.read_text() != recipe:
            stamp.unlink(missing_ok=True)
            shutil.rmtree(made, ignore_errors=True)
            made.mkdir()
            make(made)
            stamp.write_text(recipe)
        return made


def mirror():
    source = ["--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian", "Identifier: Packages"]
    return run("apt-get", "indextargets", *source).stdout.split()[0]


def inside(root, script, shared=(), **options):
    """Runs a script there, with the `shared` folders of this machine at their own paths."""
    enter = ENTER.format(shared=shlex.join(map(str, shared)))
    return run("unshare", "-mpf", "--kill-child", "sh", "-ec", enter, root, script, **{"timeout": 3000} | options)


def install_quietly(root, packages):
    """Starts no service."""
    policy = root / "usr/sbin/policy-rc.d"
    policy.write_text("#!/bin/sh\nexit 101\n")
    policy.chmod(0o755)
    inside(root, f"{INSTALL} {packages}; apt-get clean")
    policy.unlink()


def debian(release):
    """A minimal system."""

    def make(root):
        run("unshare", "-m", "debootstrap", "--variant=minbase", release, root, mirror(), timeout=900)
        for name in ["resolv.conf", "hosts"]:
            shutil.copy(f"/etc/{name}", root / "etc")
        (root / "etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
        inside(root, "apt-get clean")

    return once(f"debian-{release}", make)


def copy(root, folder):
    run("cp", "-a", f"{root}/.", folder)
    return folder


def unpacked(release, *packages):
    """The files of those packages, without what they depend on."""

    def make(home):
        for name in ["lists/partial", "cache", "empty"]:
            (home / name).mkdir(parents=True)
        (home / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror()} {release} main\n")
        private = {
            "Dir::Etc::SourceList": home / "sources.list",
            "Dir::Etc::SourceParts": home / "empty",
            "Dir::State::Lists": home / "lists",
            "Dir::State::Status": "/dev/null",
            "Dir::Cache": home / "cache",
        }
        apt = ["apt-get", *(f"-o{key}={value}" for key, value in private.items())]
        run(*apt, "update", "--error-on=any")
        run(*apt, "download", *packages, cwd=home)
        for package in home.glob("*.deb"):
            run("dpkg-deb", "-x", package, home)

    return once(f"packages-{release}", make, " ".join(packages)) / "usr"
