#include "tubula/filters/resample/orient.hpp"
#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/header_checks.hpp"

namespace tubula {
namespace {

/// 1 to 8, where 1 is upright. EXIF data start with a TIFF header.
int exif_orientation(std::string_view exif) {
  constexpr int kOrientationTag = 274;
  constexpr std::size_t kEntrySize = 12;
  const auto number = [&](std::size_t at) -> int {
    return value_at<std::uint16_t>(exif, at, exif.starts_with('M'));
  };
  const std::size_t directory = value_at<std::uint32_t>(exif, 4, exif.starts_with('M'));
  for (int entry = 0; entry < number(directory); ++entry) {
    const std::size_t at = directory + 2 + kEntrySize * entry;
    if (number(at) == kOrientationTag) return number(at + 8);
  }
  return 1;
}

Image turned_upright(const Image& picture, int orientation) {
  // Where the stored axes point in the upright picture.
  const double x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8 ? -1 : 1;
  const double y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7 ? -1 : 1;
  Geometry grid = picture.geometry();
  Geometry stored = grid;
  stored.direction = {orientation < 5 ? Vec3{x, 0, 0} : Vec3{0, x, 0},
                      orientation < 5 ? Vec3{0, y, 0} : Vec3{y, 0, 0}, Vec3{0, 0, 1}};
  const Image upright = to_canonical(Context({.threads = 1}), picture.with_geometry(stored));
  grid.size = upright.geometry().size;
  grid.spacing = upright.geometry().spacing;
  return upright.with_geometry(grid);
}

/// Whether nothing varies but the alpha channel, as in a mask that was drawn on a transparent layer.
bool has_shape_in_alpha(const Image& image) {
  if (image.channels() != 2 && image.channels() != 4) return false;
  const std::string_view bytes = voxel_bytes(image);
  const std::size_t pixel = size_in_bytes(image.type()) * image.channels();
  const std::size_t colour = pixel - size_in_bytes(image.type());
  for (std::size_t at = 0; at < bytes.size(); at += pixel) {
    if (bytes.substr(at, colour) != bytes.substr(0, colour)) return false;
  }
  return !bytes.starts_with(bytes.substr(pixel));
}

}  // namespace

Image read_picture(const std::filesystem::path& path, ImageFormat format, const ReadOptions& options) {
  Image image;
  int orientation = 1;
  if (format == ImageFormat::tiff) {
    image = read_tiff(path, options, orientation);
  } else {
    choose_frame(path, 1, options);
    const MappedFile file(path);
    std::string_view exif;
    image = format == ImageFormat::png    ? read_png(path, file.bytes(), exif, options)
            : format == ImageFormat::jpeg ? read_jpeg(path, file.bytes(), exif, options)
                                          : read_netpbm(path, file.bytes());
    orientation = exif_orientation(exif);
  }
  if (has_shape_in_alpha(image)) {
    notify(options, path, "only its transparency varies, so that is read: opaque is high");
    image = channels_of(image, image.channels() - 1);
  }
  if (orientation < 2 || orientation > 8) return image;
  notify(options, path,
         "it is turned or mirrored as its orientation tag says, and positions refer to the result");
  return turned_upright(image, orientation);
}

}  // namespace tubula
