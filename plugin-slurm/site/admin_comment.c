// ecos-admin-comment CLUSTER JOB TEXT sets a job's AdminComment in Slurm's database. sacctmgr would turn the text into
// lower case and replace its quotes, and so spoil what the site has there.
#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/slurmdb.h>
#include <stdbool.h>
#include <stdio.h>

// Slurm's library exports these two, and sacctmgr uses them in the same way. The name of its list type varies.
extern int slurm_addto_step_list(void* list, char* ids);
extern slurmdb_job_rec_t* slurmdb_create_job_rec(void);

int main(int argc, char** argv) {
  if (argc != 4) {
    fputs("usage: ecos-admin-comment CLUSTER JOB TEXT; ecosctl to-slurm runs this\n", stderr);
    return 2;
  }
  slurm_init(NULL);
  slurmdb_job_cond_t which = {.db_flags = SLURMDB_JOB_FLAG_NOTSET,
                              .flags = JOBCOND_FLAG_NO_DEFAULT_USAGE,
                              .cluster_list = slurm_list_create(NULL),
                              .step_list = slurm_list_create(NULL)};
  slurm_list_append(which.cluster_list, argv[1]);
  // An empty list would mean every job.
  if (slurm_addto_step_list(which.step_list, argv[2]) != 1) {
    fputs("give the id of one job\n", stderr);
    return 2;
  }
  slurmdb_job_rec_t* const change = slurmdb_create_job_rec();
  change->admin_comment = argv[3];

  void* connection = slurmdb_connection_get(NULL);
  void* const changed = slurmdb_job_modify(connection, &which, change);
  const int error = errno;
  int status = changed != NULL && slurm_list_count(changed) == 1 ? 0 : 1;
  if (slurmdb_connection_commit(connection, status == 0) != SLURM_SUCCESS) status = 1;
  slurmdb_connection_close(&connection);
  if (status != 0) {
    fputs(changed ? "the id does not name one job" : slurm_strerror(error), stderr);
    fputc('\n', stderr);
  }
  return status;
}
