#include "cli/mask_input.hpp"

namespace tubula::cli {

Image read_mask(const Session& session, const std::filesystem::path& path, const LabelOption& labels) {
  Image mask = labels.apply(session.read(path));
  if (const auto doubt = doubt_about_mask(mask)) session.note("warning: " + *doubt);
  return mask;
}

}  // namespace tubula::cli
