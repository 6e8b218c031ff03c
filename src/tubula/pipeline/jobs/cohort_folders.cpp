#include "tubula/pipeline/jobs/cohort.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "tubula/io/files/fingerprint.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/pipeline/jobs/cohort_table.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestName = 200;

/// Neither hidden nor like an option or a formula.
std::string tamed(const std::string& name) {
  std::string tame = valid_utf8(name);
  std::ranges::replace_if(
      tame, [](unsigned char letter) { return letter < ' '; }, '_');
  return tame.empty() || std::string_view(".-=+@ ").find(tame.front()) != std::string_view::npos ? '_' + tame
                                                                                                 : tame;
}

/// The names that an input's folder may have, the best first: its stem after more and more of the folders
/// above it, then the same with its extension, and last a checksum of its path.
std::vector<std::string> names_for(const fs::path& input) {
  // Every result's graph has one name, so its folder's stands for it.
  const fs::path full = input.filename() == kGraphName ? full_path(input).parent_path() : full_path(input);
  std::string with_extension = full.filename();
  std::ranges::replace(with_extension, '.', '_');
  std::vector<std::string> names;
  for (std::string name : {stem_of(full), with_extension}) {
    for (fs::path above = full.parent_path(); name.size() <= kLongestName; above = above.parent_path()) {
      if (std::ranges::count(names, tamed(name)) == 0) names.push_back(tamed(name));
      if (!above.has_filename()) break;
      name.insert(0, above.filename().string() + '_');
    }
  }
  names.push_back(Fingerprint().add(full.string()).text());
  return names;
}

}  // namespace

std::vector<Destination> assign_folders(const Session& session, const Job& job) {
  std::vector<std::pair<fs::path, std::vector<std::string>>> inputs;
  std::map<std::string, int> claims{{CohortTable::kFileName, 1}, {CohortTable::kIndexName, 1}};
  std::set<fs::path> seen;
  for (const fs::path& input : job.inputs) {
    if (!seen.insert(full_path(input)).second) continue;
    std::set<std::string> own;
    for (const std::string& name : inputs.emplace_back(input, names_for(input)).second)
      own.insert(lower_case(name));  // Some file systems do not tell the cases apart.
    for (const std::string& name : own) ++claims[name];
  }

  std::vector<Destination> destinations;
  for (const auto& entry : inputs) {
    const std::vector<std::string>& names = entry.second;
    const auto at = [&](const std::string& name) { return Destination(entry.first, job.output / name); };
    auto chosen = std::ranges::find_if(names, [&](const std::string& name) {
      std::error_code ignored;
      return fs::is_directory(job.output / name, ignored) && at(name).is_own();
    });
    if (chosen == names.end()) {
      chosen = std::find_if(names.begin(), names.end() - 1, [&](const std::string& name) {
        return claims[lower_case(name)] == 1 && !at(name).is_anothers(session, job);
      });
    }
    destinations.push_back(at(*chosen));
  }
  return destinations;
}

}  // namespace tubula
