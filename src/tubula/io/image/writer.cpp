#include "tubula/io/image/writer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/picture/encode.hpp"

namespace tubula {
namespace {

/// What the format cannot hold of such an image, or nothing.
std::string obstacle(ImageFormat format, const Geometry& geometry, PixelType type, int channels) {
  const Index longest = std::max({geometry.size.x, geometry.size.y, geometry.size.z});
  const bool jpeg = format == ImageFormat::jpeg;
  if ((format == ImageFormat::nifti && longest > 32767) || (jpeg && longest > 65500)) {
    return fmt::format("an axis of {} voxels", longest);
  }
  if (format == ImageFormat::nifti && !has_right_angles(geometry)) return "axes that are not at right angles";
  if ((format == ImageFormat::png || jpeg) && geometry.dimension() == 3) return "a 3D image";
  if (is_picture(format) && (channels > 4 || (jpeg && channels % 2 == 0))) {
    return fmt::format("{} channels", channels);
  }
  if (format == ImageFormat::tiff && size_in_bytes(type) > 2 && type != PixelType::float32) {
    return fmt::format("{} values", name(type));
  }
  return {};
}

}  // namespace

void require_host_image(const Image& image) {
  if (image.empty() || image.device() != Device::cpu) {
    throw Error(ErrorKind::usage, "only an image in host memory can be written; call to_host first");
  }
}

void check_format_holds(const std::filesystem::path& path, const Geometry& geometry, PixelType type,
                        int channels) {
  const ImageFormat format = output_extension_of(path).format;
  if (const std::string what = obstacle(format, geometry, type, channels); !what.empty()) {
    throw Error(ErrorKind::usage, fmt::format("cannot write {}: {} cannot hold {}; use .nrrd or .mha",
                                              path.string(), name(format), what));
  }
}

void write_image(const Image& host_image, const std::filesystem::path& path) {
  require_host_image(host_image);
  check_format_holds(path, host_image.geometry(), host_image.type(), host_image.channels());
  const Extension extension = output_extension_of(path);
  const std::vector<std::string> names = output_names(path);
  OutputFolder folder(path.parent_path(), names, Overwrite::allow);
  const std::filesystem::path staged = folder.stage(names.front());

  if (extension.format == ImageFormat::nifti) {
    write_nifti(host_image, staged, extension.text.ends_with(".gz"));
  } else if (extension.format == ImageFormat::tiff) {
    write_tiff(host_image, staged);
  } else if (is_picture(extension.format)) {
    const bool is_png = extension.format == ImageFormat::png;
    const bool fits =
        host_image.type() == PixelType::uint8 || (is_png && host_image.type() == PixelType::uint16);
    const Image picture = fits ? host_image : stretched_to_bytes(host_image);
    write_file(staged, {is_png ? placed_png(picture) : encode_jpeg(picture, 95)});
  } else {
    // ITK does not tell of a full disk, but prints.
    const bool is_one_file = names.size() == 1;
    const std::string header =
        extension.format == ImageFormat::nrrd
            ? nrrd_header(host_image) + "encoding: raw\n" + (is_one_file ? "" : "data file: ./" + names[1])
            : metaimage_header(host_image) + "ElementDataFile = " + (is_one_file ? "LOCAL" : names[1]);
    write_file(staged, {header, "\n", is_one_file ? voxel_bytes(host_image) : ""});
    if (!is_one_file) write_file(folder.stage(names[1]), {voxel_bytes(host_image)});
  }
  folder.commit();
}

void write_mask(const Image& host_mask, const std::filesystem::path& path) {
  require_host_image(host_mask);
  write_image(is_picture(output_extension_of(path).format) ? stretched_to_bytes(host_mask) : host_mask, path);
}

}  // namespace tubula
