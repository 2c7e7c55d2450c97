# LIKWID is GPL-3.0-or-later and libcpupower GPL-2.0-only, so this program does not link clocks/.
add_executable(ecos-likwid layout.cpp main.cpp registers.cpp session.cpp)
target_link_libraries(ecos-likwid PRIVATE ecos_process CLI11::CLI11 found::likwid)
