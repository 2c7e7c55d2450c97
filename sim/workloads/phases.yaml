# A program that streams, computes, and streams again.
phases:
  - {length: 9s, cpi: 0.45, misses_per_1000: 50, parallel_misses: 20, flops_per_instruction: 0.5}
  - {length: 4s, cpi: 0.4, misses_per_1000: 0.1, parallel_misses: 4, flops_per_instruction: 1.2}
