#pragma once

#include <string>
#include <vector>

#include "tubula/io/output_folder.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula {

/// The files that a result folder may hold.
std::vector<std::string> result_names();

/// The text of summary.json.
std::string summary_of(const Analysis& analysis);

/// Writes every file, and commits the folder.
void write_results(const Analysis& analysis, OutputFolder& folder);

}  // namespace tubula
