#include "ecos/broker/shell/staging.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "ecos/base/text.hpp"
#include "ecos/files/scratch_folder.hpp"
#include "ecos/process/process.hpp"

namespace ecos::broker {
namespace {

constexpr Seconds staging_patience(86400);

Result<> finish_local_tar(Child& tar) {
  // 1 only says that a file changed while it was read.
  return tar.wait(staging_patience).value_or(2) > 1 ? fail("tar failed on this machine") : Result<>();
}

Result<> stream_at_site(const Shell& site, std::string_view script, const Words& arguments, Child::Streams streams) {
  const Reply reply = ECOS_TRY(site.patient(staging_patience).stream(in_sh(script, arguments), streams));
  return reply.status == 0 ? Result<>() : fail("{}", reply.complaint());
}

/// rename follows no link at its target, and only real folders are entered.
Result<> move_staged_tree(const std::string& from, const std::string& to) {
  for (const std::string& name : list_directory(from)) {
    const std::string source = fmt::format("{}/{}", from, name);
    const std::string target = fmt::format("{}/{}", to, name);
    std::error_code error;
    const bool folder = is_directory(std::filesystem::symlink_status(source, error));
    if (folder)
      std::filesystem::permissions(source, std::filesystem::perms::owner_all, std::filesystem::perm_options::add,
                                   error);
    if (folder && is_directory(std::filesystem::symlink_status(target, error))) {
      ECOS_TRY(move_staged_tree(source, target));
    } else if (::rename(source.c_str(), target.c_str()) != 0) {
      return fail("cannot replace {}: {}; move it away", printable(target), errno_text());
    }
  }
  return {};
}

}  // namespace

Result<> copy_to_site(const Shell& site, const std::string& here, const std::string& there, bool program) {
  if (std::error_code ignored; !std::filesystem::is_directory(here, ignored)) {
    const Fd file = ECOS_TRY(open_file(here, O_RDONLY));
    constexpr std::string_view receive =
        R"(mkdir -p "${1%/*}" && cat >"$1.part$$" && chmod "$2" "$1.part$$" && mv -f "$1.part$$" "$1")";
    return stream_at_site(site, receive, {there, program || ::access(here.c_str(), X_OK) == 0 ? "+x" : "+r"},
                          {.in = file.get()});
  }
  Pipe archive = ECOS_TRY(Pipe::open());
  Child tar =
      ECOS_TRY(Child::start(Words{"tar", "-chf", "-", "--no-unquote", "-C", here, "."}, {.out = archive.writer.get()}));
  archive.writer = Fd();
  ECOS_TRY(stream_at_site(site, R"(mkdir -p "$1" && cd "$1" && tar -xof - && cat >/dev/null)", {there},
                          {.in = archive.reader.get()}));
  return finish_local_tar(tar);
}

Result<bool> copy_from_site(const Shell& site, const std::string& there, const std::string& here) {
  const std::string kind = ECOS_TRY(
      site.patient(Seconds(60))
          .output_of(
              R"(if [ -d "$1" ]; then printf folder; elif [ -x "$1" ]; then printf program; elif [ -f "$1" ]; then printf file; fi)",
              {there}));
  if (kind.empty()) return false;
  const bool folder = kind == "folder";
  std::filesystem::path target = here;
  if (std::error_code ignored; !folder && (!target.has_filename() || is_directory(target, ignored)))
    target /= std::filesystem::path(there).filename();
  const std::string parent = folder ? target : target.parent_path();
  ECOS_TRY(make_directories(parent));
  const ScratchFolder scratch = ECOS_TRY(ScratchFolder::make(".ecos-staging", parent));
  const std::string part = scratch.path() + "/part";
  const Fd file = ECOS_TRY(open_file(part, O_WRONLY | O_CREAT, kind == "program" ? 0777 : 0666));
  const char* send =
      folder ? R"(cd "$1" && { tar -cf - --exclude='.ecos-staging*' . || [ $? = 1 ]; })" : R"(exec cat "$1")";
  ECOS_TRY(stream_at_site(site, send, {there}, {.out = file.get()}));
  if (!folder) {
    if (::rename(part.c_str(), target.c_str()) == 0) return true;
    return fail("cannot write {}: {}", printable(target.string()), errno_text());
  }
  // In an empty folder, tar lets no member out: it refuses "..", and makes links last.
  const std::string tree = scratch.path() + "/tree";
  ECOS_TRY(make_directories(tree));
  Child tar = ECOS_TRY(Child::start(
      Words{"tar", "--force-local", "-xof", part, "--no-same-permissions", "--no-unquote", "-C", tree}, {}));
  ECOS_TRY(finish_local_tar(tar));
  ECOS_TRY(move_staged_tree(tree, target));
  return true;
}

}  // namespace ecos::broker
