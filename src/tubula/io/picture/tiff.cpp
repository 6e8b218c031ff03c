// ITK would cut tiled pages to 8 bits, and refuses many pixel types.

#include <fmt/format.h>
#include <tiffio.h>

#include <cstdarg>
#include <cstring>
#include <mutex>
#include <span>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/host_memory.hpp"
#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/picture/tiff_stacks.hpp"

namespace tubula {
namespace {

/// What all pages of a volume have in common.
struct PageFormat {
  Index width = 0;
  Index height = 0;
  int samples = 1;
  int bits = 1;
  int number_kind = SAMPLEFORMAT_UINT;
  int interpretation = PHOTOMETRIC_MINISBLACK;
  bool has_alpha = false;

  bool operator==(const PageFormat&) const = default;

  bool is_grey() const { return interpretation <= PHOTOMETRIC_MINISBLACK; }
  /// Whether the stored values are kept. libtiff renders the other pages to RGBA.
  bool is_plain() const { return (is_grey() || interpretation == PHOTOMETRIC_RGB) && bits >= 8; }
  /// Several values of a grey pixel are several volumes.
  int volumes() const { return is_grey() && is_plain() && !(samples == 2 && has_alpha) ? samples : 1; }
};

/// libtiff only warns when a JPEG stream breaks off, and fills the rest with grey.
thread_local bool jpeg_is_broken = false;

void notice_broken_jpeg(const char* source, const char* format, std::va_list values) {
  if (source == nullptr || std::string_view(source) != "JPEGLib") return;
  std::array<char, 200> warning{};
  std::vsnprintf(warning.data(), warning.size(), format, values);
  jpeg_is_broken |= tells_of_lost_pixels(warning.data());
}

/// An open file, at one of its pages.
class TiffFile {
 public:
  explicit TiffFile(const std::filesystem::path& path, const char* mode = "r") : path_(path) {
    // Errors show in what the calls return.
    static std::once_flag silenced;
    std::call_once(silenced, [] {
      TIFFSetErrorHandler(nullptr);
      TIFFSetWarningHandler(notice_broken_jpeg);
    });
    tiff_.reset(TIFFOpen(path.c_str(), mode));
    if (!tiff_ && mode[0] == 'w') fail_to_write(path, {errno, std::generic_category()});
    if (!tiff_) fail_as_damaged(path, "a page is missing");
  }

  void go_to(std::uint64_t place) const {
    if (TIFFSetSubDirectory(handle(), place) == 0) fail_to_decode();
  }

  TIFF* handle() const { return tiff_.get(); }

  template <class T>
  T field(std::uint32_t tag, T absent = {}) const {
    TIFFGetField(handle(), tag, &absent);
    return absent;
  }
  int code(std::uint32_t tag, std::uint16_t absent) const { return field(tag, absent); }

  PageFormat format(bool without_palette = false) const {
    const int interpretation = code(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    std::uint16_t extras = 0;
    const std::uint16_t* meanings = nullptr;
    TIFFGetField(handle(), TIFFTAG_EXTRASAMPLES, &extras, &meanings);
    return {
        field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
        field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
        code(TIFFTAG_SAMPLESPERPIXEL, 1),
        code(TIFFTAG_BITSPERSAMPLE, 1),
        code(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
        without_palette && interpretation == PHOTOMETRIC_PALETTE ? PHOTOMETRIC_MINISBLACK : interpretation,
        extras > 0 && meanings[0] != EXTRASAMPLE_UNSPECIFIED};
  }

  /// Throws unless the page lies within `bytes`, the file, and its tiles are of a believable size.
  void check_page(std::string_view bytes) const {
    // libtiff takes a link that is cut off for the end of the stack.
    const std::size_t start = TIFFCurrentDirOffset(handle());
    const bool swapped = TIFFIsBigEndian(handle()) != 0;
    const std::size_t end =
        bytes[swapped ? 3 : 2] == '+'
            ? start + 16 + 20 * value_at<std::uint64_t>(bytes, start, swapped)
            : start + 6 + std::size_t{12} * value_at<std::uint16_t>(bytes, start, swapped);
    if (end > bytes.size()) fail_as_damaged(path_, "a page is missing");
    const std::uint32_t blocks = is_tiled() ? TIFFNumberOfTiles(handle()) : TIFFNumberOfStrips(handle());
    for (std::uint32_t block = 0; block < blocks; ++block) {
      const std::uint64_t size = TIFFGetStrileByteCount(handle(), block);
      if (size == 0 || size > bytes.size() || TIFFGetStrileOffset(handle(), block) > bytes.size() - size)
        fail_as_damaged(path_, "pixels are missing");
    }
    if (is_tiled())
      check_holds(path_, static_cast<double>(TIFFTileSize64(handle())), bytes.size(), kMostCompression);
    const int coding = code(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    check_holds(path_,
                static_cast<double>(TIFFScanlineSize64(handle())) * field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                bytes.size(), coding == COMPRESSION_NONE ? 1 : kMostCompression);
    if (field<std::uint32_t>(TIFFTAG_IMAGEDEPTH) > 1)
      fail_to_read(path_, "a page holds a whole volume, which is not supported; save a page for each slice");
    if (TIFFIsCODECConfigured(coding) == 0)
      fail_to_read(path_, fmt::format("TIFF compression {} is not supported; save it with LZW", coding));
  }

  /// Copies the stored values, of `value` bytes each.
  void read_plain(const PageFormat& page, Index value, char* target) const {
    const Index planes =
        code(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_CONTIG ? 1 : page.samples;
    const Index pixel = value * page.samples;
    const Index stored = pixel / planes;
    const Index width = is_tiled() ? field<std::uint32_t>(TIFFTAG_TILEWIDTH) : page.width;
    const Index height = is_tiled() ? field<std::uint32_t>(TIFFTAG_TILELENGTH)
                                    : std::min<Index>(field(TIFFTAG_ROWSPERSTRIP, UINT32_MAX), page.height);
    if (width < 1 || height < 1) fail_to_decode();
    const std::shared_ptr<void> block = allocate_host_zeros(width * height * stored);
    std::uint32_t number = 0;
    for (Index plane = 0; plane < planes; ++plane) {
      for (Index top = 0; top < page.height; top += height) {
        const Index rows = std::min(height, page.height - top);
        for (Index left = 0; left < page.width; left += width) {
          const Index wanted = rows * width * stored;
          const auto decode = is_tiled() ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
          if (decode(handle(), number++, block.get(), is_tiled() ? height * width * stored : wanted) < wanted)
            fail_to_decode();
          const Index columns = std::min(width, page.width - left);
          const Index run = planes == 1 ? columns : 1;
          for (Index y = 0; y < rows; ++y) {
            for (Index x = 0; x < columns; x += run) {
              std::memcpy(target + ((top + y) * page.width + left + x) * pixel + plane * value,
                          static_cast<const char*>(block.get()) + (y * width + x) * stored, run * stored);
            }
          }
        }
      }
    }
  }

  void read_rendered(const PageFormat& page, char* target) const {
    // Asking for the file's own orientation leaves the pixels in their stored order.
    if (TIFFReadRGBAImageOriented(handle(), page.width, page.height, reinterpret_cast<std::uint32_t*>(target),
                                  code(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT), 1) == 0)
      fail_to_decode();
  }

  [[noreturn]] void fail_to_decode() const { fail_as_damaged(path_, "its pixels cannot be decoded"); }

 private:
  bool is_tiled() const { return TIFFIsTiled(handle()) != 0; }

  const std::filesystem::path& path_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

/// 64-bit integers are given the room of float64.
PixelType type_of(const std::filesystem::path& path, const TiffFile& file, const PageFormat& page) {
  const bool is_integer = page.number_kind == SAMPLEFORMAT_UINT || page.number_kind == SAMPLEFORMAT_INT;
  const bool is_signed = page.number_kind == SAMPLEFORMAT_INT;
  if (!page.is_plain()) {
    // libtiff accepts a palette of 16 bits here, and then cannot apply it.
    const bool is_deep_palette = page.interpretation == PHOTOMETRIC_PALETTE && page.bits > 8;
    if (std::array<char, 1024> cause{}; !is_deep_palette && TIFFRGBAImageOK(file.handle(), cause.data()) != 0)
      return PixelType::uint8;
  } else if (is_integer || page.number_kind == SAMPLEFORMAT_IEEEFP) {
    if (page.bits == 64) return PixelType::float64;
    if (page.bits == 32 && !is_integer) return PixelType::float32;
    if (page.bits == 32) return is_signed ? PixelType::int32 : PixelType::uint32;
    if (page.bits == 16 && is_integer) return is_signed ? PixelType::int16 : PixelType::uint16;
    if (page.bits == 8 && is_integer) return is_signed ? PixelType::int8 : PixelType::uint8;
  }
  fail_to_read(path, fmt::format("this kind of TIFF ({} bits, sample format {}, interpretation {}) is not "
                                 "supported; save it as grey or RGB, of 8, 16 or 32 bits",
                                 page.bits, page.number_kind, page.interpretation));
}

}  // namespace

std::vector<TiffPage> list_pages(const std::filesystem::path& path) {
  const MappedFile content(path);
  const TiffFile file(path);
  std::vector<TiffPage> pages;
  double uncompressed = 0;
  for (;;) {
    file.check_page(content.bytes());
    const PageFormat format = file.format();
    const double values =
        static_cast<double>(format.width) * static_cast<double>(format.height * format.samples);
    check_holds(path, uncompressed += values * format.bits / 8, content.bytes().size(), kMostCompression);
    pages.push_back({TIFFCurrentDirOffset(file.handle()),
                     file.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""),
                     (file.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0,
                     values,
                     format.volumes(),
                     {file.field(TIFFTAG_XRESOLUTION, 1.0F), file.field(TIFFTAG_YRESOLUTION, 1.0F), 1},
                     file.code(TIFFTAG_RESOLUTIONUNIT, 0) == RESUNIT_CENTIMETER});
    if (TIFFLastDirectory(file.handle()) != 0) return pages;
    if (TIFFReadDirectory(file.handle()) == 0) fail_as_damaged(path, "a page is missing");
  }
}

Image read_tiff(const std::filesystem::path& path, const ReadOptions& options, int& orientation) {
  constexpr Index kPagesAtATime = 8;
  TiffStack stack = choose_stack(path, options);
  const TiffFile first(stack.slices[0].first);
  first.go_to(stack.slices[0].second);
  orientation = first.code(TIFFTAG_ORIENTATION, 1);
  const PageFormat format = first.format(stack.shows_lookup_table);
  const PixelType type = type_of(path, first, format);
  const Index3 size = stack.geometry.size = {format.width, format.height, std::ssize(stack.slices)};
  const int channels = format.is_plain() ? format.samples : 4;
  const auto value = static_cast<Index>(size_in_bytes(type));
  const Vec3 lengths = size.as<double>();
  check_size(path, size, lengths.x * lengths.y * lengths.z * static_cast<double>(value * channels), options);

  Image image(stack.geometry, type, channels);
  parallel_for(Context({.threads = options.threads}), size.z, kPagesAtATime, [&](Index begin, Index end) {
    std::unique_ptr<TiffFile> file;
    for (Index z = begin; z < end; ++z) {
      const auto& [name, place] = stack.slices[z];
      if (z == begin || name != stack.slices[z - 1].first) file = std::make_unique<TiffFile>(name);
      file->go_to(place);
      if (file->format(stack.shows_lookup_table) != format || stack.sample >= format.volumes())
        fail_to_read(path, "its pages differ in size or pixel type; save only the slices of one volume");
      char* target = static_cast<char*>(image.bytes()) + z * (image.byte_count() / size.z);
      jpeg_is_broken = false;
      format.is_plain() ? file->read_plain(format, value, target) : file->read_rendered(format, target);
      if (jpeg_is_broken) file->fail_to_decode();
    }
  });
  if (!format.is_plain()) image = one_channel_if_grey(image);
  if (!format.is_plain() && image.channels() == 4 && !format.has_alpha) image = channels_of(image, 0, 3);
  // tifffile stores true as black.
  if (format.bits == 1 && format.interpretation == PHOTOMETRIC_MINISWHITE && is_array(stack.description)) {
    for (std::uint8_t& level : std::span(image.data<std::uint8_t>(), image.byte_count())) level = 255 - level;
  }
  if (format.volumes() > 1) image = channels_of(image, stack.sample);
  if (format.bits == 64 && format.number_kind != SAMPLEFORMAT_IEEEFP)
    integers_to_doubles(image, format.number_kind == SAMPLEFORMAT_INT);
  return calibrated(path, image, stack.description, options);
}

void write_tiff(const Image& image, const std::filesystem::path& path) {
  const Geometry& grid = image.geometry();
  const TiffFile file(path, image.byte_count() < std::size_t{1} << 31 ? "w" : "w8");
  const auto set = [&](std::uint32_t tag, auto... values) { TIFFSetField(file.handle(), tag, values...); };
  if (grid.units == Units::mm && keeps_place(ImageFormat::tiff, grid)) {
    const std::string description = fmt::format(
        "ImageJ=1.11a\nimages={0}\nslices={0}\nunit=mm\nspacing={1}\nxorigin={2}\nyorigin={3}\nzorigin={4}\n",
        grid.size.z, grid.spacing.z, -grid.origin.x / grid.spacing.x, -grid.origin.y / grid.spacing.y,
        -grid.origin.z / grid.spacing.z);
    set(TIFFTAG_IMAGEDESCRIPTION, description.c_str());
    set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
    set(TIFFTAG_XRESOLUTION, 1 / grid.spacing.x);
    set(TIFFTAG_YRESOLUTION, 1 / grid.spacing.y);
  }
  const bool is_signed = image.type() == PixelType::int8 || image.type() == PixelType::int16;
  const std::size_t page_bytes = image.byte_count() / grid.size.z;
  for (Index z = 0; z < grid.size.z; ++z) {
    set(TIFFTAG_IMAGEWIDTH, static_cast<int>(grid.size.x));
    set(TIFFTAG_IMAGELENGTH, static_cast<int>(grid.size.y));
    set(TIFFTAG_SAMPLESPERPIXEL, image.channels());
    set(TIFFTAG_BITSPERSAMPLE, 8 * static_cast<int>(size_in_bytes(image.type())));
    set(TIFFTAG_SAMPLEFORMAT, image.type() == PixelType::float32 ? SAMPLEFORMAT_IEEEFP
                              : is_signed                        ? SAMPLEFORMAT_INT
                                                                 : SAMPLEFORMAT_UINT);
    set(TIFFTAG_PHOTOMETRIC, image.channels() < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    set(TIFFTAG_COMPRESSION, COMPRESSION_PACKBITS);
    if (const std::uint16_t alpha = EXTRASAMPLE_UNASSALPHA; image.channels() % 2 == 0)
      set(TIFFTAG_EXTRASAMPLES, 1, &alpha);
    if (TIFFWriteEncodedStrip(file.handle(), 0, unsigned_bytes(voxel_bytes(image)) + z * page_bytes,
                              static_cast<tmsize_t>(page_bytes)) < 0 ||
        TIFFWriteDirectory(file.handle()) == 0)
      fail_to_write(path, {errno, std::generic_category()});
  }
}

}  // namespace tubula
