# Two Xeon Platinum 8360Y without SMT, held at 2.8 GHz. Bandwidth and power come from `ecos-sim fit` on the LULESH
# sweeps of Afzal, Hager and Wellein (doi:10.5281/zenodo.14056332).
cpu: {vendor: intel, family: 6, model: 106, name: Intel(R) Xeon(R) Platinum 8360Y CPU @ 2.40GHz}
sockets: 2
cores: 36
threads: 1
memory_domains: 2
clocks: {driver: intel_cpufreq, min: 1.0GHz, nominal: 2.4GHz, max: 2.8GHz}
uncore: {min: 0.8GHz, max: 2.2GHz, power_share: 62%}
events:
  stalls: {code: 0xA3, umask: 0x06, cmask: 6}
  misses: {code: 0x2E, umask: 0x41}
  flops: {code: 0xC7, umask: 0xFF}
memory: {bandwidth: 153.6GB/s, latency: 90ns, knee: 3.87}
power: {uncore: 81.1W, core_linear: 0.578W, core_cubic: 0.1408W, traffic: 0.535W, dram_idle: 4.96W,
        dram_traffic: 0.133W, stalled: 51%}
