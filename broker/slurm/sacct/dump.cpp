#include "ecos/broker/slurm/sacct/dump.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>

#include "ecos/base/text.hpp"
#include "ecos/files/files.hpp"

namespace ecos::broker {
namespace {

constexpr std::size_t longest_dump_line = 4U << 20U;
constexpr std::size_t largest_converted_dump = 1U << 30U;

}  // namespace

Result<std::unique_ptr<Dump>> Dump::open(const std::string& path, std::size_t limit) {
  const Fd file = path == "-" ? Fd(::fcntl(0, F_DUPFD_CLOEXEC, 0)) : ECOS_TRY(as_input(open_file(path, O_RDONLY)));
  auto dump = std::make_unique<Dump>(printable(path), "");
  // zlib passes a file through if it is not compressed.
  gzFile stream = ::gzdopen(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0), "rb");
  if (stream == nullptr) return fail("{}: {}", dump->name_, errno_text());
  dump->file_.reset(stream, ::gzclose);
  dump->limit_ = limit;
  if (struct stat status{}; ::fstat(file.get(), &status) == 0)
    dump->check_size(static_cast<std::size_t>(status.st_size));
  std::string bytes = dump->read_block();
  if (plain_text(std::string_view(bytes).substr(0, 64)).value_or("").find('\0') != std::string::npos)
    return bad_input("{}: this is not text; save it as UTF-8", dump->name_);
  // Only UTF-8 with line feeds can be read a block at a time.
  const bool whole =
      bytes.find('\0') < 64 || (bytes.find('\n') == std::string::npos && bytes.find('\r') != std::string::npos);
  for (std::string more; whole && !(more = dump->read_block()).empty(); bytes += more) {
    if (bytes.size() > largest_converted_dump)
      return bad_input("{}: larger than the limit of 1 GiB; save it as UTF-8 with line feeds", dump->name_);
  }
  dump->block_ = ECOS_TRY(at(dump->name_, plain_text(bytes)));
  if (whole) dump->block_ = with_line_feeds(std::move(dump->block_));
  dump->setg(dump->block_.data(), dump->block_.data(), dump->block_.data() + dump->block_.size());
  ECOS_TRY(dump->outcome_);
  return dump;
}

Dump::Dump(std::string name, std::string text) : name_(std::move(name)), block_(std::move(text)) {
  setg(block_.data(), block_.data(), block_.data() + block_.size());
}

std::string Dump::read_block() {
  if (!file_ || !outcome_) return "";
  std::string block(std::size_t{1} << 18U, '\0');
  block.resize(
      static_cast<std::size_t>(std::max(::gzread(file_.get(), block.data(), static_cast<unsigned>(block.size())), 0)));
  int status = Z_OK;
  ::gzerror(file_.get(), &status);
  if (status == Z_ERRNO) outcome_ = bad_input("{}: {}", name_, errno_text());
  if (status != Z_OK && outcome_)
    outcome_ = bad_input("{}: the compressed data is damaged or cut short; copy the file again", name_);
  check_size(size_ += block.size());
  return block;
}

void Dump::check_size(std::size_t size) {
  if (size > limit_)
    outcome_ = bad_input("{}: larger than the limit of {} MiB; use a shorter period", name_, limit_ >> 20U);
}

Dump::int_type Dump::underflow() {
  if (gptr() == egptr()) {
    block_ = read_block();
    setg(block_.data(), block_.data(), block_.data() + block_.size());
  }
  return gptr() == egptr() ? traits_type::eof() : traits_type::to_int_type(*gptr());
}

bool Dump::read_line(std::string& line) {
  line.clear();
  bool whole = false;
  while (!whole && underflow() != traits_type::eof()) {
    char* const end = std::find(gptr(), egptr(), '\n');
    line.append(gptr(), end);
    whole = end != egptr();
    setg(eback(), whole ? end + 1 : end, egptr());
    if (line.size() <= longest_dump_line) continue;
    outcome_ = bad_input("{}:{}: longer than the limit of {} MiB for a line; check that this is the right file", name_,
                         line_number_ + 1, longest_dump_line >> 20U);
    return false;
  }
  if (line.ends_with('\r')) line.pop_back();
  ++line_number_;
  return whole || !line.empty();
}

}  // namespace ecos::broker
