// Slurm's entry points. On a node, an error would fail the job or drain the node, so all of them report success.
#include "plugin.hpp"
#include "site/spank_abi.h"

// Slurm refuses a plugin that was built against another of its releases.
#pragma GCC visibility push(default)
extern "C" {
// NOLINTBEGIN(modernize-avoid-c-arrays, misc-use-internal-linkage): Slurm looks these up by name.
extern const char plugin_name[];
extern const char plugin_type[];
extern const unsigned int plugin_version;
extern const unsigned int spank_plugin_version;
SPANK_PLUGIN(ecos, 1)
// NOLINTEND(modernize-avoid-c-arrays, misc-use-internal-linkage)
}
#pragma GCC visibility pop

namespace ecos::spank {
namespace {

using Hook = void (*)(const Call&);

int guarded(spank_t handle, int count, char** words, Hook on_node, Hook on_client) noexcept {
  try {
    const spank_context_t context = ::spank_context();
    const bool client = context == S_CTX_LOCAL || context == S_CTX_ALLOCATOR;
    const Hook hook = client ? on_client : on_node;
    const Call call{handle, parse_arguments({words, static_cast<std::size_t>(count)})};
    if (hook && context != S_CTX_SLURMD) hook(call);
  } catch (const std::exception& error) {
    ::slurm_error("ecos: %s", error.what());
  } catch (...) {
    ::slurm_error("ecos: an unknown error");
  }
  return ESPANK_SUCCESS;
}

void register_all(const Call& call) { register_options(call.handle); }

}  // namespace
}  // namespace ecos::spank

using namespace ecos::spank;

// site/loader.c must forward each of these.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int slurm_spank_init(spank_t handle, int count, char** words) {
  return guarded(handle, count, words, register_all, register_all);
}

// On a node this comes before --cpu-freq saves the limit that it will write back.
int slurm_spank_init_post_opt(spank_t handle, int count, char** words) {
  return guarded(handle, count, words, start_step, prepare_submission);
}

int slurm_spank_local_user_init(spank_t handle, int count, char** words) {
  return guarded(handle, count, words, nullptr, note_allocation);
}

// The tasks are held until this has returned for all of them.
int slurm_spank_task_post_fork(spank_t handle, int count, char** words) {
  return guarded(handle, count, words, check_cpuset, nullptr);
}

// The last place from which a message reaches srun.
int slurm_spank_task_exit(spank_t handle, int count, char** words) {
  return guarded(handle, count, words, end_task, nullptr);
}

int slurm_spank_exit(spank_t handle, int count, char** words) {
  return guarded(handle, count, words, end_step, finish_submission);
}

int slurm_spank_job_prolog(spank_t handle, int count, char** words) {
  return guarded(handle, count, words, start_job, nullptr);
}

int slurm_spank_job_epilog(spank_t handle, int count, char** words) {
  return guarded(handle, count, words, end_job, nullptr);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
