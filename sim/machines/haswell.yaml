# The node of the ComPat report: two Xeon E5-2697 v3. Bandwidth and power are chosen to give the report's findings,
# saturation at six threads and about 28% saved, and are not measurements.
cpu: {vendor: intel, family: 6, model: 63, name: Intel(R) Xeon(R) CPU E5-2697 v3 @ 2.60GHz}
sockets: 2
cores: 14
threads: 1
clocks:
  driver: acpi-cpufreq
  min: 1.2GHz
  nominal: 2.6GHz
  max: 2.6GHz
  table: [2.6GHz, 2.5GHz, 2.4GHz, 2.3GHz, 2.2GHz, 2.1GHz, 2.0GHz, 1.9GHz, 1.8GHz, 1.7GHz, 1.6GHz, 1.5GHz, 1.4GHz,
          1.3GHz, 1.2GHz]
events:
  stalls: {code: 0xA3, umask: 0x05, cmask: 5}
  misses: {code: 0x2E, umask: 0x41}
memory: {bandwidth: 50GB/s, latency: 85ns, knee: 8}
power: {uncore: 33W, core_linear: 1.45W, core_cubic: 0.085W, traffic: 0.2W, dram_idle: 6W, dram_traffic: 0.22W}
