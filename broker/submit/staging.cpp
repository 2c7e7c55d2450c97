#include "ecos/broker/submit/staging.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "ecos/base/text.hpp"
#include "ecos/files/scratch_folder.hpp"
#include "ecos/process/process.hpp"

namespace ecos::broker {
namespace {

constexpr std::size_t staged_piece_mib = 8;
constexpr std::size_t staged_piece = staged_piece_mib << 20U;
constexpr Seconds staging_patience(3600);

Result<> run_local_tar(const std::vector<std::string>& command) {
  Child tar = ECOS_TRY(Child::start(command, {}));
  // 1 only says that a file changed while it was read.
  if (tar.wait(staging_patience).value_or(2) > 1) return fail("tar failed on this machine");
  return {};
}

/// rename follows no link at its target, and only real folders are entered.
// NOLINTNEXTLINE(misc-no-recursion): the length of a path bounds the depth.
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

Result<> fetch_in_pieces(const SubmissionSite& site, const std::string& there, const std::string& here, unsigned mode) {
  const Fd file = ECOS_TRY(open_file(here, O_WRONLY | O_CREAT | O_EXCL, mode));
  for (std::size_t skip = 0;; skip += staged_piece_mib) {
    const std::string piece =
        ECOS_TRY(site.output_of(R"(dd if="$1" bs=1048576 skip="$2" count="$3")",
                                {there, std::to_string(skip), std::to_string(staged_piece_mib)}, {}, staging_patience));
    if (!write_all(file.get(), piece)) return fail("cannot write {}: {}", printable(here), errno_text());
    if (piece.size() < staged_piece) return {};
  }
}

}  // namespace

Result<> copy_to_site(const SubmissionSite& site, const std::string& control, const Transfer& transfer) {
  constexpr std::string_view receive = R"(set -e
mkdir -p "$1"
if [ "$3" = first ]; then cat >"$1/part"; else cat >>"$1/part"; fi
case $4 in
  more) ;;
  folder) mkdir -p "$2"; tar -xof "$1/part" -C "$2"; rm "$1/part" ;;
  *) mkdir -p "${2%/*}"; [ "$4" = file ] || chmod +x "$1/part"; mv -f "$1/part" "$2" ;;
esac)";
  std::optional<ScratchFolder> scratch;
  std::string source = transfer.here;
  std::string kind = transfer.executable ? "program" : "file";
  if (transfer.folder) {
    source = scratch.emplace(ECOS_TRY(ScratchFolder::make(".ecos-staging"))).path() + "/archive";
    ECOS_TRY(
        run_local_tar({"tar", "-chf", source, "--exclude=.ecos-staging-*", "--no-unquote", "-C", transfer.here, "."}));
    kind = "folder";
  }
  std::ifstream file(source, std::ios::binary);
  std::string piece(staged_piece, '\0');
  for (bool first = true; first || file; first = false) {
    file.read(piece.data(), std::ssize(piece));
    if (!file && !file.eof()) return fail("cannot read {}", printable(source));
    ECOS_TRY(site.output_of(receive, {control, transfer.there, first ? "first" : "later", file ? "more" : kind},
                            {piece.data(), static_cast<std::size_t>(file.gcount())}, staging_patience));
  }
  return {};
}

Result<bool> copy_from_site(const SubmissionSite& site, const std::string& control, const Transfer& transfer) {
  constexpr std::string_view offer = R"(if [ -d "$2" ]; then
  cd "$2" || exit; tar -cf "$1/part" . || [ $? = 1 ] || exit; printf folder
elif [ -f "$2" ]; then
  if [ -x "$2" ]; then printf program; else printf file; fi
fi)";
  const std::string kind = ECOS_TRY(site.output_of(offer, {control, transfer.there}, {}, staging_patience));
  if (kind.empty()) return false;
  const bool folder = kind == "folder";
  std::filesystem::path target = transfer.here;
  std::error_code error;
  if (!folder && (!target.has_filename() || is_directory(target, error))) {
    target /= std::filesystem::path(transfer.there).filename();
  }
  const std::string parent = folder ? target : target.parent_path();
  ECOS_TRY(make_directories(parent));
  const ScratchFolder scratch = ECOS_TRY(ScratchFolder::make(".ecos-staging", parent));
  const std::string& inside = scratch.path();
  const std::string part = inside + "/part";
  ECOS_TRY(fetch_in_pieces(site, folder ? control + "/part" : transfer.there, part, kind == "program" ? 0777 : 0666));
  if (!folder) {
    if (::rename(part.c_str(), target.c_str()) == 0) return true;
    return fail("cannot write {}: {}", printable(target.string()), errno_text());
  }
  // In an empty folder, tar lets no member out: it refuses "..", and makes links last.
  ECOS_TRY(make_directories(inside + "/tree"));
  ECOS_TRY(run_local_tar({"tar", "-xof", part, "--no-same-permissions", "--no-unquote", "-C", inside + "/tree"}));
  ECOS_TRY(move_staged_tree(inside + "/tree", target));
  ECOS_TRY(site.shell(R"(rm -f "$1/part")", {control}));
  return true;
}

}  // namespace ecos::broker
