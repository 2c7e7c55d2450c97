# Integer code with dependent loads, as in a graph search. It stalls much and still gains from a faster clock.
phases:
  - {cpi: 0.8, misses_per_1000: 12, parallel_misses: 1}
