#include "cli/options/label_option.hpp"

namespace tubula::cli {

void LabelOption::declare(Arguments& arguments, const std::string& mask) {
  arguments.numbers(
      {"--label", "A[,B,..]", "Use only these values of " + mask + " (default all but the background)"},
      labels_, {});
}

}  // namespace tubula::cli
