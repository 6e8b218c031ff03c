#pragma once

#include <filesystem>

#include "tubula/core/image.hpp"
#include "tubula/io/files/output_folder.hpp"

namespace tubula {

/// The name of a frame's file within an output folder. `subfolder` may be empty.
std::string frame_file(const std::filesystem::path& subfolder, Index number);

/// The frames that `place` holds, from the first up to a gap.
FileNames frames_in(const std::filesystem::path& place, const std::filesystem::path& subfolder);

void stage_frame(OutputFolder& folder, const std::filesystem::path& subfolder, Index number,
                 const Image& picture);

/// Has the commit remove the frames from `count` on, which an earlier and longer video left in `place`.
void drop_later_frames(OutputFolder& folder, const std::filesystem::path& place,
                       const std::filesystem::path& subfolder, Index count);

}  // namespace tubula
