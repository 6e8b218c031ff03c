#include "tubula/io/dicom/series.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/numbered_slices.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/io/shield/shield.hpp"

namespace tubula {
namespace {

Image read_format(const std::filesystem::path& path, ImageFormat format, const ReadOptions& options) {
  if (format == ImageFormat::dicom) return read_dicom(path, options);
  if (format == ImageFormat::nifti) return read_nifti(path, options);
  if (format == ImageFormat::nrrd) return read_nrrd(path, options);
  if (format == ImageFormat::metaimage) return read_metaimage(path, options);
  return std::filesystem::is_directory(path) ? read_numbered_slices(path, options)
                                             : read_picture(path, format, options);
}

/// Whether its decoder is known neither to print nor to crash, so that it can do without the shield.
bool is_well_behaved(ImageFormat format) {
  return format == ImageFormat::nifti || format == ImageFormat::png || format == ImageFormat::jpeg ||
         format == ImageFormat::netpbm;
}

}  // namespace

Image read_image_unshielded(const std::filesystem::path& path, const ReadOptions& options) try {
  return read_format(path, input_format_of(path), options);
} catch (const std::filesystem::filesystem_error& error) {
  fail_to_read(path, error.path1().filename().string() + ": " + error.code().message());
}

Image read_image(const std::filesystem::path& path, const ReadOptions& options) {
  Image image;
  if (is_well_behaved(input_format_of(path)) && !std::filesystem::is_directory(path)) {
    image = read_image_unshielded(path, options);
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
}

}  // namespace tubula
