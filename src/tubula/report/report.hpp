#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tubula/graph/measures.hpp"
#include "tubula/render/reformat/finding_strip.hpp"

namespace tubula {

/// The text of report.html. `views` are as in `Analysis`, and `summary` is the text of summary.json. The
/// title may hold any bytes. `findings` has a view for each of the measures' findings.
std::string report_page(const Graph& graph, const Measures& measures, std::span<const Image> views,
                        std::span<const FindingView> findings, std::string_view summary,
                        const std::string& title);

struct CohortCase {
  std::string input;
  std::string folder;  ///< Its name, beside the index.
  std::string status;
  std::string error;
  std::string summary;  ///< The text of its summary.json, or of an empty object.
};

/// What the index of a cohort keeps of a case.
std::string cohort_entry(const CohortCase& item);

/// The text of a cohort's index.html.
std::string cohort_page(std::span<const std::string> entries);

}  // namespace tubula
