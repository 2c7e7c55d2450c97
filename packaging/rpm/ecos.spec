# For RHEL, Rocky and Alma 8 and 9. It has been built and installed on Debian only, and never on one of those.
# `scripts/package --rpm` builds it, and docs/operators/install.md explains the switches.
%bcond_without slurm
%bcond_without broker
%bcond_without system_libraries
%bcond_with likwid
%bcond_with xgboost
%bcond_with nlopt
%if 0%{?rhel} == 8
# The emulated node needs the headers of Linux 5.9.
%bcond_with fuse
%else
%bcond_without fuse
%endif

%global debug_package %{nil}
%global _lto_cflags %{nil}
# The site's Slurm may be another than that of the build, or no package at all; see `ecosctl rebuild-plugin`.
%global __requires_exclude ^libslurm
%global __provides_exclude_from ^(%{_libdir}|%{_prefix}/libexec)/ecos/
%global __brp_check_rpaths %{nil}
%define part() -DECOS_WITH_%1=%{expand:%%{?with_%2:ON}%%{!?with_%2:OFF}}

Name: ecos
Version: 0.2.0
Release: 1%{?dist}
Summary: Energy governor for HPC compute nodes
# ecosd and ecosctl link libcpupower, and ecos-likwid links LIKWID.
License: MIT AND GPL-2.0-only%{?with_likwid: AND GPL-3.0-or-later}
Source0: ecos-%{version}.tar.gz

%if 0%{?rhel} == 8
BuildRequires: gcc-toolset-12-gcc-c++ gcc-toolset-12-annobin-plugin-gcc
%else
BuildRequires: gcc-c++ >= 11, libstdc++-static
%endif
BuildRequires: cmake >= 3.20, make, kernel-tools-libs-devel, libcsv-devel
BuildRequires: pkgconfig(hwloc) >= 2.1, pkgconfig(libmicrohttpd), pkgconfig(libsystemd), pkgconfig(sqlite3) >= 3.26
BuildRequires: pkgconfig(yaml-cpp) >= 0.6.3
%if %{with system_libraries}
BuildRequires: date-devel, sqlitecpp-devel
BuildRequires: cli11-devel >= 2.1, expected-devel, fmt-devel >= 8.1, json-devel >= 3.11, prometheus-cpp-devel
%endif
%if %{with slurm} && ! %{defined slurm_prefix}
BuildRequires: slurm-devel
%endif
%{?with_broker:BuildRequires: pkgconfig(libcurl) >= 7.61, pkgconfig(muparser), pkgconfig(pugixml) >= 1.11, pkgconfig(zlib)}
%{?with_likwid:BuildRequires: likwid-devel}
%{?with_fuse:BuildRequires: pkgconfig(fuse3)}
%{?with_nlopt:BuildRequires: pkgconfig(nlopt)}
Requires(post): coreutils
Recommends: tzdata

%description
The daemon ecosd lowers CPU frequencies while that saves energy within a
slowdown budget, and serves energy to Prometheus. ecosctl inspects and steers
it, and reports the energy of jobs. Installing starts nothing, and the default
config only observes.

%if %{with slurm}
%package slurm
Summary: Energy options and reports for Slurm jobs
License: GPL-2.0-or-later
Recommends: ecos = %{version}-%{release}

%description slurm
This SPANK plugin adds --ecos to srun, sbatch and salloc, and prints each job's
energy. "ecosctl rebuild-plugin" fits it to the site's Slurm. Installing changes
no Slurm file.
%endif

%package tools
Summary: Simulator, benchmarks and dashboards for ECOS
License: MIT AND GPL-2.0-only
Recommends: ecos = %{version}-%{release}

%description tools
ecos-sim emulates HPC nodes, and ecos-bench measures what ECOS saves on a real
one. The dashboards and alerts are for Prometheus and Grafana.

%if %{with broker}
%package broker
Summary: Chooses where HPC jobs run, by time, energy and core-hours
License: MIT

%description broker
ecos-broker ranks the sites and node types for an sbatch script or a QCG job.
It also plans jobs from benchmarks, and submits them.
%endif

%package devel
Summary: C++ library that ranks allocations by time, energy and core-hours
License: MIT
%{?with_system_libraries:Requires: expected-devel fmt-devel json-devel}

%description devel
The ranking of ecos-broker as a static library with headers, a CMake package
and an example.

%prep
%setup -q

%build
%if 0%{?rhel} == 8
. /opt/rh/gcc-toolset-12/enable
%endif
export CFLAGS="%{optflags}" CXXFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags}"
cmake -S . -B build -DCMAKE_BUILD_TYPE=None -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=16 \
  -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBDIR=%{_libdir} %{?slurm_prefix:-DCMAKE_PREFIX_PATH=%{slurm_prefix}} \
  -DECOS_TESTS=OFF -DECOS_BENCHMARKS=OFF -DECOS_WITH_MPI=OFF \
  %{part SLURM slurm} %{part BROKER broker} %{part LIKWID likwid} %{part XGBOOST xgboost} %{part NLOPT nlopt} \
  %{part FUSE fuse}
cmake --build build %{?_smp_mflags}

%install
# The packages are CMake's components, as Debian's are. rpmbuild may yet compress the man pages, and whole folders are
# named below.
for component in daemon slurm tools broker library; do
  DESTDIR=%{buildroot} cmake --install build --component $component
  sed -E 's,/man/man.*,&*,; \,/ecos/(docs|dashboards|examples)/|/(include|cmake)/ecos/,d' \
    build/install_manifest_$component.txt >$component.files
done
mkdir -p %{buildroot}%{_sysconfdir}/ecos

%post
# The config belongs to no package, or an upgrade would replace one that was never edited and so turn on new features.
if [ "$1" -eq 1 ] && [ ! -e %{_sysconfdir}/ecos/ecosd.yaml ]; then
  install -m 644 %{_datadir}/ecos/ecosd.yaml %{_sysconfdir}/ecos/ecosd.yaml
fi
if [ -d /run/systemd/system ]; then systemctl daemon-reload || :; fi

%preun
if [ "$1" -eq 0 ]; then
  if [ -d /run/systemd/system ]; then systemctl disable --now --quiet ecosd.service || :; fi
  # A daemon that was started by hand still runs, and is told to lift its caps.
  ecosctl restore 2>/dev/null || ecosctl pause || echo "ecos: a cap may be left; a reboot clears it" >&2
fi

%postun
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || :
  if [ "$1" -ge 1 ]; then systemctl try-restart ecosd.service || :; fi
fi

%files -f daemon.files
%license LICENSE
%dir %{_sysconfdir}/ecos
%dir %{_datadir}/ecos
%dir %{_datadir}/doc/ecos
%{_datadir}/doc/ecos/docs
%dir %{_prefix}/libexec/ecos
%dir %{_prefix}/lib/systemd/system/ecosd.service.d

%if %{with slurm}
%files slurm -f slurm.files
%license LICENSE
%dir %{_datadir}/ecos
%dir %{_libdir}/ecos
%dir %{_prefix}/libexec/ecos
%endif

%files tools -f tools.files
%license LICENSE
%dir %{_datadir}/ecos
%dir %{_prefix}/libexec/ecos
%{_datadir}/ecos/dashboards

%if %{with broker}
%files broker -f broker.files
%license LICENSE
%dir %{_datadir}/ecos
%dir %{_datadir}/ecos/examples
%{_datadir}/ecos/examples/broker
%endif

%files devel -f library.files
%license LICENSE
%dir %{_datadir}/ecos
%dir %{_datadir}/ecos/examples
%{_datadir}/ecos/examples/library
%{_includedir}/ecos
%{_libdir}/cmake/ecos
