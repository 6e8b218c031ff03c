#include "tubula/pipeline/jobs/files.hpp"

#include <fmt/format.h>

#include <utility>

#include "tubula/io/image/format.hpp"
#include "tubula/io/image/writer.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {

ImageOutput::ImageOutput(const Session& session, std::filesystem::path path)
    : session_(session),
      path_(std::move(path)),
      folder_(path_.parent_path(), output_names(path_), session.overwrite(), {session.inputs}) {}

void ImageOutput::check_holds(const Geometry& geometry, PixelType type, int channels) const {
  check_format_holds(path_, geometry, type, channels);
}

void ImageOutput::stage(const Image& host_image) {
  stage_with(write_image, host_image);
}

void ImageOutput::stage_mask(const Image& host_mask) {
  stage_with(write_mask, host_mask);
}

void ImageOutput::stage_with(void (*write)(const Image&, const std::filesystem::path&), const Image& image) {
  check_holds(image.geometry(), image.type(), image.channels());
  loses_geometry_ = image.geometry().units == Units::mm &&
                    !keeps_place(output_extension_of(path_).format, image.geometry());
  write(image, folder_.stage(path_.filename()));
}

void ImageOutput::commit() {
  folder_.commit();
  session_.note(fmt::format("wrote {}{}", path_.string(),
                            loses_geometry_ ? ", a format that keeps no spacing or position" : ""));
}

}  // namespace tubula
