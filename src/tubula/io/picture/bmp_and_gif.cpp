#include <FreeImage.h>

#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/header_checks.hpp"

namespace tubula {
namespace {

using Bitmap = std::unique_ptr<FIBITMAP, decltype(&FreeImage_Unload)>;

/// FreeImage leaves zeros for what is missing, so only its reads tell that a file is cut short.
struct BitmapSource {
  std::string_view bytes;
  std::size_t place = 0;
  bool ran_out = false;

  static unsigned read(void* target, unsigned size, unsigned count, fi_handle handle) {
    auto& self = *static_cast<BitmapSource*>(handle);
    const std::size_t wanted = std::size_t{size} * count;
    const std::size_t got =
        self.bytes.copy(static_cast<char*>(target), wanted, std::min(self.place, self.bytes.size()));
    self.place += got;
    self.ran_out |= got < wanted;
    return got < wanted ? got / size : count;
  }
  static int seek(fi_handle handle, long offset, int origin) {
    auto& self = *static_cast<BitmapSource*>(handle);
    self.ran_out &= origin != SEEK_SET;  // A palette may be shorter than it should be.
    self.place = offset + (origin == SEEK_CUR ? self.place : origin == SEEK_END ? self.bytes.size() : 0);
    return 0;
  }
  static long tell(fi_handle handle) { return static_cast<long>(static_cast<BitmapSource*>(handle)->place); }
};

/// Where a GIF's frame lies in its picture.
Index frame_offset(FIBITMAP* bitmap, const char* key) {
  FITAG* tag = nullptr;
  FreeImage_GetMetadata(FIMD_ANIMATION, bitmap, key, &tag);
  return tag == nullptr ? 0 : *static_cast<const WORD*>(FreeImage_GetTagValue(tag));
}

}  // namespace

Image read_bmp_or_gif(const std::filesystem::path& path, const ReadOptions& options) {
  choose_frame(path, 1, options);
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  const bool is_gif = bytes.starts_with("GIF");
  FreeImageIO calls{BitmapSource::read, nullptr, BitmapSource::seek, BitmapSource::tell};
  const auto load = [&](int flags) {
    BitmapSource source{bytes};
    Bitmap bitmap(FreeImage_LoadFromHandle(is_gif ? FIF_GIF : FIF_BMP, &calls, &source, flags),
                  FreeImage_Unload);
    if (!bitmap || (source.ran_out && flags != FIF_LOAD_NOPIXELS))
      fail_as_damaged(path, "pixels are missing, or their coding is not supported");
    return bitmap;
  };
  // The size is checked first. FreeImage cannot tell that of a GIF without decoding it.
  const Bitmap head = is_gif ? Bitmap(nullptr, FreeImage_Unload) : load(FIF_LOAD_NOPIXELS);
  Index width = is_gif ? value_at<WORD>(bytes, 6) : FreeImage_GetWidth(head.get());
  Index height = is_gif ? value_at<WORD>(bytes, 8) : FreeImage_GetHeight(head.get());
  check_holds(path, static_cast<double>(width * height), bytes.size(), kMostPixelsPerByte);
  check_size(path, {width, height, 1}, 6 * static_cast<double>(width * height));
  const Bitmap stored = load(0);
  if (BitmapSource source{bytes}; is_gif) {
    FIMULTIBITMAP* frames = FreeImage_OpenMultiBitmapFromHandle(FIF_GIF, &calls, &source);
    const int count = FreeImage_GetPageCount(frames);
    FreeImage_CloseMultiBitmap(frames);
    if (count > 1) fail_to_read(path, "it is an animation; save one frame, or a stack as TIFF");
  }

  const Index bits = FreeImage_GetBPP(stored.get());
  const Bitmap converted(bits < 24 ? FreeImage_ConvertTo24Bits(stored.get()) : nullptr, FreeImage_Unload);
  if (bits < 24 && !converted) throw std::bad_alloc();
  std::array<int, 3> places{FI_RGBA_RED, FI_RGBA_GREEN, FI_RGBA_BLUE};
  // FreeImage passes over the bit fields of a BMP of 32 bits.
  for (int colour = 0; colour < 3 && bits == 32 && bytes.at(30) == 3; ++colour)
    places.at(colour) = std::countr_zero(value_at<DWORD>(bytes, 54 + 4 * colour)) / 8 % 4;
  const Index columns = FreeImage_GetWidth(stored.get());
  const Index rows = FreeImage_GetHeight(stored.get());
  const Index left = frame_offset(stored.get(), "FrameLeft");
  const Index top = frame_offset(stored.get(), "FrameTop");
  width = std::max(width, left + columns);
  height = std::max(height, top + rows);
  Image image = blank_picture(path, width, height, PixelType::uint8, 3, kMostPixelsPerByte * bytes.size());
  if (RGBQUAD ground{}; FreeImage_GetBackgroundColor(stored.get(), &ground) != 0) {
    const std::array colour{ground.rgbRed, ground.rgbGreen, ground.rgbBlue};
    std::fill_n(static_cast<std::array<BYTE, 3>*>(image.bytes()), width * height, colour);
  }
  for (Index y = 0; y < rows; ++y) {
    const BYTE* source =
        FreeImage_GetScanLine((converted ? converted : stored).get(), static_cast<int>(rows - 1 - y));
    BYTE* target = image.data<BYTE>() + 3 * ((top + y) * width + left);
    for (Index x = 0; x < columns; ++x, source += bits == 32 ? 4 : 3) {
      for (const int place : places) *target++ = source[place];
    }
  }
  return bits <= 8 ? one_channel_if_grey(image) : image;
}

}  // namespace tubula
