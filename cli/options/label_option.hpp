#pragma once

#include <vector>

#include "cli/options/arguments.hpp"
#include "tubula/core/vector.hpp"

namespace tubula::cli {

/// --label, which picks parts of a mask by their values or names.
class LabelOption {
 public:
  /// `mask` is what the help calls the mask.
  void declare(Arguments& arguments, const std::string& mask);
  const std::vector<Index>& labels() const { return labels_; }
  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<Index> labels_;
  std::vector<std::string> names_;
};

}  // namespace tubula::cli
