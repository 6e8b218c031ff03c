#include "cli/mask_input.hpp"

#include "tubula/render/survey.hpp"

namespace tubula::cli {

std::optional<std::string> doubt_about_mask(const Image& mask) {
  if (!has_grey_levels(mask)) return std::nullopt;
  return "the mask has many grey values, and all but 0 were taken as set; if it is a scan or a JPEG, use "
         "`tubula analyze` or threshold it first";
}

Image read_mask(const Session& session, const std::filesystem::path& path, const LabelOption& labels) {
  Image mask = labels.apply(session.read(path));
  if (const auto doubt = doubt_about_mask(mask)) session.note("warning: " + *doubt);
  return mask;
}

}  // namespace tubula::cli
