#pragma once

#include "ecos/broker/shell/shell.hpp"

// Files and folders go through tar and the site's shell. Both paths are absolute.
namespace ecos::broker {

/// Links are followed. A file is executable there if it is here, or with `program`.
Result<> copy_to_site(const Shell& site, const std::string& here, const std::string& there, bool program = false);
/// False if the site has no such file. Nothing is written outside `here`, whatever the site sends.
Result<bool> copy_from_site(const Shell& site, const std::string& there, const std::string& here);

}  // namespace ecos::broker
