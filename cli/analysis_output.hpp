#pragma once

#include <filesystem>

#include "cli/report.hpp"
#include "cli/session.hpp"
#include "tubula/pipeline/results.hpp"

namespace tubula::cli {

/// Writes a result folder, says so with the analysis's warnings, and returns its summary. `label` starts each
/// message.
Report deliver(const Session& session, const Analysis& analysis, OutputFolder& folder,
               const std::filesystem::path& path, const std::optional<Source>& source = {},
               const std::string& label = "");

}  // namespace tubula::cli
