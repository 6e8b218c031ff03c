#include "tubula/pipeline/chain.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "tubula/centerline/thin.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/compute/memory/block_reuse.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/compute/slabs.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/regions/listed_distances.hpp"
#include "tubula/filters/regions/pieces.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/graph/fit/fit.hpp"
#include "tubula/graph/lesions/lesions.hpp"
#include "tubula/graph/link/link.hpp"
#include "tubula/graph/path_loops.hpp"
#include "tubula/graph/prune/prune.hpp"
#include "tubula/graph/prune/pruner.hpp"
#include "tubula/render/overview/overview.hpp"

namespace tubula {
namespace {

/// Before the first fit, which would draw the twigs of a flat lumen onto its axis.
void trim_walls(const Context& context, const SectionImage& image, Network& network) {
  Pruner pruner(context, network);
  if (!pruner.drop_wall_twigs(image)) return;
  while (pruner.drop_wall_twigs(image)) {
  }
  // They leave a wide line in zigzags, across which no section is cut squarely.
  std::vector<char> is_thin(network.paths.size());
  for_each_path(context, network, [&](Index id) {
    is_thin[id] = network.paths[id].median_radius() < 2.5F * network.voxel() ? 1 : 0;
  });
  Network wide{network.geometry};
  std::vector<Path> paths = std::exchange(network.paths, {});
  for (std::size_t id = 0; id < paths.size(); ++id)
    (is_thin[id] != 0 ? network : wide).paths.push_back(std::move(paths[id]));
  smooth_paths(context, wide);
  measure(context, image, wide);
  std::ranges::move(wide.paths, std::back_inserter(network.paths));
}

}  // namespace

Image without_cavities(const Context& context, Image mask) {
  // Thinning would leave a shell around each cavity. In 2D they are the insides of loops.
  if (mask.geometry().dimension() == 3) mask = fill_cavities(context, mask);
  end_stage(context, "filling");
  return mask;
}

Network skeleton_of(const Context& context, const Image& mask, Walls walls) {
  return skeleton_of(context, mask, {}, mask.geometry(), walls);
}

Network skeleton_of(const Context& context, const Image& part, const Index3& first, const Geometry& whole,
                    Walls walls) {
  const Buffer<Index> voxels = list_set_voxels(context, thin(context, part));
  end_stage(context, "thinning");
  const std::vector<float> radii = distances_at(context, part, voxels);
  end_stage(context, "distances");
  std::vector<Index> offsets = voxels.to_vector(context);
  if (part.geometry().size != whole.size) {
    for (Index& offset : offsets) {
      const Index3 at = first + Grid<const char>{nullptr, part.geometry().size}.voxel(offset);
      offset = Grid<const char>{nullptr, whole.size}.offset(at.x, at.y, at.z);
    }
  }
  return rough_network(context, whole, offsets, radii, walls);
}

Network rough_network(const Context& context, const Geometry& geometry, const std::vector<Index>& voxels,
                      const std::vector<float>& radii, Walls walls) {
  Network network = link_skeleton(context, geometry, voxels, radii);
  open_handles(context, network, walls);
  Pruner pruner(context, network);
  do {
    pruner.open_pinholes();
  } while (pruner.simplify(walls == Walls::given ? Stubs::keep : Stubs::drop));
  smooth_paths(context, network);
  end_stage(context, "linking");
  return network;
}

SectionImage smooth_for_sections(const Context& context, Image floats, Projections& projections,
                                 double oversampling) {
  projections = project(context, floats);
  end_stage(context, "projecting");
  SectionImage sections = prepare_sections(context, std::exchange(floats, {}), oversampling);
  end_stage(context, "smoothing");
  return sections;
}

SectionImage prepare_mask_sections(const Context& context, Image floats) {
  SectionImage sections = prepare_sections(context, std::exchange(floats, {}));
  end_stage(context, "smoothing");
  sections.is_mask = true;
  sections.noise = 0;
  return sections;
}

// Each round's sections are cut more squarely than the last. The first are too rough to judge branches by,
// and the last must follow the final change.
void fit(const Context& context, const SectionImage& image, Network& network,
         const std::function<void()>& clean) {
  constexpr int kRounds = 5;
  for (int round = 1; round <= kRounds; ++round) {
    measure(context, image, network);
    end_stage(context, "cross-sections");
    if (clean && round == 1) trim_walls(context, image, network);
    if (clean && round > 1 && round < kRounds) clean();
    end_stage(context, "pruning");
    fit_to_sections(context, network);
    end_stage(context, "fitting");
    report_progress(context, "measuring", static_cast<double>(round) / kRounds);
  }
  finish_ends(context, image, network);
  end_stage(context, "fitting");
}

void report(const Context& context, const Network& network, const BlurModel& model,
            const Projections& projections, Analysis& analysis) {
  analysis.graph = to_graph(context, network, model);
  if (!projections.along[2].values.empty())
    analysis.views = projection_views(context, projections, analysis.graph);
  analysis.blur = model.blur();
  analysis.device = computing_context(context).device();
  end_stage(context, "overview");
}

void fit_to_mask(const Context& context, const SectionImage& mask, Network& network) {
  fit(context, mask, network, [&] {
    Pruner pruner(context, network);
    while (pruner.drop_wall_twigs(mask) || pruner.simplify(Stubs::keep)) {
    }
    merge_crossings(context, network);
  });
  drop_stubs(context, network, Stubs::drop);
}

void measure_mask(const Context& context, const SectionImage& mask, Network network,
                  const Projections& projections, Analysis& analysis) {
  fit_to_mask(context, mask, network);
  find_sacs(context, mask, mask.blur, INFINITY, network);
  end_stage(context, "sacs");
  report(context, network, BlurModel(network.geometry.dimension(), mask.blur), projections, analysis);
  if (network.paths.empty())
    analysis.warnings.emplace_back("the mask holds nothing that is longer than it is wide");
}

Analysis within_memory(const Context& context, const Image& image,
                       const std::function<Analysis(const Context&, const Image&)>& chain) {
  // Three float images at the finest scales, or two if those go in slabs; or the input twice while it is
  // reordered.
  const std::size_t floats = slabs_of(context, image.geometry()).size() > 1 ? 2 : 3;
  const auto voxels = static_cast<std::size_t>(image.geometry().voxel_count());
  const std::size_t whole_bytes = std::max(floats * sizeof(float) * voxels, 2 * image.byte_count());
  const BlockReuse reuse;
  Analysis analysis;
  run_chain(context, whole_bytes, search_needs(context), [&](const Context& holder) {
    analysis = chain(holder, is_overflow(holder) ? to_host(context, image) : image);
    if (!is_overflow(holder)) return;
    // A result may not hold on to a temporary file.
    Image mask(analysis.mask.geometry(), PixelType::uint8);
    copy_to_host(holder, mask.bytes(), analysis.mask.bytes(), mask.byte_count());
    analysis.mask = mask;
    if (context.device() == Device::cuda) {
      analysis.warnings.emplace_back(worded(
          "the volume did not fit the GPU's memory or <max_memory>: the GPU smoothed and searched it in "
          "tiles, and the CPU did the rest"));
    }
  });
  report_progress(context, search_needs(context).stage, 1);
  return analysis;
}

}  // namespace tubula
