#include "tubula/render/draw/lettering.hpp"

#include <fmt/format.h>
#include <freetype/ftstroke.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>

// The font file, which cmake/Embed.cmake puts into the library.
extern "C" const FT_Byte tubula_font[], tubula_font_end[];  // NOLINT(readability-identifier-naming)

namespace tubula {
namespace {

constexpr Colour kHalo{0, 0, 0};

void require_success(FT_Error error) {
  if (error != 0) throw std::runtime_error(fmt::format("FreeType failed with error {}", error));
}

/// The built-in font. FreeType's objects may not be shared, so each thread has its own.
struct Font {
  FT_Library library = nullptr;
  FT_Face face = nullptr;
  FT_Stroker halo = nullptr;

  Font() {
    require_success(FT_Init_FreeType(&library));
    require_success(FT_New_Memory_Face(library, tubula_font, tubula_font_end - tubula_font, 0, &face));
    require_success(FT_Stroker_New(library, &halo));
    FT_Stroker_Set(halo, 80, FT_STROKER_LINECAP_ROUND, FT_STROKER_LINEJOIN_ROUND, 0);
  }
  Font(const Font&) = delete;
  ~Font() {
    FT_Stroker_Done(halo);
    FT_Done_FreeType(library);
  }

  /// With capitals `height` pixels tall.
  static const Font& sized(float height) {
    constexpr float kCapitalsPerEm = 0.73F;
    thread_local const Font font;
    require_success(FT_Set_Char_Size(font.face, 0, std::lround(64 * height / kCapitalsPerEm), 0, 0));
    return font;
  }

  /// Hinting would differ between releases of FreeType. Returns the advance, in pixels.
  float load(char letter) const {
    require_success(FT_Load_Char(face, is_printable(letter) ? letter : ' ', FT_LOAD_NO_HINTING));
    return static_cast<float>(face->glyph->advance.x) / 64;
  }

  /// Adds the loaded glyph, or its halo, to the stencil.
  void stamp(Canvas& canvas, float x, Index baseline, bool with_halo) const {
    FT_Glyph glyph = nullptr;
    require_success(FT_Get_Glyph(face->glyph, &glyph));
    FT_Vector fraction{std::lround(64 * (x - std::floor(x))), 0};
    if (with_halo) require_success(FT_Glyph_StrokeBorder(&glyph, halo, 0, 1));
    require_success(FT_Glyph_To_Bitmap(&glyph, FT_RENDER_MODE_NORMAL, &fraction, 1));
    const std::unique_ptr<FT_GlyphRec, decltype(&FT_Done_Glyph)> owner(glyph, FT_Done_Glyph);
    const auto& [root, left, top, bitmap] = *reinterpret_cast<FT_BitmapGlyph>(glyph);
    for (Index row = 0; row < bitmap.rows; ++row) {
      for (Index column = 0; column < bitmap.width; ++column)
        canvas.cover(std::lround(std::floor(x)) + left + column, baseline - top + row,
                     bitmap.buffer[row * bitmap.pitch + column]);
    }
  }

  static bool is_printable(char letter) { return letter >= ' ' && letter <= '~'; }
};

}  // namespace

bool can_write(std::string_view text) {
  return std::ranges::all_of(text, Font::is_printable);
}

float label_width(std::string_view text, float height) {
  const Font& font = Font::sized(height);
  float width = 0;
  for (const char letter : text) width += font.load(letter);
  return width;
}

void write_label(Canvas& canvas, std::string_view text, PanelPoint at, float height, Align align) {
  const float start = at.x + 0.5F - label_width(text, height) * static_cast<float>(align) / 2;
  const Font& font = Font::sized(height);
  for (const bool with_halo : {true, false}) {
    for (float x = start; const char letter : text) {
      const float advance = font.load(letter);
      font.stamp(canvas, x, std::lround(at.y + 0.5F + height / 2), with_halo);
      x += advance;
    }
    canvas.ink(with_halo ? kHalo : kLabelColour);
  }
}

double round_length(double most) {
  const double power = std::pow(10, std::floor(std::log10(most)));
  return power * (most >= 5 * power ? 5 : most >= 2 * power ? 2 : 1);
}

float letter_height(const Canvas& canvas) {
  return std::max(9.0F, static_cast<float>(std::max(canvas.width(), canvas.height())) / 56);
}

void draw_orientation(Canvas& canvas, const Pose& pose) {
  const float size = letter_height(canvas);
  const auto right = static_cast<float>(canvas.width() - 1);
  const auto bottom = static_cast<float>(canvas.height() - 1);
  write_label(canvas, anatomical_letters(-pose.right), {size / 2, bottom / 2}, size, Align::left);
  write_label(canvas, anatomical_letters(pose.right), {right - size / 2, bottom / 2}, size, Align::right);
  write_label(canvas, anatomical_letters(-pose.down), {right / 2, size}, size, Align::centre);
  write_label(canvas, anatomical_letters(pose.down), {right / 2, bottom - size}, size, Align::centre);
}

void draw_scale_bar(Canvas& canvas, double pixel_size, Units units) {
  const float size = letter_height(canvas);
  const double length = round_length(static_cast<double>(canvas.width()) * pixel_size / 4);
  const float right = static_cast<float>(canvas.width() - 1) - size;
  const float left = right - static_cast<float>(length / pixel_size);
  const float y = std::round(static_cast<float>(canvas.height() - 1) - size);
  for (const bool with_halo : {true, false}) {
    const float thickness = std::max(1.2F, size / 9) + (with_halo ? 2.0F : 0.0F);
    canvas.stroke({left, y}, {right, y}, thickness);
    for (const float x : {left, right}) canvas.stroke({x, y - size / 4}, {x, y + size / 4}, thickness);
    canvas.ink(with_halo ? kHalo : kLabelColour);
  }
  const std::string text = fmt::format("{:.10g} {}", length, name(units));
  // In a narrow picture it is wider than the bar.
  const float middle = std::min((left + right) / 2, right + size / 2 - label_width(text, 0.8F * size) / 2);
  write_label(canvas, text, {middle, y - 1.1F * size}, 0.8F * size, Align::centre);
}

}  // namespace tubula
