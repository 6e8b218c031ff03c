#include "tubula/cluster/tasks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "tubula/cluster/packet.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/resample/box.hpp"

namespace tubula::cluster {
namespace {

/// A step travels as its place here.
constexpr std::array<Step, 13> kSteps{
    find_peaks, write_vesselness, write_diffusion, pack_mask,       find_openings, fill_block, list_voxels,
    thin_block, send_voxels,      follow_rays,     fill_holes_once, cut_sections,  read_labels};

/// Voxels are listed by 16-bit places within their block.
constexpr Index kLongestBlockSide = UINT16_MAX;

}  // namespace

Image Task::read(const std::string& volume, const VoxelBox& box) const {
  return storage.read(volume, box).with_geometry(geometry_of(box, geometry));
}

std::vector<Index3> block_sizes(const Geometry& geometry, const Index3& halo) {
  const Index scale = geometry.dimension() == 2 ? 8 : 1;
  // Past both of these, a larger block saves little, and leaves fewer tasks to share out.
  const Index ample = std::max(256 * scale, 4 * std::max({halo.x, halo.y, halo.z}));
  std::vector<Index3> sizes;
  for (const Index unscaled : {768, 512, 384, 256, 192, 128, 96, 64, 48, 32}) {
    const Index side = unscaled * scale;
    if (side <= ample) sizes.push_back(regular_layout(geometry.size, {side, side, side}).pitch);
  }
  return sizes;
}

void check(const Cutting& cutting) {
  const Image checked(cutting.geometry, PixelType::uint8, 1, Device::cpu, nullptr);
  if (cutting.geometry.direction != Geometry().direction)
    throw usage_error("a volume in blocks must have the axes of the world; reorder it first");
  const auto [x, y, z] = cutting.block;
  if (cutting.block != Index3{} && (std::min({x, y, z}) < 1 || std::max({x, y, z}) > kLongestBlockSide))
    throw usage_error("each side of a block must be from 1 to {}", kLongestBlockSide);
}

Job::Job(Workers& workers, const Cutting& cutting, const Index3& chosen)
    : workers_(workers),
      geometry_(cutting.geometry),
      layout_(regular_layout(geometry_.size, cutting.block == Index3{} ? chosen : cutting.block)),
      memory_(cutting.memory) {}

void Job::run(std::string_view stage, Step step, const std::vector<Index>& blocks, const Exchange& describe,
              const Exchange& receive) {
  const Index number = std::ranges::find(kSteps, step) - kSteps.begin();
  workers_.run(
      stage, std::ssize(blocks),
      [&](Index task) {
        Packet packet;
        packet.put(number, geometry_, layout_, memory_, blocks.at(task));
        if (describe) describe(blocks[task], packet);
        return packet.bytes();
      },
      [&](Index task, std::string bytes) {
        Packet answer(std::move(bytes));
        if (answer.take<Device>() == Device::cuda) device_ = Device::cuda;
        if (receive) receive(blocks.at(task), answer);
      });
}

std::string run_task(const Context& context, Storage& storage, std::string description) {
  const Context host = context.device() == Device::cpu ? context : Context({.threads = context.threads()});
  Task task{context, host, storage, {}, {}, 0, 0, Packet(std::move(description)), {}};
  const Step step = kSteps.at(task.arguments.take<Index>());
  task.arguments.take(task.geometry, task.layout, task.memory, task.block);
  task.answer.put(context.device());
  step(task);
  return task.answer.bytes();
}

Error lack_of_memory(std::string_view what, std::size_t needed, std::size_t memory, std::string_view advice) {
  return {
      ErrorKind::resource,
      fmt::format("{} needs {}M for one task, and the workers can spare {}M; give them more memory or fewer "
                  "threads, or {}",
                  what, (needed >> 20) + 1, memory >> 20, advice)};
}

void Packet::append(const void* source, std::size_t bytes) {
  if (bytes > 0) bytes_.append(static_cast<const char*>(source), bytes);
}

void Packet::require(std::size_t count, std::size_t bytes_each) const {
  if (count > (bytes_.size() - taken_) / bytes_each)
    throw Error(ErrorKind::internal, "a message between workers was cut short");
}

void Packet::extract(void* target, std::size_t bytes) {
  require(bytes, 1);
  taken_ += bytes_.copy(static_cast<char*>(target), bytes, taken_);
}

}  // namespace tubula::cluster
