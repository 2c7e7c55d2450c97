// ecos-admin-comment CLUSTER JOB TEXT sets a job's AdminComment in Slurm's database. sacctmgr would turn the text into
// lower case and replace its quotes, and so spoil what the site has there.
#include <slurm/slurm.h>
#include <slurm/slurmdb.h>

#include <cerrno>
#include <cstdio>
#include <span>

// Slurm's library exports these two, and sacctmgr uses them in the same way.
using SlurmList = decltype(::slurm_list_create(nullptr));
extern "C" int slurm_addto_step_list(SlurmList list, char* ids);
extern "C" slurmdb_job_rec_t* slurmdb_create_job_rec();

int main(int argc, char** argv) {
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  if (arguments.size() != 4) {
    std::fputs("usage: ecos-admin-comment CLUSTER JOB TEXT; ecosctl to-slurm runs this\n", stderr);
    return 2;
  }
  ::slurm_init(nullptr);
  slurmdb_job_cond_t which{};
  which.db_flags = SLURMDB_JOB_FLAG_NOTSET;
  which.flags = JOBCOND_FLAG_NO_DEFAULT_USAGE;
  which.cluster_list = ::slurm_list_create(nullptr);
  which.step_list = ::slurm_list_create(nullptr);
  ::slurm_list_append(which.cluster_list, arguments[1]);
  // An empty list would mean every job.
  if (::slurm_addto_step_list(which.step_list, arguments[2]) != 1) {
    std::fputs("give the id of one job\n", stderr);
    return 2;
  }
  slurmdb_job_rec_t* const change = ::slurmdb_create_job_rec();
  change->admin_comment = arguments[3];

  void* connection = ::slurmdb_connection_get(nullptr);
  auto* const changed = ::slurmdb_job_modify(connection, &which, change);
  const int error = errno;
  const bool one = changed != nullptr && ::slurm_list_count(changed) == 1;
  const bool done = ::slurmdb_connection_commit(connection, one) == SLURM_SUCCESS && one;
  ::slurmdb_connection_close(&connection);
  if (!done) std::fprintf(stderr, "%s\n", changed ? "the id does not name one job" : ::slurm_strerror(error));
  return done ? 0 : 1;
}
