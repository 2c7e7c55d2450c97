#include "ecos/protocol/jobs/job_messages.hpp"

namespace ecos {

ECOS_JSON_FIELDS(extern, JobFacts, job, restart, het_job, array_job, array_task, uid, user, account, cluster, partition,
                 name, node, nodes, gpus)
ECOS_JSON_FIELDS(extern, GpuSlot, position, file)
ECOS_JSON_FIELDS(extern, SlurmNode, cpus, usable_cpus, threads_per_core, deals_out_gpus)
ECOS_JSON_FIELDS(extern, Allocation, facts, age, suspended, ended, whole_node, cores, gpus, node)
ECOS_JSON_FIELDS(extern, Questions, job, cores, gpus, node)
ECOS_JSON_FIELDS(extern, JobStart, job, flags, environment, gpus)
ECOS_JSON_FIELDS(extern, StepStart, facts, step, pid, whole_job, passive, cpu_freq, job_cores, step_cores, cpu_count,
                 cpuset, flags, environment, gpus, job_options, asks_controller)
ECOS_JSON_FIELDS(extern, StepAdmission, cpus, confirmed, questions)
ECOS_JSON_FIELDS(extern, StepEnd, job, step, exit_status)
ECOS_JSON_FIELDS(extern, JobFigures, record, shared_records)
ECOS_JSON_FIELDS(inline, AgainstFullSpeed, now, full_speed, relative)
ECOS_JSON_FIELDS(extern, JobView, record, progress, progress_at_s, first_progress, first_progress_at_s,
                 estimated_remaining_s, clock_hz, stall_ratio, instructions_per_s, power_w, suspended)

}  // namespace ecos
