#include "tubula/io/dicom/folder.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/numbered_slices.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/io/shield/shield.hpp"

namespace tubula {
namespace {

/// Whether its decoder is known neither to print nor to crash, so that it can do without the shield.
bool is_well_behaved(ImageFormat format) {
  return format == ImageFormat::nifti || format == ImageFormat::png || format == ImageFormat::jpeg ||
         format == ImageFormat::netpbm;
}

}  // namespace

Image read_image_unshielded(const std::filesystem::path& path, const ReadOptions& options) {
  const ImageFormat format = input_format_of(path);
  if (format == ImageFormat::nifti) return read_nifti(path, options);
  if (format == ImageFormat::nrrd) return read_nrrd(path, options);
  if (format == ImageFormat::metaimage) return read_metaimage(path, options);
  return std::filesystem::is_directory(path) ? read_numbered_slices(path, options)
                                             : read_picture(path, format, options);
}

Image read_image(const std::filesystem::path& path, const ReadOptions& options) try {
  Image image;
  if (const ImageFormat format = input_format_of(path); format == ImageFormat::dicom) {
    image = read_dicom(path, options);  // It puts each file behind the shield by itself.
  } else if (is_well_behaved(format) && !std::filesystem::is_directory(path)) {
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
} catch (const std::filesystem::filesystem_error& error) {
  fail_to_read(path, error.path1().filename().string() + ": " + error.code().message());
}

}  // namespace tubula
