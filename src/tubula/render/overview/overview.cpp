#include "tubula/render/overview/overview.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "tubula/compute/parallel.hpp"
#include "tubula/render/draw/graph_drawing.hpp"
#include "tubula/render/draw/lettering.hpp"

namespace tubula {
namespace {

constexpr Index kPanelGap = 8;

/// Whole pixels of a view, along one of its axes.
struct PixelRange {
  double first;
  double end;

  double size() const { return end - first; }

  /// With a margin, and at least `least` long, as far as the view's `count` pixels allow.
  PixelRange widened(double margin, double least, double count) const {
    const double wanted = std::min(std::ceil(std::max(size() + 2 * margin, least)), count);
    const double start = std::clamp(std::round((first + end - wanted) / 2), 0.0, count - wanted);
    return {start, start + wanted};
  }
};

using ViewPart = std::array<PixelRange, 2>;

/// All of the view if the graph has nothing in it.
ViewPart part_with_vessels(const Geometry& view, const Graph& graph) {
  const VesselBounds bounds = VesselBounds::of(graph, PanelMapping(view), 1 / view.spacing.x);
  const Vec3 size = view.size.as<double>();
  ViewPart part;
  for (const int axis : {0, 1}) {
    part[axis] = {std::max(bounds.least[axis] + 0.5, 0.0), std::min(bounds.most[axis] + 0.5, size[axis])};
    if (part[axis].size() < 0) return {{{0, size.x}, {0, size.y}}};
  }
  return part;
}

double longest_side_of(const std::vector<ViewPart>& parts) {
  double longest = 0;
  for (const ViewPart& part : parts) longest = std::max({longest, part[0].size(), part[1].size()});
  return longest;
}

Geometry enlarged(const Geometry& view, const ViewPart& part, double zoom) {
  // Room for the letters and the scale bar.
  constexpr Index kLeastPanelSide = 120;
  Geometry panel = view;
  Vec3 corner;
  for (const int axis : {0, 1}) {
    const Index pixels = std::lround(part[axis].size() * zoom);
    const Index padding = std::max<Index>(0, kLeastPanelSide - pixels) / 2;
    panel.size[axis] = pixels + 2 * padding;
    panel.spacing[axis] /= zoom;
    corner[axis] = part[axis].first - 0.5 + (0.5 - static_cast<double>(padding)) / zoom;
  }
  panel.origin = view.index_to_world(corner);
  return panel;
}

/// The name where it can be written, and otherwise the label.
std::string key_text(const LabelGroup& group) {
  constexpr std::size_t kLongestName = 32;
  if (group.label && (group.name.empty() || !can_write(group.name))) return std::to_string(*group.label);
  return group.name.size() > kLongestName ? group.name.substr(0, kLongestName - 3) + "..." : group.name;
}

/// Rows of colours and names. Once colours repeat, a key tells nothing.
std::optional<Canvas> draw_key(const std::vector<LabelGroup>& groups, Index width) {
  constexpr float kLetters = 12;
  constexpr float kRow = 26;
  constexpr float kSwatch = 26;
  if (groups.empty() || groups.size() > kLabelColourCount) return std::nullopt;
  std::vector<PanelPoint> places;
  PanelPoint next{0, kRow * 0.7F};
  for (const LabelGroup& group : groups) {
    const float length = kSwatch + label_width(key_text(group), kLetters) + kLetters;
    if (next.x > 0 && next.x + length > static_cast<float>(width)) next = {0, next.y + kRow};
    places.push_back(next);
    next.x += length;
  }
  Canvas key(width, std::lround(next.y + kRow * 0.7F));
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const auto [x, y] = places[i];
    key.draw_dot({x + kSwatch / 2, y}, kLetters * 0.6F, groups[i].colour);
    write_label(key, key_text(groups[i]), {x + kSwatch, y}, kLetters, Align::left);
  }
  return key;
}

}  // namespace

std::vector<Geometry> overview_panels(std::span<const Image> views, const Graph& graph) {
  constexpr double kMargin = 0.07;
  constexpr double kMostZoom = 10;
  // Less is not worth the blur.
  constexpr double kLeastZoom = 1.15;
  double side = panel_side(graph);
  std::vector<ViewPart> parts;
  for (const Image& view : views) {
    const Index3& size = view.geometry().size;
    parts.push_back(part_with_vessels(view.geometry(), graph));
    if (view.channels() == 3) side = std::max(side, static_cast<double>(std::max(size.x, size.y)));
  }
  const double vessels = longest_side_of(parts);
  for (std::size_t i = 0; i < views.size(); ++i) {
    for (const int axis : {0, 1}) {
      parts[i][axis] = parts[i][axis].widened(kMargin * vessels, std::max(vessels / 3, side / kMostZoom),
                                              static_cast<double>(views[i].geometry().size[axis]));
    }
  }
  const double zoom = side / longest_side_of(parts);
  std::vector<Geometry> panels;
  panels.reserve(views.size());
  for (std::size_t i = 0; i < views.size(); ++i)
    panels.push_back(enlarged(views[i].geometry(), parts[i], zoom < kLeastZoom ? 1 : zoom));
  return panels;
}

Image draw_overview(const Context& context, std::span<const Image> views, const Graph& graph) {
  const std::vector<Image> blanks = views.empty() ? blank_views(graph) : std::vector<Image>();
  if (views.empty()) views = blanks;
  const std::vector<Geometry> panels = overview_panels(views, graph);
  const LabelGroups labels = group_by_label(graph);
  std::vector<Canvas> drawn(panels.size(), Canvas(Image()));
  parallel_for(context, std::ssize(panels), 1, [&](Index i, Index) {
    const Geometry& panel = panels[i];
    drawn[i] = draw_graph(context, views[i], panel, graph, labels);
    // A slice is laid into the axial plane whatever its own, and a stack in pixels has no known sides.
    if (graph.dimension == 3 && panel.units == Units::mm)
      draw_orientation(drawn[i], {.right = panel.direction[0], .down = panel.direction[1]});
    draw_scale_bar(drawn[i], panel.spacing.x, panel.units);
  });

  Index width = -kPanelGap;
  Index height = 0;
  for (const Canvas& part : drawn) {
    width += kPanelGap + part.width();
    height = std::max(height, part.height());
  }
  const std::optional<Canvas> key = draw_key(labels.groups, width);
  if (drawn.size() == 1 && !key)
    return drawn[0].picture().with_geometry({.size = {width, height, 1}, .units = Units::pixels});
  Canvas whole(width, height + (key ? key->height() : 0));
  Index left = 0;
  for (const Canvas& part : drawn) {
    whole.paste(part, left, (height - part.height()) / 2);
    left += part.width() + kPanelGap;
  }
  if (key) whole.paste(*key, 0, height);
  return whole.picture();
}

}  // namespace tubula
