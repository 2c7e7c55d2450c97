#include "ecos/ecosd/log.hpp"

#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "ecos/files/files.hpp"

namespace ecos {
namespace {

/// A fault that comes and goes faster than this counts as one.
constexpr Seconds quiet_time{60};

bool logs_to_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status{};
  return stream != nullptr && ::fstat(STDERR_FILENO, &status) == 0 &&
         fmt::format("{}:{}", status.st_dev, status.st_ino) == stream;
}

}  // namespace

void log(Severity severity, std::string_view message) {
  static const bool journal = logs_to_journal();
  constexpr std::array<std::string_view, 3> priorities{SD_INFO, SD_WARNING, SD_ERR};
  constexpr std::array<std::string_view, 3> labels{"ecosd: ", "ecosd: warning: ", "ecosd: error: "};
  const std::string_view prefix = (journal ? priorities : labels).at(static_cast<std::size_t>(severity));
  for (const std::string_view line : split(message, '\n')) {
    write_all(STDERR_FILENO, fmt::format("{}{}\n", prefix, printable(line)));
  }
}

void FaultLog::update(const Faults& present, SteadyTime now) {
  for (const Fault& fault : present) {
    if (last_seen_.insert_or_assign(fault.id, now).second) {
      log(fault.severity, fmt::format("{}. Remedy: {}", fault.message, fault.remedy));
    }
  }
  std::erase_if(last_seen_, [&](const auto& entry) {
    const bool over = now - entry.second > quiet_time;
    if (over) log(Severity::note, fmt::format("the fault {} has cleared", entry.first));
    return over;
  });
}

}  // namespace ecos
