# Two EPYC 7742 with SMT: three clocks, the top one meaning boost, and no DRAM meter. The figures are plausible,
# not measured.
cpu: {vendor: amd, family: 23, model: 49, name: AMD EPYC 7742 64-Core Processor}
sockets: 2
cores: 64
threads: 2
memory_domains: 4
clocks:
  driver: acpi-cpufreq
  min: 1.5GHz
  nominal: 2.25GHz
  all_core: 2.8GHz
  max: 3.4GHz
  table: [2.25GHz, 2.0GHz, 1.5GHz]
events:
  stalls: {code: 0xAE, umask: 0x02}
  misses: {code: 0x43, umask: 0x48}
  flops: {code: 0x03, umask: 0x0F}
memory: {bandwidth: 160GB/s, latency: 105ns, knee: 6}
power: {uncore: 70W, core_linear: 0.45W, core_cubic: 0.05W, traffic: 0.15W, dram_idle: 10W, dram_traffic: 0.2W}
meters: {dram: false, range: 65532J}
