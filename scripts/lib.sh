# shellcheck shell=bash
# What the scripts share: the packages that each purpose needs, installing them, and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${ECOS_BUILD:-$root/build}
export PATH=$build/bin:$PATH:/usr/sbin:/sbin

# Compiling each folder as one file takes a third of the time.
unity=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=16)
# A test must not pass because its part was left out.
# shellcheck disable=SC2034
all_parts=(-DECOS_WITH_{LIKWID,SLURM,FUSE,NLOPT,BROKER,XGBOOST,MPI}"=ON")

packages_for() {
  case $1 in
    build)
      echo g++ cmake ninja-build pkg-config likwid libcpupower-dev libsystemd-dev prometheus-cpp-dev libyaml-cpp-dev \
        libhwloc-dev libcli11-dev libfmt-dev nlohmann-json3-dev libexpected-dev libfuse3-dev libnlopt-dev jq \
        libslurm-dev libpugixml-dev libsqlite3-dev libxgboost-dev zlib1g-dev libcurl4-openssl-dev \
        libmicrohttpd-dev libsqlitecpp-dev libhowardhinnant-date-dev libcsv-dev libmuparser-dev tzdata
      ;;
    test)
      echo libgtest-dev libgmock-dev librapidcheck-dev libpfm4-dev python3-pytest linux-cpupower \
        libbenchmark-dev libopenmpi-dev openmpi-bin systemd bubblewrap procps libfaketime man-db time openssh-server openssh-client \
        chromium chromium-driver python3-selenium
      packages_for cluster
      ;;
    full) echo debootstrap qemu-system-x86 busybox-static cpio make kmod xz-utils slurmdbd mariadb-server ;;
    rpm) echo rpm make ;;
    cluster) echo slurmctld slurmd slurm-client munge iproute2 prometheus util-linux ;;
    package) echo debhelper build-essential lintian ;;
    lint) echo clang-format-22 clang-tidy-22 shellcheck flake8 mypy git ;;
  esac
}

say() { printf '\033[1m%s\033[0m\n' "$*" | if [ -t 2 ]; then cat; else sed 's/\x1b\[[01]m//g'; fi >&2; }

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

# Installs whatever is missing of the packages for the purposes given. No service is started or left enabled.
install_for() {
  local purpose package missing=()
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian, so nothing is installed. docs/operators/install.md lists what the build needs."
    return
  fi
  for package in $(for purpose; do packages_for "$purpose"; done | tr ' ' '\n' | sort -u); do
    # SchedMD's own headers conflict with Debian's.
    if [ "$package" = libslurm-dev ] && is_installed slurm-smd-dev; then continue; fi
    is_installed "$package" || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  say "Installing with apt-get, without starting any service: ${missing[*]}"
  if [ "$(id -u)" -ne 0 ] && ! { command -v sudo >/dev/null && sudo -v; }; then
    say "That needs root. Ask an administrator to run: apt-get install --no-install-recommends ${missing[*]}"
    exit 1
  fi
  as_root bash "$root/scripts/install-packages" "${missing[@]}"
}

# Configures with the given CMake options and builds, showing the log only if that fails.
build_with() {
  local generator=()
  if [ ! -e "$build/CMakeCache.txt" ]; then
    generator=("${unity[@]}")
    if command -v ninja >/dev/null; then generator+=(-G Ninja); fi
  fi
  say "Building in $build (a few minutes the first time)"
  mkdir -p "$build"
  if ! { cmake -S "$root" -B "$build" "${generator[@]}" "$@" && cmake --build "$build" --parallel "$(nproc)"; } \
    >"$build/build.log" 2>&1; then
    tail -n 60 "$build/build.log" >&2
    exit 1
  fi
  grep -F 'Leaving out' "$build/build.log" >&2 || true
}

# Builds the programs. The tests are built only if they have been before.
build_for_use() {
  if [ -e "$build/CMakeCache.txt" ]; then build_with; else build_with -DECOS_TESTS=OFF -DECOS_BENCHMARKS=OFF; fi
}
