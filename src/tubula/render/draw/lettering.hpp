#pragma once

#include <string_view>

#include "tubula/render/draw/canvas.hpp"
#include "tubula/render/scene/viewpoint.hpp"

namespace tubula {

enum class Align { left, centre, right };

/// Writes with a dark halo, which shows on any ground. `at` is halfway up the capitals, which are `height`
/// pixels tall. Anything but printable ASCII is left blank.
void write_label(Canvas& canvas, std::string_view text, PanelPoint at, float height, Align align);
bool can_write(std::string_view text);
float label_width(std::string_view text, float height);

/// The largest of 1, 2 and 5 times a power of ten that is no more than `most`.
double round_length(double most);

/// A height of letters that suits the picture.
float letter_height(const Canvas& canvas);

/// Names the direction toward each edge.
void draw_orientation(Canvas& canvas, const Pose& pose);

void draw_scale_bar(Canvas& canvas, double pixel_size, Units units);

}  // namespace tubula
