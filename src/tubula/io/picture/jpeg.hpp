#pragma once

#include "tubula/io/picture/picture.hpp"

namespace tubula {

/// Grey or RGB. Data that are missing or corrupt are an input error, where most readers fill in grey.
StoredPicture read_jpeg(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace tubula
