#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/options/arguments.hpp"

namespace tubula::cli {

struct CommandSyntax {
  std::string name;
  std::string summary;
  Arguments arguments;
};

/// Stores the arguments of the command that was named, and returns its place in `commands`. Returns nothing
/// after printing the help or the version. Throws a usage error on a wrong line.
std::optional<std::size_t> parse_command_line(int argc, const char* const* argv,
                                              std::vector<CommandSyntax>& commands);

}  // namespace tubula::cli
