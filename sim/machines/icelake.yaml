# Two Xeon Platinum 8360Y without SMT, held at 2.8 GHz.
cpu: {vendor: intel, family: 6, model: 106, name: Intel(R) Xeon(R) Platinum 8360Y CPU @ 2.40GHz}
sockets: 2
cores: 36
threads: 1
memory_domains: 2
clocks: {driver: intel_cpufreq, min: 1.0GHz, nominal: 2.4GHz, max: 2.8GHz}
events:
  stalls: {code: 0xA3, umask: 0x06, cmask: 6}
  misses: {code: 0x2E, umask: 0x41}
memory: {bandwidth: 150GB/s, latency: 90ns, knee: 4}
power: {uncore: 90W, core_linear: 1.0W, core_cubic: 0.07W, traffic: 0.3W, dram_idle: 6W, dram_traffic: 0.1W}
