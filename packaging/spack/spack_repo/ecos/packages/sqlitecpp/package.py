from typing import List

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import depends_on, license, version


class Sqlitecpp(CMakePackage):
    """A C++ wrapper around SQLite."""

    homepage = "https://srombauts.github.io/SQLiteCpp/"
    git = "https://github.com/SRombauts/SQLiteCpp.git"

    license("MIT")

    version("3.2.1", tag="3.2.1")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("sqlite +column_metadata")

    def cmake_args(self) -> List[str]:
        return [self.define(f"SQLITECPP_{name}", False) for name in ["INTERNAL_SQLITE", "RUN_CPPLINT", "RUN_CPPCHECK"]]
