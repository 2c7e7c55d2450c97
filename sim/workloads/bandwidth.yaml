# Large matrix products, streamed from memory. Six threads saturate a Haswell socket.
phases:
  - {cpi: 0.45, misses_per_1000: 50, parallel_misses: 20, flops_per_instruction: 0.5}
