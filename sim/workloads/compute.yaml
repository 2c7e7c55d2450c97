# Small matrix products that stay in the cache.
phases:
  - {cpi: 0.4, misses_per_1000: 0.1, parallel_misses: 4, flops_per_instruction: 1.2}
