#pragma once

#include "ecos/broker/submit/state.hpp"

namespace ecos::broker {

/// `control` is a folder at the site for what is under way.
Result<> copy_to_site(const SubmissionSite& site, const std::string& control, const Transfer& transfer);
/// False if the site has no such file. Nothing is written outside `transfer.here`, whatever the site sends.
Result<bool> copy_from_site(const SubmissionSite& site, const std::string& control, const Transfer& transfer);

}  // namespace ecos::broker
