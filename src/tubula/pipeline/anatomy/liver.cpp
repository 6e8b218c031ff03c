#include "tubula/pipeline/anatomy/liver.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/compute/parallel.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/voxelwise.hpp"
#include "tubula/graph/measure/image_record.hpp"
#include "tubula/pipeline/anatomy/trees.hpp"
#include "tubula/segment/organs/organs.hpp"

namespace tubula {
namespace {

constexpr struct TrunkPaintingParameters {
  double margin_mm = 4;  ///< Around a trunk, for its wall and for the mouths of its branches.
  double edge_mm = 1;
  double blood_quantile = 0.99;  ///< Of the liver's smoothed values.
} kTrunkPainting;

VoxelBox box_around(const Geometry& grid, const Vec3& centre, double radius) {
  const Vec3 index = grid.world_to_index(centre);
  VoxelBox box;
  for (int axis = 0; axis < 3; ++axis) {
    box.begin[axis] =
        std::clamp<Index>(std::lround(index[axis] - radius / grid.spacing[axis]), 0, grid.size[axis]);
    box.end[axis] =
        std::clamp<Index>(std::lround(index[axis] + radius / grid.spacing[axis]) + 1, 0, grid.size[axis]);
  }
  return box;
}

VoxelBox box_around(const Geometry& grid, const TubeSegment& segment) {
  return box_around(grid, segment.position_at(0.5),
                    distance(segment.start, segment.end) +
                        std::max(segment.start_radius, segment.end_radius) + kTrunkPainting.margin_mm + 1);
}

/// Calls `visit(offset, outside)` near a tube, with the distance from its wall, several times for each voxel.
/// Each slice has its own thread.
template <class Visit>
void for_each_near(const Context& context, const Geometry& grid, const std::vector<TubeSegment>& tube,
                   const Visit& visit) {
  std::vector<VoxelBox> boxes(tube.size());
  std::ranges::transform(tube, boxes.begin(),
                         [&](const TubeSegment& segment) { return box_around(grid, segment); });
  parallel_for(context, grid.size.z, 1, [&](Index z, Index) {
    for (std::size_t i = 0; i < tube.size(); ++i) {
      const TubeSegment& segment = tube[i];
      const auto [begin, end] = boxes[i];
      if (z < begin.z || z >= end.z) continue;
      for (Index y = begin.y; y < end.y; ++y) {
        for (Index x = begin.x; x < end.x; ++x) {
          const Vec3 place = grid.index_to_world(Index3{x, y, z}.as<double>());
          const double fraction = segment.nearest_fraction(place);
          visit((z * grid.size.y + y) * grid.size.x + x,
                distance(place, segment.position_at(fraction)) - segment.radius_at(fraction));
        }
      }
    }
  });
}

}  // namespace

Liver locate_liver(Scan& scan) {
  const Context& context = scan.context();
  const bool is_given = !scan.region().is_whole();
  Liver liver{scan.read()};
  const Geometry grid = liver.floats.geometry();
  const bool is_ct = grid.dimension() == 3 && grid.units == Units::mm && !scan.settings().dark &&
                     scan.hounsfield().certainty != Hounsfield::Certainty::no;
  if (!is_ct && !is_given)
    throw input_error(
        "the liver is found only in a 3D CT in Hounsfield units; for this image, give a mask of it with "
        "<within>");
  if (is_given) liver.mask = scan.region().on(grid);
  if (is_ct) {
    const organs::CoarseScan coarse(context, liver.floats);
    const std::optional<organs::Mask> cells =
        is_given ? coarse.filled_by(liver.mask, 0.5F) : find_liver(coarse);
    if (!cells)
      throw input_error(
          "this scan shows no liver; give a CT of the upper abdomen, or a mask of the liver with <within>");
    if (!is_given) liver.mask = mask_to_host(context, coarse.on_grid(*cells, grid));
    liver.trunks = find_trunks(coarse, *cells);
    // It would run on into the heart and the chest wall, which are as bright.
    if (!is_given && !liver.trunks.is_enhanced)
      throw input_error(
          "this scan shows no liver with contrast agent; give a CT in the portal phase, or a mask of the "
          "liver with <within>");
    if (coarse.cuts(*cells))
      scan.warn("the scan ends within the liver, so its volume and territories are those of a part");
  }
  // The trunks lie outside the organ.
  if (!liver.trunks.portal.empty()) scan.restrict_to({});
  const Region region(context, liver.mask, grid, grid);
  liver.volume = region.size();
  VoxelBox box = region.box();
  for (const auto* trunk : {&liver.trunks.portal, &liver.trunks.cava}) {
    for (const TubeSegment& segment : *trunk) box.take_in(box_around(grid, segment));
  }
  liver.floats = cut_out(context, liver.floats, box, 0);
  liver.mask = crop(liver.mask, box.begin, box.end);
  end_stage(context, "finding the organ");
  return liver;
}

Image add_trunks(const Context& context, const Organ& organ, float tissue, const Liver& liver,
                 Image& excess) {
  if (liver.trunks.portal.empty()) return organ.inside();
  const Geometry& grid = liver.mask.geometry();
  const double voxel = grid.finest_spacing();
  const float blood =
      organ.quantile_of(gaussian(context, excess, {voxel, voxel, voxel}), kTrunkPainting.blood_quantile);
  const Image values = to_host(context, liver.floats);
  const auto* greys = values.data<float>();
  const auto* inside = liver.mask.data<std::uint8_t>();
  Image added(grid, PixelType::float32);
  Image near(grid, PixelType::float32);
  auto* add = added.data<float>();
  auto* room = near.data<float>();
  CpuLoops{context, Index{1} << 19}.for_each("", grid.voxel_count(), [=](Index at) { add[at] = -HUGE_VALF; });
  const auto take_in = [&](Index at, double outside) {
    if (outside > kTrunkPainting.margin_mm || inside[at] != 0) return;
    room[at] = 1;
    add[at] = std::max(add[at], std::clamp(greys[at] - tissue, -blood, 2 * blood));
  };
  const std::vector<TubeSegment>& cava = liver.trunks.cava;
  const std::vector confluence(cava.begin(), cava.begin() + std::ssize(cava) / 3);
  for (const auto* tube : {&liver.trunks.portal, &liver.trunks.hilum, &confluence})
    for_each_near(context, grid, *tube, take_in);
  // Blood from the legs has no contrast agent yet, so the cava is drawn as the tube that was found.
  for_each_near(context, grid, liver.trunks.cava, [&](Index at, double outside) {
    if (outside > kTrunkPainting.margin_mm) return;
    room[at] = 1;
    const double share = ramp(outside, kTrunkPainting.edge_mm, -kTrunkPainting.edge_mm);
    if (share > 0) add[at] = std::max(add[at], blood * static_cast<float>(share));
  });
  excess = maximum(context, excess, to_device(context, added));
  return maximum(context, organ.inside(), to_device(context, near));
}

void name_liver(Scan& scan, const Liver& liver, const Image& greys, Analysis& analysis) {
  Graph& graph = analysis.graph;
  if (graph.dimension == 2) return;
  AnalyzeOptions& settings = scan.settings();
  analysis.organ = scan.stored_labels(liver.mask).with_geometry(analysis.mask.geometry());
  graph.anatomy = Anatomy::liver;
  if (!settings.labelling.root_names.empty() || graph.branches.empty()) return;
  const std::vector<Vec3> roots = name_liver_veins(
      graph, liver.trunks, [&] { return brightness_of(scan.context(), greys, graph); }, kLiverGap);
  if (roots.empty()) {
    return scan.warn(worded(
        "the veins have no names, as the {} was not found; give <roots> that are named portal and hepatic",
        liver.trunks.cava.empty() ? "vena cava" : "portal trunk"));
  }
  if (settings.roots.empty()) settings.roots = roots;

  end_stage(scan.context(), "naming");
}

}  // namespace tubula
