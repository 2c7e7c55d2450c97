#pragma once

#include "ecos/ecosd/records/record_files.hpp"

namespace ecos {

/// What goes where in `jobs.shared_records`, and who may read it. All methods block.
class SharedFolder {
 public:
  static Result<SharedFolder> open(const std::string& path, bool is_private);

  /// `exact` is for root, and is kept only if it differs.
  Result<> append(const JobRecord& shown, const JobRecord& exact, Appending how) const;
  /// With `jobs.private`, the user's own copy. Users can make it fail, as with a full quota, so nothing waits for it.
  Result<> append_for_user(const JobRecord& shown, Appending how) const;
  Result<> post(const JobRecord& record, bool sweep) const;
  void withdraw(const JobRecord& record) const;

  /// With `jobs.private`, closes those nodes' files that all could read, and gives each user a copy of their records.
  /// The first daemon to get here does that for all nodes.
  Result<> close_files_of(const std::set<std::string>& stems) const;

 private:
  SharedFolder(Fd top, bool is_private) : top_(std::move(top)), is_private_(is_private) {}

  /// Does something in the folder from which that user reads.
  Result<> for_user(std::int64_t uid, const std::function<Result<>(const Fd&)>& act) const;

  Fd top_;
  bool is_private_;
};

}  // namespace ecos
