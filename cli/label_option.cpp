#include "cli/label_option.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "tubula/core/error.hpp"
#include "tubula/core/pixel_dispatch.hpp"

namespace tubula::cli {

void LabelOption::declare(Arguments& arguments, const std::string& mask) {
  arguments.numbers({"--label", "A[,B,..]", "Use only these values of " + mask + " (default all but 0)"},
                    labels_, {});
}

Image LabelOption::apply(const Image& mask) const {
  if (!given()) return mask;
  if (mask.channels() != 1) {
    throw Error(
        ErrorKind::input,
        "--label needs a mask of one channel, but this one is in colour; save its labels as grey values");
  }
  Image chosen(mask.geometry(), PixelType::uint8);
  const std::span set(chosen.data<std::uint8_t>(), mask.geometry().voxel_count());
  visit_pixel_type(mask.type(), [&]<class T>(T) {
    const T* values = mask.data<T>();
    for (const Index label : labels_) {
      std::transform(set.begin(), set.end(), values, set.begin(),
                     [wanted = static_cast<double>(label)](std::uint8_t was, double value) {
                       return value == wanted ? 1 : was;
                     });
    }
  });
  if (std::ranges::find(set, 1) == set.end()) {
    throw Error(
        ErrorKind::input,
        fmt::format("no voxel of the mask has --label {}; `tubula info` shows the range of its values",
                    fmt::join(labels_, ",")));
  }
  return chosen;
}

}  // namespace tubula::cli
