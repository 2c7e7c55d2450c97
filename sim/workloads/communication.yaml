# All-to-all messages. The cores poll while they wait for the network.
phases:
  - {cpi: 0.6, misses_per_1000: 2, parallel_misses: 8, flops_per_instruction: 0.3, waiting: 70%}
