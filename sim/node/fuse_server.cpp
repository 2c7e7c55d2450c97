#include "ecos/sim/node/fuse_server.hpp"

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <unordered_map>

#include "ecos/base/time.hpp"
#include "ecos/process/process.hpp"

namespace ecos::sim {
namespace {

constexpr double for_ever = 1e6;

struct LateReply {
  fuse_req_t request;
  std::string bytes;
};

struct Server {
  const FileTree& tree;
  TreeEntry::Handle last_handle = 0;
  /// What each open text file said when it was last read from its start.
  std::unordered_map<TreeEntry::Handle, std::string> snapshots;
  std::multimap<SteadyTime, LateReply> late;
};

Server& server_of(fuse_req_t request) { return *static_cast<Server*>(fuse_req_userdata(request)); }

const TreeEntry& entry_of(fuse_req_t request, fuse_ino_t inode) { return server_of(request).tree.at(inode - 1); }

bool is_present(const TreeEntry& entry) { return !entry.present || entry.present(); }

struct stat status_of(const TreeEntry& entry, fuse_ino_t inode) {
  struct stat status{};
  status.st_ino = inode;
  status.st_mode = entry.mode;
  status.st_nlink = 1;
  status.st_size = entry.link.empty() ? 4096 : static_cast<off_t>(entry.link.size());
  return status;
}

void look_up(fuse_req_t request, fuse_ino_t parent, const char* name) {
  const auto& children = entry_of(request, parent).children;
  const auto child = children.find(std::string_view(name));
  if (child == children.end() || !is_present(entry_of(request, child->second + 1))) {
    fuse_reply_err(request, ENOENT);
    return;
  }
  const fuse_ino_t inode = child->second + 1;
  const TreeEntry& entry = entry_of(request, inode);
  const fuse_entry_param found{.ino = inode,
                               .generation = 0,
                               .attr = status_of(entry, inode),
                               .attr_timeout = for_ever,
                               .entry_timeout = entry.present ? 0 : for_ever};
  fuse_reply_entry(request, &found);
}

void get_attributes(fuse_req_t request, fuse_ino_t inode, fuse_file_info* /*file*/) {
  const struct stat status = status_of(entry_of(request, inode), inode);
  fuse_reply_attr(request, &status, for_ever);
}

/// Like sysfs, accepts a truncation and ignores it.
void set_attributes(fuse_req_t request, fuse_ino_t inode, struct stat* /*wanted*/, int /*fields*/,
                    fuse_file_info* file) {
  get_attributes(request, inode, file);
}

void read_link(fuse_req_t request, fuse_ino_t inode) {
  fuse_reply_readlink(request, entry_of(request, inode).link.c_str());
}

void open_entry(fuse_req_t request, fuse_ino_t inode, fuse_file_info* file) {
  if ((file->flags & O_ACCMODE) != O_RDONLY && !entry_of(request, inode).write) {
    fuse_reply_err(request, EACCES);
    return;
  }
  file->direct_io = 1;
  file->fh = ++server_of(request).last_handle;
  fuse_reply_open(request, file);
}

void read_entry(fuse_req_t request, fuse_ino_t inode, std::size_t size, off_t offset, fuse_file_info* file) {
  Server& server = server_of(request);
  const TreeEntry& entry = entry_of(request, inode);
  Content content;
  if (entry.read_at) {
    content = entry.read_at(file->fh, static_cast<std::uint64_t>(offset));
  } else if (entry.read) {
    std::string& snapshot = server.snapshots[file->fh];
    if (offset == 0 || snapshot.empty()) {
      content = entry.read(file->fh);
      snapshot = content.text;
    }
    content.text = snapshot.substr(std::min(static_cast<std::size_t>(offset), snapshot.size()), size);
  }
  content.text.resize(std::min(content.text.size(), size));
  if (content.error != 0) {
    fuse_reply_err(request, content.error);
  } else if (content.delay.count() > 0) {
    server.late.emplace(after(steady_now(), content.delay), LateReply{request, std::move(content.text)});
  } else {
    fuse_reply_buf(request, content.text.data(), content.text.size());
  }
}

void write_entry(fuse_req_t request, fuse_ino_t inode, const char* data, std::size_t size, off_t offset,
                 fuse_file_info* file) {
  if (const int error = entry_of(request, inode).write(file->fh, static_cast<std::uint64_t>(offset), {data, size})) {
    fuse_reply_err(request, error);
  } else {
    fuse_reply_write(request, size);
  }
}

void release_entry(fuse_req_t request, fuse_ino_t inode, fuse_file_info* file) {
  if (const auto& close = entry_of(request, inode).close) close(file->fh);
  server_of(request).snapshots.erase(file->fh);
  fuse_reply_err(request, 0);
}

void read_folder(fuse_req_t request, fuse_ino_t inode, std::size_t size, off_t offset, fuse_file_info* /*file*/) {
  std::string buffer(size, '\0');
  std::size_t used = 0;
  off_t position = 0;
  for (const auto& [name, index] : entry_of(request, inode).children) {
    const TreeEntry& child = entry_of(request, index + 1);
    if (++position <= offset || !is_present(child)) continue;
    const struct stat status = status_of(child, index + 1);
    const std::size_t needed =
        fuse_add_direntry(request, buffer.data() + used, size - used, name.c_str(), &status, position);
    if (needed > size - used) break;
    used += needed;
  }
  fuse_reply_buf(request, buffer.data(), used);
}

fuse_lowlevel_ops operations() {
  fuse_lowlevel_ops table{};
  table.lookup = look_up;
  table.getattr = get_attributes;
  table.setattr = set_attributes;
  table.readlink = read_link;
  table.open = open_entry;
  table.read = read_entry;
  table.write = write_entry;
  table.release = release_entry;
  table.readdir = read_folder;
  return table;
}

/// Sends the replies that are due, and tells when the next one is.
SteadyTime send_late_replies(Server& server) {
  const SteadyTime now = steady_now();
  for (auto reply = server.late.begin(); reply != server.late.end() && reply->first <= now;
       reply = server.late.erase(reply)) {
    fuse_reply_buf(reply->second.request, reply->second.bytes.data(), reply->second.bytes.size());
  }
  return server.late.empty() ? after(now, Seconds(60)) : server.late.begin()->first;
}

}  // namespace

Result<> serve_tree(const FileTree& tree, const Fd& device, const std::function<void()>& before_request,
                    const Fd& interrupt, const std::function<bool()>& interrupted) {
  Server server{tree};
  std::string name = "ecos-sim";
  std::array<char*, 2> words{name.data(), nullptr};
  fuse_args arguments{1, words.data(), 0};
  const fuse_lowlevel_ops table = operations();
  const std::unique_ptr<fuse_session, void (*)(fuse_session*)> session(
      fuse_session_new(&arguments, &table, sizeof table, &server), fuse_session_destroy);
  fuse_opt_free_args(&arguments);
  const int own = ::fcntl(device.get(), F_DUPFD_CLOEXEC, 0);
  if (!session || own < 0 || fuse_session_mount(session.get(), fmt::format("/dev/fd/{}", own).c_str()) != 0) {
    return fail("libfuse cannot start a session");
  }
  // A request can be withdrawn between the poll and the read.
  ::fcntl(own, F_SETFL, O_NONBLOCK);

  // From here on, libfuse would only complain that the node has ended.
  ::fuse_set_log_func([](fuse_log_level, const char*, va_list) {});
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): no flag is set.
  fuse_buf buffer{};
  std::array<pollfd, 2> watched{{{own, POLLIN, 0}, {interrupt.get(), POLLIN, 0}}};
  while (watched[1].revents == 0 || !interrupted()) {
    const timespec timeout = time_until(send_late_replies(server));
    ::ppoll(watched.data(), watched.size(), &timeout, nullptr);
    if (watched[0].revents == 0) continue;
    const int size = fuse_session_receive_buf(session.get(), &buffer);
    if (size > 0) {
      before_request();
      fuse_session_process_buf(session.get(), &buffer);
    } else if (size != -EAGAIN && size != -EINTR) {
      watched[0].fd = -1;  // The last process inside has ended.
    }
  }
  std::free(buffer.mem);
  return {};
}

}  // namespace ecos::sim
