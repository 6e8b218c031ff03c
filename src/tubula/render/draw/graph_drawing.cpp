#include "tubula/render/draw/graph_drawing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "tubula/core/vector_math.hpp"
#include "tubula/graph/link/link.hpp"
#include "tubula/render/draw/canvas.hpp"
#include "tubula/render/draw/landmarks.hpp"

namespace tubula {
namespace {

constexpr Colour kFork{255, 40, 40};
constexpr Colour kCrossing{40, 230, 70};
constexpr Colour kEnd{40, 130, 255};
constexpr Colour kShadow{0, 0, 0};

/// The colours of a line that is nearest to the viewer, and furthest.
struct Shades {
  Colour near;
  Colour far;

  static Shades darkening(const Colour& colour) {
    const auto darker = [&](int channel) { return static_cast<std::uint8_t>(colour[channel] * 5 / 9); };
    return {colour, {darker(0), darker(1), darker(2)}};
  }

  Colour at(float farness) const {
    Colour colour;
    for (int i = 0; i < 3; ++i)
      colour[i] = static_cast<std::uint8_t>(static_cast<float>(near[i]) +
                                            farness * static_cast<float>(far[i] - near[i]));
    return colour;
  }
};

constexpr Shades kOnProjection{{255, 224, 40}, {170, 62, 16}};
constexpr Shades kOnPhotograph{{255, 255, 255}, {255, 255, 255}};

/// The branches as polylines in a panel's pixels.
struct Sketch {
  struct Corner {
    PanelPoint at;
    float depth;
    float diameter;
  };
  struct Line {
    Index branch;
    std::size_t first;
    std::size_t count;
    float depth;
  };

  std::vector<Corner> corners;
  std::vector<Line> lines;  ///< The furthest first.
  float nearest = INFINITY;
  float furthest = -INFINITY;
  float length = 0;
  float area = 0;  ///< What the vessels would cover at their full width.

  Sketch(const Geometry& panel, const Graph& graph) {
    // Chords this short look like the curve, and dense points would only cost time.
    constexpr float kShortestChord = 3;
    const PanelMapping mapping(panel);
    const auto reach = static_cast<float>(panel.size.x + panel.size.y);
    for (Index id = 0; id < std::ssize(graph.branches); ++id) {
      const Branch& branch = graph.branches[id];
      const std::size_t first = corners.size();
      for (std::size_t i = 0; i < branch.points.size(); ++i) {
        const Vec3f place = mapping(branch.points[i]).as<float>();
        const auto diameter = static_cast<float>(2 * std::abs(branch.radii[i]) / panel.spacing.x);
        if (!std::isfinite(place.x + place.y + place.z + diameter)) continue;
        if (corners.size() > first) {
          const PanelPoint step{place.x - corners.back().at.x, place.y - corners.back().at.y};
          const float square = step.x * step.x + step.y * step.y;
          if (square < kShortestChord * kShortestChord && i + 1 < branch.points.size()) continue;
          const float chord = std::min(std::sqrt(square), reach);
          length += chord;
          area += chord * diameter;
        }
        corners.push_back({{place.x, place.y}, place.z, diameter});
        nearest = std::min(nearest, place.z);
        furthest = std::max(furthest, place.z);
      }
      const std::size_t count = corners.size() - first;
      if (count > 1) lines.push_back({id, first, count, corners[first + count / 2].depth});
    }
    std::ranges::stable_sort(lines, std::greater(), &Line::depth);
  }
};

/// How heavily a sketch can be drawn before its lines run together.
struct Pen {
  float crowding;  ///< From 0 to 1.
  float thinnest;
  float share;  ///< Of a vessel's diameter. The rest stays visible beside its line.
  float nearest;
  float depth;  ///< Over which the shades change.

  Pen(const Sketch& sketch, const Geometry& panel) : nearest(sketch.nearest) {
    constexpr float kMostCovered = 0.13F;
    const auto pixels = static_cast<float>(panel.voxel_count());
    crowding = std::clamp((sketch.length / pixels - 0.025F) / 0.06F, 0.0F, 1.0F);
    thinnest = std::lerp(1.3F, 0.3F, crowding);
    share = std::min(std::lerp(0.12F, 0.35F, crowding), kMostCovered * pixels / std::max(sketch.area, 1.0F));
    // A shallow tree should not look deep.
    depth = std::max(sketch.furthest - sketch.nearest,
                     static_cast<float>(std::max(panel.size.x, panel.size.y)) / 2);
  }

  float thickness(const Sketch::Corner& corner) const {
    return std::clamp(share * corner.diameter, thinnest, std::lerp(2.5F, 7.0F, crowding));
  }
};

void draw_branch(Canvas& canvas, std::span<const Sketch::Corner> corners, const Pen& pen,
                 const Shades& shades) {
  // A dark rim sets a line off from a bright vessel, and from the lines behind it.
  for (std::size_t i = 1; i < corners.size(); ++i) {
    const float thickness = pen.thickness(corners[i]);
    if (thickness > 1.5F) canvas.draw_line(corners[i - 1].at, corners[i].at, thickness + 1.6F, kShadow, 0.5F);
  }
  for (std::size_t i = 1; i < corners.size(); ++i) {
    const float thickness = pen.thickness(corners[i]);
    const Colour colour = shades.at((corners[i].depth - pen.nearest) / pen.depth);
    canvas.draw_line(corners[i - 1].at, corners[i].at, thickness, colour);
    // Wide chords leave a wedge open where they turn.
    if (thickness > 2) canvas.draw_dot(corners[i].at, thickness / 2, colour);
  }
}

/// A red line would be lost on a retina.
void fade_colours(Image& picture) {
  std::uint8_t* pixel = picture.data<std::uint8_t>();
  for (Index left = picture.geometry().voxel_count(); left > 0; --left, pixel += 3) {
    const int grey = pixel[0] + 2 * pixel[1];
    for (int colour = 0; colour < 3; ++colour)
      pixel[colour] = static_cast<std::uint8_t>((pixel[colour] + grey) / 4);
  }
}

void draw_landmark(Canvas& canvas, const Geometry& panel, const Landmark& mark) {
  constexpr int kChords = 120;
  const PanelMapping mapping(panel);
  const auto at = [&](int chord) {
    const double angle = 2 * std::numbers::pi * chord / kChords;
    const Vec3f place =
        mapping(mark.centre + Vec3{std::cos(angle), std::sin(angle), 0} * mark.radius).as<float>();
    return PanelPoint{place.x, place.y};
  };
  for (int chord = 0; chord < kChords; chord += mark.is_faint ? 2 : 1)
    canvas.draw_line(at(chord), at(chord + 1), mark.is_faint ? 1.4F : 2, {255, 255, 255},
                     mark.is_faint ? 0.7F : 1);
}

/// Marks the nodes that have few others around them. A crowd of dots would hide the vessels.
void mark_nodes(Canvas& canvas, const Geometry& panel, const Graph& graph, float radius) {
  constexpr int kMostInNineCells = 9;
  const double cell = 6 * radius;
  const Index columns = static_cast<Index>(static_cast<double>(panel.size.x) / cell) + 3;
  const Index rows = static_cast<Index>(static_cast<double>(panel.size.y) / cell) + 3;
  struct Mark {
    std::size_t node;
    PanelPoint at;
    Index cell;
  };
  std::vector<Mark> marks;
  std::vector<int> around(columns * rows);
  const PanelMapping mapping(panel);
  const Vec3 size = panel.size.as<double>();
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    const Vec3 place = mapping(node.position);
    const bool is_within = place.x > -1 && place.y > -1 && place.x < size.x && place.y < size.y;
    if (!is_within || (node.kind != NodeKind::end && node.kind != NodeKind::junction)) continue;
    const Index own =
        static_cast<Index>(place.y / cell + 1) * columns + static_cast<Index>(place.x / cell + 1);
    marks.push_back({i, {static_cast<float>(place.x), static_cast<float>(place.y)}, own});
    for (const Index row : {own - columns, own, own + columns}) {
      for (const Index neighbour : {row - 1, row, row + 1}) {
        if (neighbour >= 0) ++around[neighbour];
      }
    }
  }
  const std::size_t all = marks.size();
  std::erase_if(marks, [&](const Mark& mark) { return around[mark.cell] > kMostInNineCells; });
  // A few marks around a crowd would only be specks.
  if (2 * marks.size() <= all) return;
  const std::vector<bool> crossings = find_crossings(graph);
  for (const Mark& mark : marks) {
    const bool is_end = graph.nodes[mark.node].kind == NodeKind::end;
    canvas.draw_dot(mark.at, radius + 0.8F, kShadow);
    canvas.draw_dot(mark.at, radius, crossings[mark.node] ? kCrossing : is_end ? kEnd : kFork);
  }
}

}  // namespace

PanelMapping::PanelMapping(const Geometry& panel) : origin_(panel.origin) {
  for (int axis = 0; axis < 3; ++axis) {
    Vec3 moved = origin_;
    moved[axis] += 1;
    const Vec3 step = panel.world_to_index(moved);
    rows_[0][axis] = step.x;
    rows_[1][axis] = step.y;
  }
  rows_[2] = normalized(cross(panel.direction[0], panel.direction[1])) / panel.spacing.x;
}

Canvas draw_graph(const Context& context, const Image& view, const Geometry& panel, const Graph& graph,
                  const LabelGroups& labels) {
  const bool is_photograph = view.channels() == 3;
  const Sketch sketch(panel, graph);
  const Pen pen(sketch, panel);
  // Dimming a photograph lets white lines show on the optic disc.
  const float brightness = is_photograph ? 0.75F : std::lerp(0.85F, 0.3F, pen.crowding);
  Image ground = resample_picture(context, view, panel, brightness);
  if (is_photograph && !labels.groups.empty()) fade_colours(ground);
  Canvas canvas(std::move(ground));
  const Shades plain = !labels.groups.empty() ? Shades::darkening({235, 235, 235})
                       : is_photograph        ? kOnPhotograph
                                              : kOnProjection;
  for (const Sketch::Line& line : sketch.lines) {
    const int group = labels.of_branch[line.branch];
    draw_branch(canvas, std::span(sketch.corners).subspan(line.first, line.count), pen,
                group < 0 ? plain : Shades::darkening(labels.groups[group].colour));
  }
  for (const Landmark& mark : landmark_circles(graph)) draw_landmark(canvas, panel, mark);
  // Marks would be taken for the colours of labels.
  if (labels.groups.empty()) {
    const float side = static_cast<float>(std::max(panel.size.x, panel.size.y));
    mark_nodes(canvas, panel, graph, is_photograph ? 1 + side / 600 : graph.nodes.size() < 200 ? 2.8F : 1.8F);
  }
  return canvas;
}

}  // namespace tubula
