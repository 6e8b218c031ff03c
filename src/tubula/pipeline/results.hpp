#pragma once

#include <string>
#include <vector>

#include "tubula/io/output_folder.hpp"
#include "tubula/pipeline/ridges.hpp"

namespace tubula {

/// The files that a result folder may hold.
std::vector<std::string> result_names();

/// The text of summary.json.
std::string summary_of(const Analysis& analysis);

/// Writes every file, and commits the folder.
void write_results(const Analysis& analysis, OutputFolder& folder);

/// A CSV table with a row per point.
void write_ridge_points(const Ridges& ridges, const std::filesystem::path& path);

}  // namespace tubula
