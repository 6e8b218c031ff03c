#pragma once

#include <filesystem>

#include "cli/report.hpp"
#include "cli/session.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::cli {

/// Writes a result folder, says so with the analysis's warnings, and returns its summary.
Report deliver(const Session& session, const Analysis& analysis, OutputFolder& folder,
               const std::filesystem::path& path);

}  // namespace tubula::cli
