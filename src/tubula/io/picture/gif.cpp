#include "tubula/io/image/formats.hpp"

#include <gif_lib.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/picture/palette.hpp"

namespace tubula {
namespace {

int take_bytes(GifFileType* gif, GifByteType* target, int wanted) {
  auto& unread = *static_cast<std::string_view*>(gif->UserData);
  const std::size_t count = unread.copy(reinterpret_cast<char*>(target), wanted);
  unread.remove_prefix(count);
  return static_cast<int>(count);
}

[[noreturn]] void fail_with(const std::filesystem::path& path, int code) {
  const char* text = GifErrorString(code);
  fail_as_damaged(path, text != nullptr ? text : "it holds no picture");
}

/// DGifSlurp would allocate whatever the header asks for.
std::vector<GifPixelType> read_gif_frame(const std::filesystem::path& path, GifFileType& gif,
                                         std::size_t held) {
  const GifImageDesc& frame = gif.Image;
  const Index3 size{std::max(gif.SWidth, frame.Left + frame.Width),
                    std::max(gif.SHeight, frame.Top + frame.Height), 1};
  if (frame.Width < 1 || frame.Height < 1) fail_as_damaged(path, "its header gives no usable size");
  check_holds(path, static_cast<double>(size.x * size.y), held, kMostPixelsPerByte);
  check_size(path, size, static_cast<double>(3 * size.x * size.y));
  std::vector<GifPixelType> pixels(Index{frame.Width} * frame.Height);
  const auto read_rows = [&](Index first, Index step) {
    for (Index y = first; y < frame.Height; y += step) {
      if (DGifGetLine(&gif, &pixels[y * frame.Width], frame.Width) != GIF_OK) fail_with(path, gif.Error);
    }
  };
  read_rows(0, frame.Interlace ? 8 : 1);
  for (Index step = 8; frame.Interlace && step > 1; step /= 2) read_rows(step / 2, step);
  return pixels;
}

}  // namespace

Image read_gif(const std::filesystem::path& path) {
  const MappedFile file(path);
  std::string_view unread = file.bytes();
  int code = 0;
  const auto close = [](GifFileType* gif) { DGifCloseFile(gif, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&unread, take_bytes, &code));
  if (!gif) fail_with(path, code);
  const auto require = [&](int status) {
    if (status != GIF_OK) fail_with(path, gif->Error);
  };
  const std::size_t held = file.bytes().size();
  std::vector<GifPixelType> pixels;
  for (GifRecordType record = UNDEFINED_RECORD_TYPE; record != TERMINATE_RECORD_TYPE;) {
    require(DGifGetRecordType(gif.get(), &record));
    if (record == EXTENSION_RECORD_TYPE) {
      GifByteType* block = nullptr;
      require(DGifGetExtension(gif.get(), &code, &block));
      while (block != nullptr) require(DGifGetExtensionNext(gif.get(), &block));
    } else if (record == IMAGE_DESC_RECORD_TYPE) {
      if (!pixels.empty()) fail_to_read(path, "it is an animation; save one frame, or a stack as TIFF");
      require(DGifGetImageDesc(gif.get()));
      pixels = read_gif_frame(path, *gif, held);
    }
  }
  if (pixels.empty()) fail_as_damaged(path, "it holds no picture");

  const GifImageDesc& frame = gif->Image;
  const ColorMapObject* colours = frame.ColorMap != nullptr ? frame.ColorMap : gif->SColorMap;
  if (colours == nullptr) fail_as_damaged(path, "it has no palette");
  Palette palette;
  for (int index = 0; index < colours->ColorCount; ++index) {
    const GifColorType& colour = colours->Colors[index];
    palette.push_back({colour.Red, colour.Green, colour.Blue});
  }

  // The frame may cover only a part of the picture.
  const Index width = std::max(gif->SWidth, frame.Left + frame.Width);
  Image indices = blank_picture(width, std::max(gif->SHeight, frame.Top + frame.Height));
  auto* target = indices.data<std::uint8_t>();
  std::fill_n(target, indices.byte_count(),
              gif->SBackGroundColor < colours->ColorCount ? gif->SBackGroundColor : 0);
  for (Index y = 0; y < frame.Height; ++y) {
    std::copy_n(pixels.begin() + y * frame.Width, frame.Width, target + (frame.Top + y) * width + frame.Left);
  }
  return apply_palette(path, indices, palette);
}

}  // namespace tubula
