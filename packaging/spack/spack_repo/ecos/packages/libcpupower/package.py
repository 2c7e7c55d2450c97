from typing import List

from spack_repo.builtin.build_systems.makefile import MakefilePackage

from spack.package import depends_on, license, version


class Libcpupower(MakefilePackage):
    """The Linux kernel's library for CPUFreq. It reads and writes sysfs, so it need not match the running kernel."""

    homepage = "https://www.kernel.org/"
    url = "https://cdn.kernel.org/pub/linux/kernel/v6.x/linux-6.6.41.tar.xz"

    license("GPL-2.0-only")

    # The checksum is that of Spack's own linux-perf.
    version("6.6.41", sha256="9ec99c578158ab85d99b37791a76643d2ea4c3f72ecbef7b5eb6d60f3de032ef")

    depends_on("c", type="build")

    build_directory = "tools/power/cpupower"
    build_targets = ["libcpupower", "DEBUG=false"]

    @property
    def install_targets(self) -> List[str]:
        return ["install-lib", "DEBUG=false", f"libdir={self.prefix.lib}", f"includedir={self.prefix.include}"]
