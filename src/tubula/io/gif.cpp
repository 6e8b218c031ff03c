#include "tubula/io/gif.hpp"

#include <fmt/core.h>
#include <gif_lib.h>

#include <algorithm>
#include <memory>

#include "tubula/io/file.hpp"
#include "tubula/io/palette.hpp"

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

}  // namespace

Image read_gif(const std::filesystem::path& path) {
  const MappedFile file(path);
  std::string_view unread = file.bytes();
  int code = 0;
  const auto close = [](GifFileType* gif) { DGifCloseFile(gif, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&unread, take_bytes, &code));
  if (!gif) fail_with(path, code);
  if (DGifSlurp(gif.get()) != GIF_OK || gif->ImageCount < 1) fail_with(path, gif->Error);
  if (gif->ImageCount > 1) {
    fail_to_read(path, fmt::format("it is an animation of {} frames; save one frame, or a stack as TIFF",
                                   gif->ImageCount));
  }

  const GifImageDesc& frame = gif->SavedImages->ImageDesc;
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
    std::copy_n(gif->SavedImages->RasterBits + y * frame.Width, frame.Width,
                target + (frame.Top + y) * width + frame.Left);
  }
  return apply_palette(path, indices, palette);
}

}  // namespace tubula
