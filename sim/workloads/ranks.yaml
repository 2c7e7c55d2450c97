# An MPI job that streams from memory. Every other rank has about half of the work, and polls until the rest reach the
# barrier; then all poll for the network. The polling loop's timers do a little floating-point work.
phases:
  - cpi: 0.45
    misses_per_1000: 50
    parallel_misses: 20
    flops_per_instruction: 0.7
    rank_loads: [1, 0.55, 0.97, 0.5]
    waiting: 15%
    polling_ipc: 2
    polling_flops_per_instruction: 0.0001
