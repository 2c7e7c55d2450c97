"""Today's packages and the released ones, each built once for its sources."""
import hashlib
import os
import shutil

import pytest
from harness import SOURCE, run
from roots import once

RELEASE = "ce95893"


def product_state():
    """Changes with every file that is compiled or run."""
    names = run("git", "-C", SOURCE, "ls-files", "-coz", "--exclude-standard", ":!tests", ":!*.md").stdout.split("\0")
    paths = [path for name in sorted(names) if (path := SOURCE / name).is_file()]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def build_in(home, source, *flags):
    run(source / "scripts/package", *flags, env=os.environ | {"ECOS_BUILD": str(home)}, timeout=3000)


def debs():
    return sorted(once("debs", lambda home: build_in(home, SOURCE), product_state()).glob("packages/*.deb"))


def rpms():
    """With the spec's defaults, which lack LIKWID, XGBoost and NLopt, and without FUSE as on RHEL 8."""
    flags = ["--rpm", "--without", "fuse", "--define", "optflags -O0"]
    made = once("rpm", lambda home: build_in(home, SOURCE, *flags), product_state())
    return sorted(path for path in made.glob("rpms/*.rpm") if ".src." not in path.name)


def released_debs():
    if run("git", "-C", SOURCE, "cat-file", "-e", RELEASE, check=False).returncode != 0:
        pytest.skip("this checkout lacks the released commit")

    def make(home):
        run("git", "-C", SOURCE, "archive", "-o", home / "source.tar", RELEASE)
        shutil.unpack_archive(home / "source.tar", home / "source")
        build_in(home, home / "source")

    return sorted(once("released", make, RELEASE).glob("packages/*.deb"))
