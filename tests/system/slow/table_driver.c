// SPDX-License-Identifier: MIT
// A CPUFreq driver without hardware, so that the kernel's real CPUFreq core can run in a virtual machine.
// Each pair of CPUs shares a policy.
#include <linux/cpufreq.h>
#include <linux/module.h>

static struct cpufreq_frequency_table table[] = {
    {.frequency = 2600000},
    {.frequency = 2000000},
    {.frequency = 1600000},
    {.frequency = 1200000},
    // The kernel looks for this.
    {.frequency = CPUFREQ_TABLE_END},
};

static int start_policy(struct cpufreq_policy* policy) {
  cpumask_set_cpu(policy->cpu ^ 1, policy->cpus);
  policy->freq_table = table;
  policy->cur = table[0].frequency;
  policy->cpuinfo.transition_latency = 10000;
  return 0;
}

static int set_entry(struct cpufreq_policy* policy, unsigned int index) { return 0; }

static struct cpufreq_driver driver = {
    .name = "table",
    .init = start_policy,
    .verify = cpufreq_generic_frequency_table_verify,
    .target_index = set_entry,
    .attr = cpufreq_generic_attr,
};

static int __init load(void) { return cpufreq_register_driver(&driver); }

module_init(load);
MODULE_LICENSE("Dual MIT/GPL");
