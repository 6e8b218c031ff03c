#include "tubula/render/draw/lettering.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tubula {
namespace {

constexpr float kCapitalHeight = 9;
constexpr float kLetterSpace = 2.2F;
constexpr Colour kRim{0, 0, 0};

/// A few strokes spare a font library and a font file. Each pair of digits is a point, x to the right and y
/// down, and a space lifts the pen.
struct Glyph {
  char letter;
  float width;
  std::string_view strokes;
  float drop = 0;
};

constexpr Glyph kGlyphs[] = {
    {'0', 6, "20405163665849291806031120"},
    {'1', 6, "123039"},
    {'2', 6, "02112040516263540969"},
    {'3', 6, "1120405162534424 445566675849291808"},
    {'4', 6, "49400666"},
    {'5', 6, "50100423435465675849291808"},
    {'6', 6, "5140201103071829495867665544241506"},
    {'7', 6, "006029"},
    {'8', 6, "204051534424131120 24060718294958676644"},
    {'9', 6, "1829495866625140201102031425455463"},
    {'.', 1, "0809191808"},
    {'-', 4, "0545"},
    {' ', 2, ""},
    {'_', 5, "0959", 1},
    {'A', 6, "093069 1656"},
    {'B', 6, "0900405153445566684909 0444"},
    {'C', 6, "61402011030618294968"},
    {'D', 6, "000939586663513000"},
    {'E', 5, "50000959 0444"},
    {'F', 5, "500009 0444"},
    {'G', 6, "614020110306182949686535"},
    {'H', 6, "0009 6069 0464"},
    {'I', 4, "0040 2029 0949"},
    {'J', 4, "4047291908"},
    {'K', 6, "0009 6005 2469"},
    {'L', 5, "000959"},
    {'M', 8, "0900468089"},
    {'N', 6, "09006960"},
    {'O', 6, "20405163665849291806031120"},
    {'P', 6, "090040516263544505"},
    {'Q', 6, "20405163665849291806031120 3669"},
    {'R', 6, "090040516263544505 3569"},
    {'S', 6, "514020110213245566675849291808"},
    {'T', 6, "0060 3039"},
    {'U', 6, "0007182949586760"},
    {'V', 6, "003960"},
    {'W', 8, "0029436980"},
    {'X', 6, "0069 6009"},
    {'Y', 6, "003560 3539"},
    {'Z', 6, "00600969"},
    {'a', 5, "13435459 56160708194958"},
    {'b', 5, "0009 0413435458491908"},
    {'c', 5, "5443130408194958"},
    {'d', 5, "5059 5443130408194958"},
    {'e', 5, "065654431304081949"},
    {'f', 4, "40201119 0333"},
    {'g', 5, "50584919 5140100105164655", 3},
    {'h', 5, "0009 0413435459"},
    {'i', 0, "0309 0000"},
    {'j', 2, "20281909", 3},
    {'k', 5, "0009 4307 2659"},
    {'l', 0, "0009"},
    {'m', 8, "0903 0413334449 4453738489"},
    {'n', 5, "0309 0413435459"},
    {'o', 5, "134354584919080413"},
    {'p', 5, "0009 01103041535445361605", 3},
    {'q', 5, "5059 5140100105164655", 3},
    {'r', 4, "0309 052343"},
    {'s', 5, "544313040516465758491908"},
    {'t', 4, "11182949 0343"},
    {'u', 5, "0308194958 5359"},
    {'v', 6, "033963"},
    {'w', 8, "0329446983"},
    {'x', 5, "0359 5309"},
    {'y', 6, "0036 60362909", 3},
    {'z', 5, "03530959"},
};

const Glyph& glyph_of(char letter) {
  const auto* found = std::ranges::find(kGlyphs, letter, &Glyph::letter);
  return found == std::end(kGlyphs) ? glyph_of(' ') : *found;
}

void stroke_glyph(Canvas& canvas, const Glyph& glyph, PanelPoint corner, float unit, float thickness) {
  const std::string_view strokes = glyph.strokes;
  const auto point = [&](std::size_t i) {
    return PanelPoint{corner.x + unit * static_cast<float>(strokes[i] - '0'),
                      corner.y + unit * (static_cast<float>(strokes[i + 1] - '0') + glyph.drop)};
  };
  for (std::size_t i = 0; i + 3 < strokes.size(); i += 2) {
    if (strokes[i + 2] == ' ') {
      ++i;
    } else {
      canvas.stroke(point(i), point(i + 2), thickness);
    }
  }
}

/// Calls `draw(thickness)` for a dark rim, and then for the line within.
template <class Draw>
void draw_with_rim(Canvas& canvas, float letters, const Draw& draw) {
  const float thickness = std::max(1.2F, letters / 9);
  draw(thickness + 2);
  canvas.ink(kRim);
  draw(thickness);
  canvas.ink(kLabelColour);
}

}  // namespace

bool can_write(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return glyph_of(letter).letter == letter; });
}

float label_width(std::string_view text, float height) {
  const float unit = height / kCapitalHeight;
  float width = -kLetterSpace * unit;
  for (const char letter : text) width += (glyph_of(letter).width + kLetterSpace) * unit;
  return width;
}

void write_label(Canvas& canvas, std::string_view text, PanelPoint at, float height, Align align) {
  const float unit = height / kCapitalHeight;
  const float width = label_width(text, height);
  draw_with_rim(canvas, height, [&](float thickness) {
    PanelPoint corner{at.x - width * static_cast<float>(align) / 2, at.y - height / 2};
    for (const char letter : text) {
      stroke_glyph(canvas, glyph_of(letter), corner, unit, thickness);
      corner.x += (glyph_of(letter).width + kLetterSpace) * unit;
    }
  });
}

double round_length(double most) {
  const double power = std::pow(10, std::floor(std::log10(most)));
  return power * (most >= 5 * power ? 5 : most >= 2 * power ? 2 : 1);
}

float letter_height(const Canvas& canvas) {
  return std::max(9.0F, static_cast<float>(std::max(canvas.width(), canvas.height())) / 56);
}

void draw_orientation(Canvas& canvas, const CameraPose& pose) {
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
  draw_with_rim(canvas, size, [&](float thickness) {
    canvas.stroke({left, y}, {right, y}, thickness);
    for (const float x : {left, right}) canvas.stroke({x, y - size / 4}, {x, y + size / 4}, thickness);
  });
  const std::string text = fmt::format("{:.10g} {}", length, name(units));
  // In a narrow picture it is wider than the bar.
  const float middle = std::min((left + right) / 2, right + size / 2 - label_width(text, 0.8F * size) / 2);
  write_label(canvas, text, {middle, y - 1.1F * size}, 0.8F * size, Align::centre);
}

}  // namespace tubula
