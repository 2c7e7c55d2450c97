from pathlib import Path
from typing import List

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import conflicts, depends_on, license, requires, variant, version

PARTS = ["slurm", "broker", "likwid", "xgboost", "fuse", "nlopt", "mpi"]


class Ecos(CMakePackage):
    """Saves energy on HPC nodes inside a slowdown budget, with a Slurm plugin and a broker for jobs."""

    # The clone that holds this recipe.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")

    version("main", branch="main")

    variant("slurm", default=True, description="The Slurm plugin; declare the site's Slurm as an external")
    variant("broker", default=True, description="ecos-broker")
    variant("likwid", default=False, description="Count through LIKWID as well as through perf")
    variant("xgboost", default=False, when="+broker", description="Predict queue waits from a site's history")
    variant("fuse", default=False, description="The emulated node of ecos-sim; needs the headers of Linux 5.9")
    variant("nlopt", default=False, description="ecos-sim fit")
    variant("mpi", default=False, description="The all-to-all kernel of ecos-bench")

    requires("platform=linux")
    conflicts("%gcc@:10", msg="ECOS needs GCC 11 or later")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("cli11@2.1:")
    depends_on("date@3:")
    depends_on("fmt@8.1: +shared")
    depends_on("hwloc@2.1:")
    depends_on("libcpupower")
    depends_on("libcsv")
    depends_on("libmicrohttpd")
    depends_on("nlohmann-json@3.11:")
    depends_on("prometheus-cpp")
    depends_on("sqlite@3.26:")
    depends_on("sqlitecpp@3.1:")
    depends_on("systemd")
    depends_on("tl-expected")
    depends_on("yaml-cpp@0.6.3:")

    depends_on("slurm", when="+slurm")
    depends_on("curl@7.61:", when="+broker")
    depends_on("muparser@2.2.6:", when="+broker")
    depends_on("pugixml@1.11:", when="+broker")
    depends_on("zlib-api", when="+broker")
    depends_on("likwid@5.2:", when="+likwid")
    depends_on("xgboost@1.6:", when="+xgboost")
    depends_on("libfuse@3:", when="+fuse")
    depends_on("nlopt", when="+nlopt")
    depends_on("mpi", when="+mpi")

    def cmake_args(self) -> List[str]:
        arguments = [self.define("ECOS_TESTS", False), self.define("ECOS_BENCHMARKS", False)]
        return arguments + [self.define(f"ECOS_WITH_{part.upper()}", self.spec.satisfies(f"+{part}")) for part in PARTS]
