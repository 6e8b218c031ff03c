#include <fmt/format.h>
#include <turbojpeg.h>

#include <algorithm>

#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/picture/encode.hpp"
#include "tubula/io/picture/jpeg_strips.hpp"

namespace tubula {
namespace {

using JpegCodec = std::unique_ptr<void, decltype(&tjDestroy)>;

/// What follows `name` in the first segment of the header that starts with it.
std::string_view jpeg_segment(std::string_view bytes, std::string_view name) {
  for (std::size_t at = 2; at + 4 < bytes.size() && bytes[at] == '\xFF' && bytes[at + 1] != '\xDA';) {
    const std::size_t length = value_at<std::uint16_t>(bytes, at + 2, true);
    if (bytes.substr(at + 4).starts_with(name)) return bytes.substr(at + 4 + name.size(), length);
    at += 2 + length;
  }
  return {};
}

}  // namespace

bool tells_of_lost_pixels(std::string_view warning) {
  return std::ranges::any_of(std::array{"remature end", "bad Huffman code", "instead of RST"},
                             [&](const char* sign) { return warning.find(sign) != std::string_view::npos; });
}

Image read_jpeg(const std::filesystem::path& path, std::string_view bytes, std::string_view& exif,
                const ReadOptions& options) {
  const JpegCodec codec(tjInitDecompress(), tjDestroy);
  const auto complaint_after = [&](int status) {
    const std::string_view cause = status == 0 ? "" : tjGetErrorStr2(codec.get());
    if (cause.starts_with("Unsupported"))
      fail_to_read(path, fmt::format("this kind of JPEG is not supported ({}); save it as PNG", cause));
    if (status != 0 && (tjGetErrorCode(codec.get()) == TJERR_FATAL || tells_of_lost_pixels(cause)))
      fail_as_damaged(path, cause);
    return cause;
  };
  int width = 0;
  int height = 0;
  int sampling = 0;
  int space = 0;
  // It also fails for a rare sampling of the colours, which decodes all the same.
  const int status = tjDecompressHeader3(codec.get(), unsigned_bytes(bytes), bytes.size(), &width, &height,
                                         &sampling, &space);
  if (width < 1 || height < 1) complaint_after(status);
  const bool has_inks = space == TJCS_CMYK || space == TJCS_YCCK;
  const TJPF layout = has_inks ? TJPF_CMYK : space == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB;
  Image image = blank_picture(path, width, height, PixelType::uint8, tjPixelSize[layout],
                              kMostPixelsPerByte * bytes.size());
  if (options.expect) options.expect(image.geometry().voxel_count());
  auto* const pixels = image.data<std::uint8_t>();
  const std::string_view complaint =
      decode_jpeg_in_strips(bytes, options.threads, image)
          ? ""
          : complaint_after(tjDecompress2(codec.get(), unsigned_bytes(bytes), bytes.size(), pixels, width, 0,
                                          height, layout, TJFLAG_ACCURATEDCT));
  // Only the first warning is told, so a later one may be of lost pixels.
  if (!complaint.empty())
    notify(options, path, fmt::format("its data are faulty ({}); look for grey patches", complaint));
  exif = jpeg_segment(bytes, {"Exif\0\0", 6});
  if (!has_inks) return image;
  // Adobe stores 0 for full ink.
  const int flip = jpeg_segment(bytes, "Adobe").empty() ? 255 : 0;
  for (std::size_t i = 0; i < image.byte_count(); ++i)
    pixels[i] = ((pixels[i] ^ flip) * (pixels[i | 3] ^ flip) + 127) / 255;
  return channels_of(image, 0, 3);
}

void check_is_picture(const Image& picture) {
  const Index3& size = picture.geometry().size;
  if (picture.empty() || picture.device() != Device::cpu || picture.type() != PixelType::uint8 ||
      (picture.channels() != 1 && picture.channels() != 3) || size.z != 1 || std::max(size.x, size.y) > 65500)
    throw Error(
        ErrorKind::usage,
        "a picture must be a 2D uint8 image on the host, grey or RGB, of at most 65500 pixels a side");
}

std::string encode_jpeg(const Image& picture, int quality) {
  check_is_picture(picture);
  const Vector3<int> size = picture.geometry().size.as<int>();
  const bool is_grey = picture.channels() == 1;
  unsigned char* bytes = nullptr;
  unsigned long count = 0;
  const int status = tjCompress2(JpegCodec(tjInitCompress(), tjDestroy).get(), picture.data<std::uint8_t>(),
                                 size.x, 0, size.y, is_grey ? TJPF_GRAY : TJPF_RGB, &bytes, &count,
                                 is_grey ? TJSAMP_GRAY : TJSAMP_420, quality, TJFLAG_ACCURATEDCT);
  const std::unique_ptr<unsigned char, decltype(&tjFree)> owner(bytes, tjFree);
  // With a picture that was checked, only memory can run out.
  if (status != 0) throw std::bad_alloc();
  return std::string(bytes_of(bytes, count));
}

}  // namespace tubula
