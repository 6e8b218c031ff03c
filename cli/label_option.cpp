#include "cli/label_option.hpp"

#include "tubula/pipeline/given_mask.hpp"

namespace tubula::cli {

void LabelOption::declare(Arguments& arguments, const std::string& mask) {
  arguments.numbers({"--label", "A[,B,..]", "Use only these values of " + mask + " (default all but 0)"},
                    labels_, {});
}

Image LabelOption::apply(const Image& mask) const {
  return pick_labels(mask, labels_);
}

}  // namespace tubula::cli
