#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tubula/graph/measures.hpp"

namespace tubula {

/// A stretch of vessel around a finding, laid out straight. Distances along it count from its start.
struct FindingView {
  double length = 0;
  double width = 0;
  double along = 0;   ///< Where the finding lies,
  double across = 0;  ///< and how far above the axis in the first plane.

  /// The profile. A diameter is NaN where it is unknown, and the widths are empty if all of them are.
  std::vector<float> distances;
  std::vector<float> diameters;
  std::vector<float> min_diameters;
  std::vector<float> max_diameters;

  /// Grey, with one plane above the other in 3D, and its first column at the start. It may be missing.
  Image picture;
  std::array<float, 2> window{};  ///< The values that are black and white.
};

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
