#pragma once

#include <array>
#include <string>

#include "tubula/graph/measures.hpp"

namespace tubula {

/// One of a result's CSV files. Its column `units` gives the unit of every length in a row.
struct Table {
  const char* file_name;
  std::string (*text)(const Graph& graph, const Measures& measures);
};

std::string branches_csv(const Graph& graph, const Measures& measures);
std::string junctions_csv(const Graph& graph, const Measures& measures);
std::string sections_csv(const Graph& graph, const Measures& measures);
std::string findings_csv(const Graph& graph, const Measures& measures);
std::string labels_csv(const Graph& graph, const Measures& measures);

// Those that only one anatomy has.
std::string generations_csv(const Graph& graph, const Measures& measures);
std::string territories_csv(const Graph& graph, const Measures& measures);

inline constexpr std::array kTables{Table{"branches.csv", branches_csv},
                                    Table{"junctions.csv", junctions_csv},
                                    Table{"sections.csv", sections_csv}, Table{"findings.csv", findings_csv},
                                    Table{"labels.csv", labels_csv}};

}  // namespace tubula
