#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tubula/core/geometry.hpp"

namespace tubula {

enum class NodeKind {
  end,
  junction,
  loop,    ///< The anchor of a ring that has no junction.
  border,  ///< Two branches meet where the label or the name changes, or where one was split.
};

std::string_view name(NodeKind kind);

struct Node {
  NodeKind kind = NodeKind::end;
  Vec3 position;
};

/// The centerline between two nodes. Its first and last points are their positions.
struct Branch {
  std::array<Index, 2> nodes{};
  std::vector<Vec3> points;
  std::vector<double> radii;  ///< One per point: that of the circle with the section's area.
  /// The least and greatest width of the section at each point. Both are empty if its shape is unknown.
  std::vector<double> min_diameters;
  std::vector<double> max_diameters;
  /// From 0 to 1, how well the image bears out each radius. Empty if that is unknown.
  std::vector<double> confidences;
  std::optional<Index> label;
  std::string name;
  std::vector<double> wall_thicknesses;  ///< An airway's, at each point. Empty if they were not measured.
  std::string lobe;                      ///< Of the lung, for an airway.

  /// The members that have a number for each point.
  static constexpr std::array kProfiles{&Branch::radii, &Branch::min_diameters, &Branch::max_diameters,
                                        &Branch::confidences, &Branch::wall_thicknesses};

  /// A branch between these nodes that is called as this one is, and has no points yet.
  Branch namesake(const std::array<Index, 2>& ends) const;

  /// Widens the lumen at one point, and keeps its shape.
  void scale_section(Index point, double factor);

  double length() const;
  double mean_step() const;
  /// Averaged along the length.
  double mean_diameter() const;
  /// Length over chord; nothing for a ring.
  std::optional<double> tortuosity() const;
};

/// A pouch on a vessel's side, which no centerline describes.
struct Sac {
  Vec3 base;  ///< On the axis of its parent. It belongs to the branch that runs through here.
  Vec3 centre;
  double diameter = 0;  ///< Its greatest width, parallel to the neck.
  double neck = 0;      ///< The diameter of its opening.
  double height = 0;    ///< From the parent's wall to its dome.
  double volume = 0;
  double confidence = 0;
};

/// What the measures need to know of the image in which a graph was found.
struct ImageRecord {
  Geometry grid;
  double examined = 0;               ///< The volume, or area, in which vessels were sought.
  std::optional<Index> mask_voxels;  ///< How many the vessels fill. Unknown once the graph has left its mask.
};

/// The labels and names of a retina's two kinds of vessel.
inline constexpr std::uint8_t kArtery = 1;
inline constexpr std::uint8_t kVein = 2;
inline constexpr std::string_view kArteryName = "artery";
inline constexpr std::string_view kVeinName = "vein";

/// And in a liver.
inline constexpr std::uint8_t kPortal = 1;
inline constexpr std::uint8_t kHepatic = 2;
inline constexpr std::string_view kPortalName = "portal";
inline constexpr std::string_view kHepaticName = "hepatic";

/// The optic disc, as the circle of its area.
struct Disc {
  /// In diameters from the centre: where zones B and C start, where B ends, and where C does.
  static constexpr std::array kZoneRadii{1.0, 1.5, 2.5};

  Vec3 centre;
  double diameter = 0;
};

enum class Eye { right, left };

std::string_view name(Eye eye);

/// What the measures of a retina need to know besides its vessels.
struct RetinaRecord {
  std::optional<Disc> disc;
  bool is_disc_guessed = false;  ///< From the vessels alone, so that its size is no yardstick.
  std::optional<Vec3> fovea;
  std::optional<Eye> eye;
  std::optional<double> quality;  ///< Of the photograph, from 0 to 1.
  std::string flaw;               ///< Why that cannot be graded. Empty if it can.
};

/// What Tubula has named a graph's branches as, other than a retina's. `trees` are those of named roots.
enum class Anatomy { none, trees, liver, lung, airway };

std::string_view name(Anatomy anatomy);

/// A vessel network in the patient frame (LPS). An element's id is its place in its vector. In 2D, z is 0.
struct Graph {
  int dimension = 3;
  Units units = Units::mm;
  std::vector<Node> nodes;
  std::vector<Branch> branches;
  std::vector<Sac> sacs;
  std::vector<Vec3> roots;  ///< Points that were chosen for trees to start from.
  std::optional<ImageRecord> image;
  std::optional<RetinaRecord> retina;  ///< With a disc, the trees that have no chosen root start there.
  Anatomy anatomy = Anatomy::none;

  double total_length() const;
  /// For each node, the branch ends that meet there.
  std::vector<int> degrees() const;
};

}  // namespace tubula
