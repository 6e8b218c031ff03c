#pragma once

#include <optional>
#include <string>

#include "cli/label_option.hpp"
#include "cli/session.hpp"

namespace tubula::cli {

/// A warning if an image that was given as a mask does not look like one.
std::optional<std::string> doubt_about_mask(const Image& mask);

/// Reads the chosen labels of a mask, and prints that warning.
Image read_mask(const Session& session, const std::filesystem::path& path, const LabelOption& labels);

}  // namespace tubula::cli
