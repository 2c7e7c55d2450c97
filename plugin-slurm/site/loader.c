// Slurm refuses a plugin that was built against another of its releases. `ecosctl rebuild-plugin` compiles this against
// the site's headers, and it hands each callback on to the installed plugin, ECOS_PLUGIN. So it needs nothing but a C
// compiler, and outlasts upgrades of ECOS.
#include <dlfcn.h>
#include <slurm/spank.h>

#include "spank_abi.h"

SPANK_PLUGIN(ecos, 1)

// An error would fail the job or drain the node, so jobs go on without a plugin that has gone.
static int forward(const char* name, spank_t handle, int count, char** words) {
  static void* plugin = NULL;
  static int tried = 0;
  if (tried++ == 0) {
    plugin = dlopen(ECOS_PLUGIN, RTLD_NOW | RTLD_LOCAL);
    if (plugin == NULL) slurm_error("ecos: %s", dlerror());
  }
  spank_f* const callback = plugin ? (spank_f*)dlsym(plugin, name) : NULL;
  return callback ? callback(handle, count, words) : ESPANK_SUCCESS;
}

#define ECOS_FORWARD(name) \
  int name(spank_t spank, int ac, char** argv) { return forward(#name, spank, ac, argv); }

ECOS_FORWARD(slurm_spank_init)
ECOS_FORWARD(slurm_spank_init_post_opt)
ECOS_FORWARD(slurm_spank_local_user_init)
ECOS_FORWARD(slurm_spank_task_post_fork)
ECOS_FORWARD(slurm_spank_task_exit)
ECOS_FORWARD(slurm_spank_exit)
ECOS_FORWARD(slurm_spank_job_prolog)
ECOS_FORWARD(slurm_spank_job_epilog)
