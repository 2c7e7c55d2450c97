# The machine of ecos-sim demo: 8 of the 36 cores of each socket of sim/machines/icelake.yaml, with that share of its
# bandwidth and idle power. On a small host, reading all 72 emulated cores would take nearly half of each interval.
cpu: {vendor: intel, family: 6, model: 106, name: Small Ice Lake CPU @ 2.40GHz}
sockets: 2
cores: 8
clocks: {driver: intel_cpufreq, min: 1.0GHz, nominal: 2.4GHz, max: 2.8GHz}
events:
  stalls: {code: 0xA3, umask: 0x06, cmask: 6}
  misses: {code: 0x2E, umask: 0x41}
  flops: {code: 0xC7, umask: 0xFF}
memory: {bandwidth: 34.1GB/s, latency: 90ns, knee: 3.87}
power: {uncore: 18.0W, core_linear: 0.578W, core_cubic: 0.1408W, traffic: 0.535W, dram_idle: 1.10W,
        dram_traffic: 0.133W, stalled: 51%}
