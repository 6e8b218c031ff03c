#include "tubula/compute/tiling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "tubula/compute/memory.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/compute/tiling/layout.hpp"
#include "tubula/compute/tiling/workers.hpp"
#include "tubula/core/message.hpp"

namespace tubula {
namespace {

// A second worker on a GPU hides transfers behind work, but halves the tiles. It is taken unless their halos
// then add more work than this.
constexpr double kOverlapGain = 1.3;

bool is_within_tile(const Context& context) {
  return static_cast<bool>(context.state()->checkpoint);
}

bool outputs_count_when_whole(const Context& context) {
  return context.device() == Device::cuda || is_within_tile(context);
}

/// Rounded up, as `max_memory` takes it.
std::string size_text(std::size_t bytes) {
  const bool large = bytes > std::size_t{16} << 20;
  return fmt::format("{}{}", divide_up(static_cast<Index>(bytes), large ? 1 << 20 : 1 << 10),
                     large ? 'M' : 'K');
}

[[noreturn]] void refuse(const Context& context, const std::string& stage, std::size_t least) {
  const std::size_t total = context.state()->memory->held + least;
  const std::size_t budget = context.state()->options.max_memory;
  if (budget != 0 && budget < total) {
    throw resource_error(
        "{} needs at least {} of working memory, even in tiles; give <max_memory> {} or more", stage,
        size_text(total), size_text(total));
  }
  throw resource_error(
      "{} needs at least {} of free memory on the GPU, even in tiles; free some, or use <device=cpu>", stage,
      size_text(least));
}

/// What the host can give to tiles, at `least` so much, once it holds the outputs.
std::size_t host_room(const std::string& stage, std::size_t output_bytes, std::size_t least) {
  const std::size_t available = free_host_memory();
  if (available < output_bytes + least) {
    throw resource_error(
        "{} needs at least {} of memory besides its input, even in tiles, and {} is free; free some, or crop "
        "the image with <roi>",
        stage, size_text(output_bytes + least), size_text(available));
  }
  // Larger tiles would gain little, and leave other programs nothing.
  return std::max(least, (available - output_bytes) / 2);
}

void check_inputs(const std::vector<Image>& inputs, const Index3& size) {
  for (const Image& input : inputs) {
    if (input.empty()) throw usage_error("the image is empty");
    if (input.geometry().size != size) throw usage_error("the images differ in size");
  }
}

/// Whole images on the host, laid out like the parts that a tile gave.
std::vector<Image> images_like(const std::vector<Image>& parts, const Geometry& geometry,
                               const Context* overflow) {
  std::vector<Image> images(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].empty()) continue;
    images[i] = overflow != nullptr
                    ? allocate_image(*overflow, geometry, parts[i].type(), parts[i].channels())
                    : Image(geometry, parts[i].type(), parts[i].channels());
  }
  return images;
}

}  // namespace

bool has_room(const Context& context, std::size_t bytes) {
  return bytes <= room_of(context, own_worker(context), bytes) &&
         (context.device() == Device::cuda || host_has_room(bytes));
}

void require_room_for_tiles(const Context& context, const TileNeeds& needs, std::size_t input_bytes) {
  const std::size_t least = needs.bytes_for(widest_finest_tile(needs.halo), input_bytes + needs.output_bytes);
  if (room_of(context, own_worker(context), least) < least) refuse(context, needs.stage, least);
}

void require_budget(const Context& context, const Index3& size, const TileNeeds& needs,
                    std::size_t input_bytes) {
  const std::size_t least =
      needs.bytes_for(finest_layout(size, needs.halo).largest_extent(), input_bytes + needs.output_bytes);
  const std::size_t budget = context.state()->options.max_memory;
  if (budget != 0 && budget < least) refuse(context, needs.stage, least);
}

Image Tile::make_output(PixelType type, int channels, Fill fill) const {
  const Geometry& geometry = inputs.front().geometry();
  return outputs_count ? allocate_image(context, geometry, type, channels, fill)
                       : Image(geometry, type, channels);
}

Tiling::Tiling(const Context& context, const std::vector<Image>& inputs, TileNeeds needs)
    : context_(computing_context(context)),
      overflow_(host_context(context)),
      results_overflow_(is_overflow(context)),
      needs_(std::move(needs)),
      layout_{inputs.at(0).geometry().size},
      workers_{own_worker(context_)} {
  check_inputs(inputs, layout_.size);
  if (is_within_tile(context_)) return;
  std::size_t input_bytes = 0;
  std::size_t uploaded_bytes = 0;
  for (const Image& input : inputs) {
    const std::size_t bytes = bytes_per_voxel(input);
    input_bytes += bytes;
    if (input.device() != context_.device()) uploaded_bytes += bytes;
  }
  const std::size_t whole_bytes = needs_.bytes_for(
      layout_.size, uploaded_bytes + (outputs_count_when_whole(context_) ? needs_.output_bytes : 0));
  if (whole_bytes <= room_of(context_, workers_[0], whole_bytes) &&
      (context_.device() == Device::cuda || host_has_room(whole_bytes + stitched_bytes())))
    return;
  plan_tiles(needs_.iterated ? std::max(input_bytes, needs_.output_bytes) : input_bytes, whole_bytes);
}

Tiling::~Tiling() = default;

std::size_t Tiling::stitched_bytes() const {
  return results_overflow_ ? 0 : needs_.output_bytes * layout_.size.x * layout_.size.y * layout_.size.z;
}

void Tiling::plan_tiles(std::size_t input_bytes, std::size_t whole_bytes) {
  const auto tile_bytes = [&](const Index3& size) {
    return needs_.bytes_for(size, input_bytes + needs_.output_bytes);
  };
  const std::size_t least = tile_bytes(finest_layout(layout_.size, needs_.halo).largest_extent());
  // Each worker has a pool of its own, and cannot draw on what lies idle in this one.
  if (workers_[0].gpu) workers_[0].gpu->trim();
  std::size_t own_room = room_of(context_, workers_[0], whole_bytes);
  if (own_room < least) refuse(context_, needs_.stage, std::min(least, whole_bytes));
  const bool on_host = context_.device() == Device::cpu;
  const std::size_t room_on_host = host_room(needs_.stage, stitched_bytes(), on_host ? least : 0);
  if (on_host) own_room = std::min(own_room, room_on_host);

  // All tiles have one size, so a GPU that is nearly full would hold the others back.
  std::size_t room = own_room;
  for (const TileWorker& worker : workers_on_other_devices(context_)) {
    const std::size_t its_room = room_of(context_, worker, own_room);
    if (its_room < std::max(least, own_room / 2)) continue;
    room = std::min(room, its_room);
    workers_.push_back(worker);
  }

  const auto devices = static_cast<int>(workers_.size());
  const auto layout_for = [&](int sharers) {
    return cheapest_layout(layout_.size, needs_.halo, devices,
                           [&](const Index3& size) { return tile_bytes(size) <= room / sharers; });
  };
  const int asked = context_.state()->workers_per_device;
  const int sharers = asked > 0 ? asked : on_host ? 1 : 2;
  layout_ = layout_for(1).value_or(layout_);
  // Memory may have come free since it was first asked for.
  if (whole()) return workers_.resize(1);
  const std::optional<TileLayout> shared = sharers > 1 ? layout_for(sharers) : std::nullopt;
  if (!shared || (asked == 0 && shared->cost(devices) > kOverlapGain * layout_.cost(devices))) return;
  layout_ = *shared;
  for (int i = 0; i < devices * (sharers - 1); ++i) workers_.push_back(companion_of(context_, workers_[i]));
}

Image Tiling::place(const Image& image) const {
  return whole() ? to_device(context_, image) : to_host(context_, image);
}

std::vector<Image> Tiling::stitch(const std::vector<Image>& inputs, const ImageWork& work,
                                  const ProgressSpan& span, Stitched purpose) const {
  check_inputs(inputs, layout_.size);
  // With several workers this thread only watches, and must leave the first one's stream alone.
  Context::State watching = *context_.state();
  if (workers_.size() > 1) watching.gpu = nullptr;
  const Context watcher = Context::State::adopt(context_, std::move(watching));
  const auto publish = [&](double fraction) { report_progress(watcher, needs_.stage, span.at(fraction)); };

  std::vector<Image> placed(inputs.size());
  std::ranges::transform(inputs, placed.begin(), [&](const Image& input) { return place(input); });
  if (!whole())
    return stitch_tiles(placed, work, publish, results_overflow_ || purpose == Stitched::intermediate);
  std::vector<Image> outputs;
  const auto job = [&](const Context& context, const TileWorker&, Index, const TileProgress& progress) {
    outputs = work(
        {context, std::move(placed), layout_.core(0), {}, 0, progress, outputs_count_when_whole(context_)});
  };
  run_on_workers(context_, workers_, 1, job, publish);
  if (!results_overflow_ || outputs.empty()) return outputs;
  std::vector<Image> resting = images_like(outputs, inputs[0].geometry(), &overflow_);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].empty())
      copy_to_host(context_, resting[i].bytes(), outputs[i].bytes(), outputs[i].byte_count());
  }
  return resting;
}

std::vector<Image> Tiling::stitch_tiles(const std::vector<Image>& host_inputs, const ImageWork& work,
                                        const std::function<void(double)>& publish, bool to_overflow) const {
  std::vector<Image> outputs;
  std::mutex outputs_mutex;
  const auto job = [&](const Context& context, const TileWorker& worker, Index number,
                       const TileProgress& progress) {
    const VoxelBox extent = layout_.extent(number);
    const VoxelBox core = layout_.core(number);
    Tile tile{context,  {},  {core.begin - extent.begin, core.end - extent.begin}, extent.begin, number,
              progress, true};
    {
      const std::scoped_lock turn(*worker.turn);
      for (const Image& input : host_inputs) tile.inputs.push_back(load_tile(context, input, extent));
    }
    const std::vector<Image> parts = work(tile);
    {
      const std::scoped_lock lock(outputs_mutex);
      if (outputs.empty())
        outputs = images_like(parts, host_inputs[0].geometry(), to_overflow ? &overflow_ : nullptr);
    }
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (parts[i].empty()) continue;
      Image& output = outputs.at(i);
      if (output.empty() || parts[i].geometry().size != extent.size() || parts[i].type() != output.type() ||
          parts[i].channels() != output.channels())
        throw Error(ErrorKind::internal, needs_.stage + " gave an image that does not match its tile");
      store_core(context, parts[i], extent, core, output);
    }
  };
  run_on_workers(context_, workers_, layout_.count(), job, publish);
  return outputs;
}

}  // namespace tubula
