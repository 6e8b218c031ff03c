#include "tubula/segment/airways.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/segment/airway_flood.hpp"
#include "tubula/segment/airway_scan.hpp"
#include "tubula/segment/airway_trachea.hpp"
#include "tubula/segment/airway_tree.hpp"
#include "tubula/segment/grow_seeds.hpp"

namespace tubula {
namespace {

using airway::AirColumn;
using airway::Scan;
using airway::Tree;

bool is_reached(const std::vector<Tree>& trees, const Index3& voxel) {
  return std::ranges::any_of(trees, [&](const Tree& tree) { return tree.reached.owner(voxel) >= 0; });
}

/// A column of the pharynx or the oesophagus may lead to the lungs too, but only through the trachea's.
Tree grow_from_last_column(const Context& context, const Scan& scan, const std::vector<AirColumn>& columns,
                           const Index3& seed) {
  Tree tree = airway::grow_tree(context, scan, seed);
  for (const AirColumn& column : columns) {
    const Index3 middle = scan.voxel_at(column.middle);
    if (middle != seed && column.length >= 20 && column.radius >= 5 &&
        tree.lung_beyond(scan, column.middle) > 0.8F * tree.lung_length) {
      return airway::grow_tree(context, scan, middle);
    }
  }
  return tree;
}

/// Of the columns of air, only the trachea branches into lung. So do the main bronchi if they are cut off
/// from it.
std::vector<Tree> grow_from_columns(const Context& context, const Scan& scan,
                                    const std::vector<AirColumn>& columns) {
  constexpr std::size_t kMostTries = 8;
  constexpr float kLeastLung = 20;
  constexpr float kSureLung = 100;
  constexpr float kBetweenHila = 110;
  std::vector<Tree> trees;
  for (const AirColumn& column : columns) {
    if (trees.size() == kMostTries) break;
    const Index3 seed = scan.voxel_at(column.middle);
    const bool remote = !trees.empty() && trees[0].lung_length > kSureLung &&
                        distance(column.middle, scan.place_of(trees[0].seed)) > kBetweenHila;
    if (remote || is_reached(trees, seed)) continue;
    trees.push_back(grow_from_last_column(context, scan, columns, seed));
    std::ranges::stable_sort(trees, std::greater<>(), &Tree::lung_length);
  }
  if (trees.empty() || trees[0].lung_length < kLeastLung) return {};
  const auto is_other_side = [&](const Tree& tree) {
    return tree.lung_length > std::max(kSureLung / 2, trees[0].lung_length / 5) &&
           tree.reached.owner(trees[0].seed) < 0;
  };
  trees.erase(trees.begin() + (trees.size() > 1 && is_other_side(trees[1]) ? 2 : 1), trees.end());
  return trees;
}

std::vector<Tree> grow_from_trachea(const Context& context, const Image& floats, const Scan& scan) {
  bool any_column = false;
  // The other axes serve files whose header does not say where the head is.
  for (const int axis : {2, 1, 0}) {
    const std::vector<AirColumn> columns = airway::find_air_columns(context, floats, axis);
    any_column = any_column || !columns.empty();
    if (std::vector<Tree> trees = grow_from_columns(context, scan, columns); !trees.empty()) return trees;
  }
  throw Error(ErrorKind::input,
              fmt::format("no trachea was found: {}; give a point in an airway with --seed or --seed-voxel",
                          any_column ? "no column of air in the scan branches into a lung"
                                     : "the scan holds no column of air that is 5 to 40 mm wide, 12 mm long "
                                       "and enclosed by tissue"));
}

std::vector<Tree> grow_from_seeds(const Context& context, const Scan& scan, const Geometry& geometry,
                                  Airways& airways) {
  std::vector<Tree> trees;
  std::vector<std::string> misses;
  for (const Vec3& seed : airways.seeds) {
    const Index3 voxel = seed_voxel(seed, geometry);
    if (is_reached(trees, voxel)) continue;
    if (Tree tree = airway::grow_tree(context, scan, voxel); !tree.limbs.empty()) {
      trees.push_back(std::move(tree));
    } else {
      misses.push_back(fmt::format("{} ({:.0f} HU) is in no airway", seed_name(seed, geometry), scan[voxel]));
    }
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
  const Scan scan(host, prepared.faintest_wall);
  Airways airways{
      .seeds = options.seeds, .smoothed = prepared.smoothed, .faintest_wall = prepared.faintest_wall};

  const bool seeded = !options.seeds.empty();
  std::vector<Tree> trees = seeded ? grow_from_seeds(context, scan, geometry, airways)
                                   : grow_from_trachea(context, prepared.floats, scan);
  airway::LumenMask lumen(scan);
  for (Tree& tree : trees) {
    airway::add_flooded_limbs(scan, tree.limbs, tree.reached);
    for (const airway::Limb& limb : tree.without_throat(scan)) {
      lumen.add(limb);
      if (!limb.path.empty()) airways.tips.push_back(geometry.index_to_world(limb.path.back().as<double>()));
    }
    airways.tips.push_back(geometry.index_to_world(tree.seed.as<double>()));
    if (!seeded) airways.seeds.push_back(geometry.index_to_world(tree.seed.as<double>()));
  }
  if (!seeded && trees.size() > 1) {
    airways.warnings.emplace_back(
        "the airways form two trees: the carina is outside the scan, or a bronchus is blocked");
  }
  airways.voxels = lumen.voxels();
  return airways;
}

}  // namespace tubula
