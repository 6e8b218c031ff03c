#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tubula {

/// A key of a structured file, with the scalars of its value in order, however its lists are nested.
struct NamedValues {
  std::string name;
  int depth = 0;  ///< How many keys enclose it.
  std::vector<std::string> values;
};

/// Reads JSON, YAML or XML, whichever the file holds, in the dialects of OpenCV's FileStorage too. A matrix's
/// "data" count as its own values. Characters beyond ASCII become underscores.
std::vector<NamedValues> read_named_values(const std::filesystem::path& path);

}  // namespace tubula
