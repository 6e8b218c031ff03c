#include "tubula/io/dicom/folder.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/numbered_slices.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/io/shield/shield.hpp"

namespace tubula {

Image read_image(const std::filesystem::path& path, const ReadOptions& options) try {
  using enum ImageFormat;
  Image image;
  if (const ImageFormat format = input_format_of(path); format == dicom) {
    image = read_dicom(path, options);
  } else if (std::filesystem::is_directory(path)) {
    image = read_numbered_slices(path, options);
  } else if (format == nifti) {
    image = read_nifti(path, options);
  } else if (format == png || format == jpeg || format == netpbm) {
    // Their decoders are known neither to print nor to crash.
    image = read_picture(path, format, options);
  } else {
    ask_decoder(DecoderTask::image, path, options,
                [&](const DecoderChannel& decoder) { decoder.get(image); });
  }
  // Every stage measures lengths as if the axes were at right angles.
  if (!has_right_angles(image.geometry())) {
    fail_to_read(path,
                 "its axes are not at right angles, as after a gantry tilt; resample it to a regular grid");
  }
  return image;
} catch (const std::filesystem::filesystem_error& error) {
  fail_to_read(path, error.path1().filename().string() + ": " + error.code().message());
}

}  // namespace tubula
