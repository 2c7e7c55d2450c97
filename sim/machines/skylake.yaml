# Two Xeon Gold 6148 with SMT. The figures are plausible, not measured.
cpu: {vendor: intel, family: 6, model: 85, name: Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz}
sockets: 2
cores: 20
threads: 2
clocks: {driver: intel_pstate, min: 1.0GHz, nominal: 2.4GHz, all_core: 3.1GHz, max: 3.7GHz, turbo_cores: 2}
uncore: {min: 1.2GHz, max: 2.4GHz}
events:
  stalls: {code: 0xA3, umask: 0x06, cmask: 6}
  misses: {code: 0x2E, umask: 0x41}
  flops: {code: 0xC7, umask: 0xFF}
memory: {bandwidth: 100GB/s, latency: 90ns, knee: 6}
power: {uncore: 45W, core_linear: 1.0W, core_cubic: 0.07W, traffic: 0.15W, dram_idle: 8W, dram_traffic: 0.2W}
