#include "ecos/sim/model/shipped.hpp"

#include <map>

#include "ecos/base/text.hpp"
#include "ecos/config/yaml_tree.hpp"
#include "ecos/files/files.hpp"

namespace ecos::sim {
namespace {

using Texts = std::map<std::string, std::string>;

Texts texts_of(Shipped kind) {
  if (kind == Shipped::machine) {
    return {
#include "machines.inc"
    };
  }
  return {
#include "workloads.inc"
  };
}

}  // namespace

std::vector<std::string> shipped_names(Shipped kind) {
  std::vector<std::string> names;
  for (const auto& [name, text] : texts_of(kind)) names.push_back(name);
  return names;
}

Result<std::string> description_text(Shipped kind, const std::string& name_or_path) {
  const Texts texts = texts_of(kind);
  if (const auto found = texts.find(name_or_path); found != texts.end()) return found->second;
  if (exists(name_or_path)) return as_input(read_file(name_or_path, max_yaml_bytes));
  return bad_input("no {} {}; give a YAML file, or {}", kind == Shipped::machine ? "machine" : "workload",
                   quote(name_or_path), alternatives(shipped_names(kind)));
}

}  // namespace ecos::sim
