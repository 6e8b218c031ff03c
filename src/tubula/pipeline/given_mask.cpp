#include "tubula/pipeline/given_mask.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "tubula/core/error.hpp"
#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/render/survey.hpp"

namespace tubula {

Image pick_labels(const Image& mask, const std::vector<Index>& labels) {
  if (labels.empty()) return mask;
  if (mask.channels() != 1) {
    throw Error(
        ErrorKind::input,
        "--label needs a mask of one channel, but this one is in colour; save its labels as grey values");
  }
  Image chosen(mask.geometry(), PixelType::uint8);
  const std::span set(chosen.data<std::uint8_t>(), mask.geometry().voxel_count());
  visit_pixel_type(mask.type(), [&]<class T>(T) {
    const T* values = mask.data<T>();
    for (const Index label : labels) {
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
                    fmt::join(labels, ",")));
  }
  return chosen;
}

std::optional<std::string> doubt_about_mask(const Image& mask) {
  if (!has_grey_levels(mask)) return std::nullopt;
  return "the mask has many grey values, and all but 0 were taken as set; if it is a scan or a JPEG, use "
         "`tubula analyze` or threshold it first";
}

}  // namespace tubula
