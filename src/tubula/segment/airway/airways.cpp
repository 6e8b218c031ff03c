#include "tubula/segment/airway/airways.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/segment/airway/stages.hpp"
#include "tubula/segment/grow/seeds.hpp"

namespace tubula {
namespace {

using airway::AirColumn;
using airway::IsotropicGrid;
using airway::kSureLung;
using airway::LumenMask;
using airway::Tree;

constexpr struct AirwaySeedParameters {
  float min_lung_length_mm = 20;  ///< Of airway inside lung. Less may be chance.
  std::size_t max_columns = 32;   ///< Bounds the time on a scan full of gas.
  float hilar_distance_mm = 110;  ///< A column further from a sure tree is no bronchus.
} kSeeding;

bool is_reached(const std::vector<Tree>& trees, const Index3& voxel) {
  return std::ranges::any_of(trees, [&](const Tree& tree) { return tree.reached.owner(voxel) >= 0; });
}

bool overlap(const LumenMask& a, const LumenMask& b) {
  return std::ranges::any_of(a.voxels(), [&](const Index3& voxel) { return b.owner(voxel) >= 0; });
}

/// Paths are judged on their way down, so a tree that has found the lung is grown again from its trachea.
/// Then every seed gives the same tree.
Tree grow_from_top(const Context& context, const airway::Scan& scan, Tree initial_tree) {
  const IsotropicGrid grid(context, scan);
  const auto grow_down = [&](const Tree& guide, const airway::Trachea& trachea) {
    return grid.grow(guide, trachea.middle(), trachea.larynx);
  };
  std::optional<Tree> tree;
  if (initial_tree.lung_length >= kSeeding.min_lung_length_mm)
    tree = grow_down(initial_tree, airway::trachea_of(scan, initial_tree));
  if (!tree || tree->lung_length < initial_tree.lung_length / 2)
    tree = grid.grow(initial_tree, initial_tree.segments[0].sections[0].centre, {});
  if (tree->segments.empty()) return initial_tree;
  if (tree->lung_length < kSeeding.min_lung_length_mm) return *std::move(tree);
  // The initial tree may have stopped short of the trachea, or of the larynx.
  const airway::Trachea trachea = airway::trachea_of(scan, *tree);
  const bool has_throat = trachea.larynx.exists() && !tree->reached.stop_plane().exists();
  if (!has_throat && trachea.holds(scan.place_of(tree->seed))) return *std::move(tree);
  Tree again = grow_down(*tree, trachea);
  return again.lung_length > tree->lung_length / 2 ? std::move(again) : *std::move(tree);
}

/// Of the columns of air, only the trachea branches into lung, or the main bronchi if it is cut off.
std::vector<Tree> grow_from_columns(const Context& context, const airway::Scan& scan,
                                    const std::vector<AirColumn>& columns) {
  std::vector<Tree> trees;
  for (const AirColumn& column : columns) {
    if (trees.size() == kSeeding.max_columns) break;
    const Index3 seed = scan.voxel_at(column.middle);
    const bool remote = !trees.empty() && trees[0].lung_length > kSureLung &&
                        distance(column.middle, scan.place_of(trees[0].seed)) > kSeeding.hilar_distance_mm;
    if (remote || is_reached(trees, seed)) continue;
    trees.push_back(airway::grow_initial_tree(context, scan, seed));
    std::ranges::stable_sort(trees, std::greater<>(), &Tree::lung_length);
  }
  if (trees.empty() || trees[0].lung_length < kSeeding.min_lung_length_mm) return {};
  std::vector<Tree> sides;
  sides.push_back(grow_from_top(context, scan, std::move(trees[0])));
  const auto other = std::ranges::find_if(trees.begin() + 1, trees.end(), [&](const Tree& initial_tree) {
    return initial_tree.lung_length >= kSeeding.min_lung_length_mm &&
           !overlap(initial_tree.reached, sides[0].reached);
  });
  if (other == trees.end()) return sides;
  sides.push_back(grow_from_top(context, scan, std::move(*other)));
  std::ranges::stable_sort(sides, std::greater<>(), &Tree::lung_length);
  if (sides[1].lung_length < std::max(kSureLung / 2, sides[0].lung_length / 5) ||
      overlap(sides[0].reached, sides[1].reached))
    sides.pop_back();
  return sides;
}

std::vector<Tree> grow_from_trachea(const Context& context, const Image& floats, const airway::Scan& scan) {
  bool any_column = false;
  // The other axes serve files whose header does not say where the head is.
  for (const int axis : {2, 1, 0}) {
    const std::vector<AirColumn> columns = airway::find_air_columns(context, floats, axis);
    any_column = any_column || !columns.empty();
    if (std::vector<Tree> trees = grow_from_columns(context, scan, columns); !trees.empty()) return trees;
  }
  throw input_error("no trachea was found: {}; give a point in an airway with <seeds> or <seed_voxels>",
                    any_column ? "no column of air in the scan branches into a lung"
                               : "the scan holds no column of air that is 5 to 40 mm wide, 12 mm long "
                                 "and enclosed by tissue");
}

Index3 darkest_beside(const airway::Scan& scan, const Index3& voxel) {
  return voxel + std::ranges::min(airway::kSteps, {}, [&](const Index3& step) {
           return scan.contains(voxel + step) ? scan[voxel + step] : INFINITY;
         });
}

std::vector<Tree> grow_from_seeds(const Context& context, const airway::Scan& scan, const Geometry& geometry,
                                  Airways& airways) {
  std::vector<Tree> trees;
  std::vector<std::string> misses;
  for (const Vec3& seed : airways.seeds) {
    const Index3 voxel = seed_voxel(seed, geometry);
    if (is_reached(trees, voxel)) continue;
    Tree initial_tree = airway::grow_initial_tree(context, scan, voxel);
    // A voxel on the lumen's rim is part wall.
    if (initial_tree.segments.empty())
      initial_tree = airway::grow_initial_tree(context, scan, darkest_beside(scan, voxel));
    if (initial_tree.segments.empty()) {
      misses.push_back(fmt::format("{} ({:.0f} HU) is in no airway", seed_name(seed, geometry), scan[voxel]));
      continue;
    }
    const Index3 start = initial_tree.seed;
    const Vec3f middle = initial_tree.segments[0].sections[0].centre;
    trees.push_back(grow_from_top(context, scan, std::move(initial_tree)));
    // A narrowing may be passable from one side only.
    const airway::StopPlane stop_plane = trees.back().reached.stop_plane();
    if (!is_reached(trees, start) && !is_reached(trees, scan.voxel_at(middle)) && !stop_plane.covers(middle))
      trees.push_back(airway::grow_tree(context, scan, start, stop_plane));
  }
  if (trees.empty())
    throw Error(ErrorKind::input, misses[0] + "; move it to the middle of the trachea or of a bronchus");
  airways.warnings = misses;
  return trees;
}

}  // namespace

Airways find_airways(const Context& context, Image floats, const AirwayOptions& options) {
  const airway::PreparedScan prepared = airway::prepare_scan(context, std::move(floats), options);
  const Geometry& geometry = prepared.floats.geometry();
  const Image host = to_host(context, prepared.floats);
  const airway::Scan scan(host, prepared.min_wall_contrast);
  Airways airways{
      .seeds = options.seeds, .smoothed = prepared.smoothed, .min_wall_contrast = prepared.min_wall_contrast};

  const bool seeded = !options.seeds.empty();
  const std::vector<Tree> trees = seeded ? grow_from_seeds(context, scan, geometry, airways)
                                         : grow_from_trachea(context, prepared.floats, scan);
  airway::SparseGrid taken(geometry.size);
  for (const Tree& tree : trees) {
    const std::size_t before = airways.voxels.size();
    for (const Index3& voxel : tree.reached.voxels()) {
      if (taken.get(voxel) == 0) airways.voxels.push_back(voxel);
      taken.set(voxel, 1);
    }
    const bool apart = airways.voxels.size() == before + tree.reached.voxels().size();
    if (apart && tree.lung_length >= kSeeding.min_lung_length_mm) {
      const Index3 top = scan.nearest_voxel(airway::trachea_of(scan, tree).top());
      airways.roots.push_back(geometry.index_to_world(top.as<double>()));
    }
    for (const airway::Segment& segment : tree.segments)
      airways.tips.push_back(geometry.index_to_world(segment.path.back().as<double>()));
    airways.tips.push_back(geometry.index_to_world(tree.seed.as<double>()));
    if (!seeded) airways.seeds.push_back(geometry.index_to_world(tree.seed.as<double>()));
  }
  if (!seeded && trees.size() > 1) {
    airways.warnings.emplace_back(
        "the airways form two trees: the carina is outside the scan, or a bronchus is blocked");
  }
  return airways;
}

}  // namespace tubula
