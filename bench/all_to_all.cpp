#include <mpi.h>

#include <numeric>

#include "ecos/process/command.hpp"

namespace {

/// Rank 0 prints the rounds, the seconds and a checksum.
int exchange_messages(long rounds, double seconds) {
  constexpr int doubles_per_message = 8192;
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::vector<double> sent(static_cast<std::size_t>(ranks) * doubles_per_message, rank + 1);
  std::vector<double> received(sent.size());

  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  long done = 0;
  for (int more = 1; more != 0; MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
    MPI_Alltoall(sent.data(), doubles_per_message, MPI_DOUBLE, received.data(), doubles_per_message, MPI_DOUBLE,
                 MPI_COMM_WORLD);
    ++done;
    more = static_cast<int>(rounds > 0 ? done < rounds : MPI_Wtime() - start < seconds);
  }
  if (rank == 0)
    fmt::print("{} {} {}\n", done, MPI_Wtime() - start, std::accumulate(received.begin(), received.end(), 0.0));
  return MPI_Finalize();
}

}  // namespace

int main(int argc, char** argv) {
  long rounds = 0;
  double seconds = 1;
  return ecos::run_command("ecos-bench-mpi", "The all-to-all kernel of ecos-bench, which starts it through mpirun",
                           argc, argv, [&](CLI::App& app, ecos::Action& action) {
                             app.add_option("--rounds", rounds, "How many exchanges; 0 runs for --seconds");
                             app.add_option("--seconds", seconds, "How long to run");
                             action = [&] { return exchange_messages(rounds, seconds); };
                           });
}
