#pragma once

#include <filesystem>

#include "tubula/core/error.hpp"

namespace tubula::cli {

/// The exception that is being handled, as the user is told of it.
Error current_error();

/// For a decoder that crashed on `path`.
Error decoder_failure(const std::filesystem::path& path);

}  // namespace tubula::cli
