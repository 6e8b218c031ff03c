#pragma once

#include <filesystem>

#include "tubula/pipeline/jobs/report.hpp"

namespace tubula::cli {

/// Adds the sections "motion" and "poses" for the tables that both have. Each is a .csv file, or a folder
/// with motion.csv or poses.csv. Returns whether there were any.
bool compare_tables(const std::filesystem::path& result, const std::filesystem::path& truth, Report& report);

}  // namespace tubula::cli
