// All that the plugin's machine code assumes of Slurm's headers. Both the plugin and its loader compile this, so no
// loader can be built for a Slurm that would misunderstand the plugin. Include it after slurm/spank.h.
#pragma once

// NOLINTBEGIN(modernize-deprecated-headers): the loader is C.
#include <assert.h>
#include <stddef.h>
// NOLINTEND(modernize-deprecated-headers)

#define ECOS_ASSUME(fact) static_assert(fact, "this Slurm has changed its plugin interface; build ECOS against it")

ECOS_ASSUME(S_JOB_UID == 0 && S_JOB_ID == 2 && S_JOB_STEPID == 3 && S_JOB_NODEID == 5);
ECOS_ASSUME(S_JOB_LOCAL_TASK_COUNT == 6 && S_JOB_NCPUS == 8 && S_TASK_EXIT_STATUS == 13 && S_TASK_PID == 14);
ECOS_ASSUME(S_JOB_ALLOC_CORES == 25 && S_STEP_ALLOC_CORES == 27 && S_SLURM_RESTART_COUNT == 29);
ECOS_ASSUME(S_JOB_ARRAY_ID == 30 && S_JOB_ARRAY_TASK_ID == 31);
ECOS_ASSUME(S_CTX_LOCAL == 1 && S_CTX_REMOTE == 2 && S_CTX_ALLOCATOR == 3 && S_CTX_SLURMD == 4);
ECOS_ASSUME(ESPANK_SUCCESS == 0 && ESPANK_NOSPACE == 3005);
ECOS_ASSUME(offsetof(struct spank_option, has_arg) == 3 * sizeof(char*));
ECOS_ASSUME(sizeof(struct spank_option) == 4 * sizeof(char*) + 2 * sizeof(int));
