"""Runs a script on Debian's kernel under QEMU, with a real CPUFreq core and this machine's files, read-only."""
import fcntl
import pathlib
import re
import shutil

from harness import BUILD, SOURCE, run

HOME = BUILD / "guest"
MODULES = ["virtio_pci", "9pnet_virtio", "9p", "fuse"]
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in $(cat /modules/order); do insmod /modules/$module; done
options=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o $options,ro,cache=loose host /host
for kind in proc:proc sysfs:sys devtmpfs:dev tmpfs:run tmpfs:tmp; do mount -t ${{kind%:*}} none /host/${{kind#*:}}; done
mkdir -p /host/tmp/work /host/tmp/bin /host/tmp/lib /host/dev/shm /host/dev/pts
mount -t 9p -o $options work /host/tmp/work
mount -t 9p -o $options,ro,cache=loose bin /host/tmp/bin
mount -t 9p -o $options,ro,cache=loose lib /host/tmp/lib
ln -s /proc/self/fd /host/dev/fd
ip link set lo up
ip address add 127.0.0.2/8 dev lo
exec switch_root /host /bin/bash -c 'cd /tmp/work; PATH=/tmp/bin:/usr/sbin:/usr/bin {command} >output 2>&1
  echo $? >status; sync; echo o >/proc/sysrq-trigger; sleep 60'
"""


def prepare():
    """Unpacks the kernel privately and builds the driver against it, once for each build folder."""
    HOME.mkdir(exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (HOME / "driver/table_driver.ko").exists():
            release = re.search(r"Depends: linux-image-(\S+)", run("apt-cache", "depends", "linux-image-amd64").stdout)[
                1
            ]
            series = release.removesuffix("-amd64")
            run(
                "apt-get",
                "download",
                f"linux-image-{release}",
                f"linux-headers-{release}",
                f"linux-headers-{series}-common",
                "linux-kbuild-" + re.match(r"\d+\.\d+", release)[0],
                cwd=HOME,
            )
            for package in HOME.glob("*.deb"):
                run("dpkg-deb", "-x", package, HOME)
                package.unlink()
            run("depmod", "-b", HOME, release)
            headers = HOME / f"usr/src/linux-headers-{release}"
            (headers / "Makefile").write_text(f"include {HOME}/usr/src/linux-headers-{series}-common/Makefile\n")
            (HOME / "driver").mkdir(exist_ok=True)
            shutil.copy(SOURCE / "tests/system/slow/table_driver.c", HOME / "driver")
            (HOME / "driver/Makefile").write_text("obj-m := table_driver.o\n")
            run("make", "-C", headers, f"M={HOME}/driver", "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")
    return next((HOME / "boot").glob("vmlinuz-*"))


def run_in_guest(folder, command, system="/"):
    """Runs the command in `folder`, which the guest sees as /tmp/work, and returns its output if it succeeds."""
    kernel = prepare()
    root = folder / "initramfs"
    for name in ["bin", "modules", "host"]:
        (root / name).mkdir(parents=True)
    shutil.copy("/bin/busybox", root / "bin")
    needed = run(
        "modprobe", "-d", HOME, "-S", kernel.name.removeprefix("vmlinuz-"), "--show-depends", "-a", *MODULES
    ).stdout
    modules = [*dict.fromkeys(re.findall(r"^insmod (\S+)", needed, re.M)), HOME / "driver/table_driver.ko"]
    (root / "modules/order").write_text(
        " ".join(pathlib.Path(shutil.copy(module, root / "modules")).name for module in modules)
    )
    (root / "init").write_text(INIT.format(command=command))
    (root / "init").chmod(0o755)
    run("sh", "-c", "find . | cpio --quiet -o -H newc > ../initramfs.cpio", cwd=root)

    shares = [(system, "host", "on"), (folder, "work", "off")] + [(BUILD / name, name, "on") for name in ["bin", "lib"]]
    console = run(
        "qemu-system-x86_64",
        "-accel",
        "tcg",
        "-cpu",
        "max",
        "-smp",
        "4,sockets=1,cores=4",
        "-m",
        "2G",
        "-nic",
        "none",
        "-nographic",
        "-no-reboot",
        "-kernel",
        kernel,
        "-initrd",
        folder / "initramfs.cpio",
        "-append",
        "console=ttyS0 quiet panic=-1 cpufreq.default_governor=performance",
        *(
            word
            for path, tag, fixed in shares
            for word in [
                "-virtfs",
                f"local,path={path},mount_tag={tag},security_model=none,readonly={fixed},multidevs=remap",
            ]
        ),
        input="",
        timeout=900,
        errors="replace",
    ).stdout
    assert (folder / "status").exists(), console
    output = (folder / "output").read_text()
    assert (folder / "status").read_text() == "0\n", output
    return output
