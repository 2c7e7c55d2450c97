#pragma once

#include "ecos/broker/slurm/sbatch/request.hpp"

namespace ecos::broker::slurm {

/// A batch script, and what sbatch makes of it.
struct Script {
  /// The file's text, unless sbatch would refuse that for how it was saved.
  std::string text;
  std::vector<Request> components;
  /// Parts of #PBS and #BSUB lines that ask for resources, and that sbatch alone reads.
  Words foreign_demands;
  /// By line, for the user.
  std::vector<std::pair<std::size_t, std::string>> remarks;

  /// The text for a cluster. Its sbatch may know neither the options of ECOS nor other clusters, and would refuse them.
  std::string text_for(const Survey& cluster) const;
  bool operator==(const Script&) const = default;
};

/// `text` is UTF-8 with line feeds. `later` beats its directives, as sbatch's command line does. An error starts with
/// the line's number.
Result<Script> read_script(std::string_view text, const Options& later);

/// Whether the line is one for sbatch.
bool is_directive(std::string_view line);
/// What a #PBS or #BSUB line stands for. It adds what it cannot translate, and what may matter, to `demands`.
Result<Options> translate_directive(std::string_view line, std::size_t number, Words& demands);

}  // namespace ecos::broker::slurm
