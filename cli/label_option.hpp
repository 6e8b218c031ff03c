#pragma once

#include <vector>

#include "cli/arguments.hpp"
#include "tubula/core/image.hpp"

namespace tubula::cli {

/// --label, which picks parts of a mask by their values.
class LabelOption {
 public:
  /// `mask` is what the help calls the mask.
  void declare(Arguments& arguments, const std::string& mask);
  bool given() const { return !labels_.empty(); }

  /// 1 where a host mask has one of the labels, else 0. Without the option, the mask as it is. Throws an
  /// input error if it has none of them.
  Image apply(const Image& mask) const;

 private:
  std::vector<Index> labels_;
};

}  // namespace tubula::cli
