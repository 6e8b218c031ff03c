#include <algorithm>

#include "tubula/anatomy/lung/lung.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"
#include "tubula/segment/airway/airways.hpp"
#include "tubula/segment/organs/organs.hpp"

namespace tubula {
namespace {

constexpr double kBronchialWall = 1;  // In mm.

constexpr struct LungWarningParameters {
  double far_mm = 10;
  Index far_tips = 6;
  double free_air_ml = 30;
} kLungWarnings;

/// A scan may show lung without a trachea.
Airways airways_if_any(const Context& context, const Image& floats) {
  try {
    return find_airways(context, floats, {});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return {};
  }
}

/// With their walls, on the host.
Image airway_mask(const std::vector<Index3>& voxels, const Geometry& geometry) {
  Image mask(geometry, PixelType::uint8);
  const auto grid = write_grid<std::uint8_t>(mask);
  for (int axis = 0; axis < 3; ++axis) {
    const Index reach = std::lround(kBronchialWall / geometry.spacing[axis]);
    for (const Index3& voxel : voxels) {
      for (Index step = -reach; step <= reach; ++step) {
        Index3 at = voxel;
        at[axis] += step;
        if (grid.contains(at.x, at.y, at.z)) grid(at.x, at.y, at.z) = 1;
      }
    }
  }
  return mask;
}

/// Whether several bronchi end far from any lung. A trachea has only a few such ends.
bool has_air_bronchogram(const organs::CoarseScan& coarse, const organs::Mask& sides,
                         const std::vector<Vec3>& tips) {
  const organs::Mask near = coarse.dilated(sides, kLungWarnings.far_mm);
  const Geometry& cells = coarse.geometry();
  return std::ranges::count_if(tips, [&](const Vec3& tip) {
           return near[coarse.cell_at(cells.world_to_index(tip) * cells.spacing)] == 0;
         }) >= kLungWarnings.far_tips;
}

void warn_of_lungs(Scan& scan, const organs::CoarseScan& coarse, const organs::Mask& sides,
                   const std::vector<Vec3>& tips) {
  for (const std::uint8_t side : {kRightLung, kLeftLung}) {
    if (std::ranges::find(sides, side) == sides.end())
      scan.warn(fmt::format("no {} lung was found; it may be removed, collapsed or mostly outside the scan",
                            side == kLeftLung ? "left" : "right"));
  }
  if (coarse.cuts(sides)) scan.warn("the scan ends within the lungs, so their volumes are those of a part");
  if (has_air_bronchogram(coarse, sides, tips))
    scan.warn(
        worded("bronchi run through airless tissue, which is not counted as lung; to count it, give a mask "
               "with <within>"));
  if (const double air = free_air_in(coarse, sides); air > kLungWarnings.free_air_ml)
    scan.warn(fmt::format(
        "{:.0f} ml of the lungs' volume is air without vessels, as in a pneumothorax or a bulla", air));
}

/// On the host, on the grid of `Scan::read`.
Image locate_lungs(Scan& scan) {
  const Context& context = scan.context();
  const Geometry& given = scan.image().geometry();
  if (given.dimension() == 2 || given.units != Units::mm)
    throw input_error(
        "<preset=lung> needs a 3D chest CT with a known spacing; give the whole series, or its <spacing>");
  const Image floats = scan.read();
  if (scan.hounsfield().certainty == Hounsfield::Certainty::no)
    throw input_error(
        "<preset=lung> needs a CT in Hounsfield units, and this image is none; use <preset=angio>");
  const Geometry& grid = floats.geometry();
  Image organ(grid, PixelType::uint8);
  const organs::CoarseScan coarse(context, floats);
  auto* lungs = organ.data<std::uint8_t>();
  if (!scan.region().is_whole()) {
    const Image region = scan.region().on(grid);
    organs::Mask sides = tell_sides(coarse, coarse.filled_by(region, 0));
    coarse.spread(sides, organs::Mask(sides.size(), 1), 2);
    const Image left = mask_to_host(
        context, coarse.on_grid(coarse.where([&](Index at) { return sides[at] == kLeftLung; }), grid));
    std::transform(region.data<std::uint8_t>(), region.data<std::uint8_t>() + grid.voxel_count(),
                   left.data<std::uint8_t>(), lungs, [](std::uint8_t inside, std::uint8_t is_left) {
                     return inside * (is_left != 0 ? kLeftLung : kRightLung);
                   });
    return organ;
  }
  const Airways tree = airways_if_any(context, floats);
  const Image airways = airway_mask(tree.voxels, grid);
  end_stage(context, "airways");
  const std::optional<organs::Mask> sides = find_lungs(context, coarse, coarse.filled_by(airways, 0.1F));
  if (!sides)
    throw input_error(
        "this scan shows no lung that holds air; give a chest CT, or a mask of the lungs with <within>");
  warn_of_lungs(scan, coarse, *sides, tree.tips);
  const auto* in_airway = airways.data<std::uint8_t>();
  for (const std::uint8_t side : {kRightLung, kLeftLung}) {
    const Image own = mask_to_host(
        context, coarse.on_grid(coarse.where([&](Index at) { return (*sides)[at] == side; }), grid));
    const auto* inside = own.data<std::uint8_t>();
    CpuLoops{context, Index{1} << 18}.for_each(
        "", grid.voxel_count(), [=](Index at) { lungs[at] = inside[at] > in_airway[at] ? side : lungs[at]; });
  }
  return organ;
}

}  // namespace

Segmentation segment_lung(Scan& scan) {
  if (scan.settings().dark) throw usage_error("<dark=true> does not apply to <preset=lung>; leave it out");
  const Image organ = scan.stored_labels(locate_lungs(scan)).with_geometry(scan.image().geometry());
  if (scan.region().is_whole()) scan.restrict_to(organ);
  warn_of_thick_slices(scan);
  end_stage(scan.context(), "finding the organ");
  Segmentation found = segment_tubes(scan);
  found.name = [&scan, organ](Analysis& analysis) {
    weigh_lung_vessels(scan.context(), to_host(scan.context(), scan.read()), analysis.blur, analysis.graph);
    end_stage(scan.context(), "weighing vessels");
    analysis.organ = organ;
    analysis.graph.anatomy = Anatomy::lung;
  };
  return found;
}

}  // namespace tubula
