#pragma once

#include "cli/label_option.hpp"
#include "cli/session.hpp"
#include "tubula/pipeline/given_mask.hpp"

namespace tubula::cli {

/// Reads the chosen labels of a mask, and warns if it does not look like one.
Image read_mask(const Session& session, const std::filesystem::path& path, const LabelOption& labels);

}  // namespace tubula::cli
