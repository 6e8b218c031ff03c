// Vesselness and diffusion. A block goes through the stage inside its halo, as a tile does.

#include <fmt/format.h>

#include <algorithm>

#include "tubula/cluster/tasks.hpp"
#include "tubula/enhance/diffusion/schedule.hpp"
#include "tubula/enhance/vesselness/scale_space.hpp"
#include "tubula/filters/resample/box.hpp"

namespace tubula::cluster {
namespace {

/// Besides the stage's own: the window as it is decoded, the core that is cut out, and its encoding.
constexpr std::size_t kPassingBytes = 16;

std::size_t bytes_for(const Cutting& cutting, const TileNeeds& needs, const Index3& block) {
  return needs.bytes_for(regular_layout(cutting.geometry.size, block, needs.halo).largest_extent(),
                         needs.output_bytes + kPassingBytes);
}

std::vector<Index3> blocks_to_try(const Cutting& cutting, const TileNeeds& needs) {
  if (cutting.block != Index3{}) return {cutting.block};
  std::vector<Index3> sizes = block_sizes(cutting.geometry, needs.halo);
  // As with tiles, smaller ones would do little but their halos.
  const Index widest = std::max({needs.halo.x, needs.halo.y, needs.halo.z});
  while (sizes.size() > 1 && 2 * std::max({sizes.back().x, sizes.back().y, sizes.back().z}) < widest)
    sizes.pop_back();
  return sizes;
}

std::optional<Index3> fitting_block(const Cutting& cutting, const TileNeeds& needs) {
  for (const Index3& block : blocks_to_try(cutting, needs)) {
    if (bytes_for(cutting, needs, block) <= cutting.memory) return block;
  }
  return std::nullopt;
}

Job plan(Workers& workers, const Cutting& cutting, const TileNeeds& needs, double sigma) {
  if (const auto block = fitting_block(cutting, needs)) return {workers, cutting, *block};
  const auto [x, y, z] = needs.halo;
  throw lack_of_memory(fmt::format("{}, with a halo of {} voxels,", needs.stage, std::max({x, y, z})),
                       bytes_for(cutting, needs, blocks_to_try(cutting, needs).back()), cutting.memory,
                       fmt::format("give {}smaller sigmas (the largest is {:g} {}, or {:.3g} voxels)",
                                   cutting.block == Index3{} ? "" : "a smaller block or ", sigma,
                                   name(cutting.geometry.units), sigma / cutting.geometry.finest_spacing()));
}

// These list the fields for putting and for taking.
template <class Options, class Visit>
void visit_vesselness(Options& options, const Visit& visit) {
  visit(options.sigmas, options.gamma, options.dark, options.method);
}

template <class Options, class Visit>
void visit_ved(Options& options, const Visit& visit) {
  // The binding stops compiling when a field is added.
  auto& [sigmas, dark, iterations, time_step, diffusion_time, refresh_every, omega, epsilon, sensitivity,
         alpha, beta, gamma, smoothness] = options;
  visit(sigmas, dark, iterations, time_step, diffusion_time, refresh_every, omega, epsilon, sensitivity,
        alpha, beta, gamma, smoothness);
}

auto into(Packet& packet) {
  return [&packet](const auto&... values) { packet.put(values...); };
}

auto out_of(Packet& packet) {
  return [&packet](auto&... values) { packet.take(values...); };
}

std::vector<ScalePeak> whole_peaks(Job& job, const VesselnessOptions& options, const Index3& halo) {
  std::vector<ScalePeak> peaks(options.sigmas.size());
  job.run(
      "peaks", find_peaks, job.blocks(),
      [&](Index, Packet& arguments) { visit_vesselness(options, into(arguments.put(halo))); },
      [&](Index, Packet& answer) {
        for (ScalePeak& peak : peaks) {
          const auto found = answer.take<ScalePeak>();
          peak = {std::max(peak.height, found.height), std::max(peak.error, found.error)};
        }
      });
  return peaks;
}

/// A stage's halo holds for the cores of tiles, which are at least 4 wide. At the border a Hessian looks
/// inward.
VoxelBox take_window(Task& task) {
  auto halo = task.arguments.take<Index3>();
  for (int axis = 0; axis < 3; ++axis) halo[axis] += std::max<Index>(4 - task.core().size()[axis], 0);
  return task.window(halo);
}

VoxelBox core_within(const Task& task, const VoxelBox& window) {
  return {task.core().begin - window.begin, task.core().end - window.begin};
}

void write_core(const Task& task, const std::string& volume, const VoxelBox& window, Image image) {
  const VoxelBox core = core_within(task, window);
  image = crop(to_host(task.context, image), core.begin, core.end);
  task.storage.write(volume, task.core(), image);
}

/// The volume that holds the image after so many of all passes. None is used twice, so a task that runs late
/// cannot spoil a later pass.
std::string after_passes(int done, int passes) {
  return done == 0 ? kInput : done == passes ? kOutput : fmt::format("pass-{}", done);
}

}  // namespace

void find_peaks(Task& task) {
  const VoxelBox window = take_window(task);
  VesselnessOptions options;
  visit_vesselness(options, out_of(task.arguments));
  const Image part = task.read(kInput, window);
  ScaleSpace space(task.context, part, options);
  for (const double sigma : options.sigmas)
    task.answer.put(space.peak_within(space.view(sigma), core_within(task, window)));
}

void write_vesselness(Task& task) {
  const VoxelBox window = take_window(task);
  const auto peaks = task.arguments.take<std::vector<ScalePeak>>();
  VesselnessOptions options;
  visit_vesselness(options, out_of(task.arguments));
  Image response = vesselness_of_part(task.context, task.read(kInput, window), options, peaks);
  write_core(task, kOutput, window, std::move(response));
}

Filtered vesselness(const Context& context, Workers& workers, const Cutting& cutting,
                    const VesselnessOptions& options) {
  check(cutting);
  VesselnessOptions settled = settled_options(cutting.geometry, options);
  TileNeeds needs = vesselness_needs(context, cutting.geometry, settled);
  TileNeeds exact = needs;
  exact.halo = exact_halo(cutting.geometry, settled.sigmas);
  // Over many scales the exact halo is twice as wide, and worth it only in blocks that are wider still.
  if (const auto block = fitting_block(cutting, exact)) {
    const auto work = [&](const TileNeeds& of) {
      return Geometry{regular_layout(cutting.geometry.size, *block, of.halo).largest_extent()}.voxel_count();
    };
    if (work(exact) <= 2 * work(needs)) needs = exact;
  }
  Job job = plan(workers, cutting, needs, settled.sigmas.back());

  const bool finds_gamma = settled.method == VesselnessMethod::frangi && !settled.gamma;
  std::vector<ScalePeak> peaks;
  if (finds_gamma || settled.method == VesselnessMethod::jerman)
    peaks = whole_peaks(job, settled, needs.halo);
  if (finds_gamma) settled.gamma = automatic_gamma(peaks);
  workers.create(kOutput, job.layout().pitch);
  job.run("vesselness", write_vesselness, job.blocks(), [&](Index, Packet& arguments) {
    visit_vesselness(settled, into(arguments.put(needs.halo, peaks)));
  });
  return {settled.sigmas, settled.gamma, job.layout().pitch, needs.halo, job.device()};
}

void write_diffusion(Task& task) {
  const VoxelBox window = take_window(task);
  int pass = 0;
  int passes = 0;
  task.arguments.take(pass, passes);
  VedOptions options;
  visit_ved(options, out_of(task.arguments));
  Image diffused =
      ved_pass(task.context, task.read(after_passes(pass, passes), window), task.geometry, options, pass);
  write_core(task, after_passes(pass + 1, passes), window, std::move(diffused));
}

Filtered ved(const Context& context, Workers& workers, const Cutting& cutting, const VedOptions& options) {
  check(cutting);
  const Ved outline = ved_outline(cutting.geometry, options);
  const TileNeeds needs = ved_needs(context, cutting.geometry, options);
  Job job = plan(workers, cutting, needs, outline.sigmas.back());

  VedOptions settled = options;
  if (!settled.gamma) {
    settled.gamma = automatic_gamma(whole_peaks(job, {.sigmas = outline.sigmas, .dark = options.dark},
                                                exact_halo(cutting.geometry, outline.sigmas)));
  }
  const int passes = outline.refreshes;
  for (int pass = 0; pass < passes; ++pass) {
    workers.create(after_passes(pass + 1, passes), job.layout().pitch);
    job.run(
        fmt::format("diffusion {}/{}", pass + 1, passes), write_diffusion, job.blocks(),
        [&](Index, Packet& arguments) { visit_ved(settled, into(arguments.put(needs.halo, pass, passes))); });
    if (pass > 0) workers.remove(after_passes(pass, passes));
  }
  return {outline.sigmas, settled.gamma, job.layout().pitch, needs.halo,
          job.device(),   outline.steps, outline.time_step};
}

}  // namespace tubula::cluster
