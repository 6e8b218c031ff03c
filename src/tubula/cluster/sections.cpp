// A cut reads as far as its vessel is wide, and further along it, so no halo serves them all. Instead the
// mask is smoothed in small bricks, each when a cut first reads it. Places stay those of the whole volume,
// which keeps every rounding the same.

#include "tubula/cluster/masks.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "tubula/compute/parallel.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/convert.hpp"

namespace tubula::cluster {
namespace {

constexpr Index3 kBrick{32, 32, 32};

Image without_voxels(const Geometry& geometry) {
  return {geometry, PixelType::float32, 1, Device::cpu, nullptr};
}

/// The smoothed mask, for one thread.
class Bricks {
 public:
  Bricks(const Task& task, MaskReader& mask)
      : sigma_(section_smoothing(task.geometry)),
        layout_(regular_layout(task.geometry.size, kBrick)),
        mask_(mask),
        room_(task.memory / 2 / task.host.threads()) {
    for (int axis = 0; axis < 3; ++axis)
      layout_.halo[axis] = smoothing_radius(sigma_ / task.geometry.spacing[axis]);
  }

  float at(const Index3& voxel) {
    if (!latest_.core.contains(voxel)) latest_ = brick(layout_.tile_at(voxel)).view;
    const auto [x, y, z] = voxel - latest_.corner;
    return latest_.values(x, y, z);
  }

 private:
  struct View {
    VoxelBox core;
    Index3 corner;  ///< Of `values`, which hold the halo too.
    Grid<const float> values;
  };

  struct Brick {
    Image floats;
    View view;
  };

  const Brick& brick(Index number) {
    if (const auto found = bricks_.find(number); found != bricks_.end()) return found->second;
    if (held_ > room_) {
      bricks_.clear();
      held_ = 0;
    }
    const VoxelBox box = layout_.extent(number);
    const Image floats = gaussian(context_, to_float(context_, mask_.read(box)), {sigma_, sigma_, sigma_});
    held_ += floats.byte_count();
    return bricks_[number] = {floats, {layout_.core(number), box.begin, read_grid<float>(floats)}};
  }

  Context context_{{.threads = 1}};
  double sigma_;
  TileLayout layout_;
  MaskReader& mask_;
  std::size_t room_;
  std::size_t held_ = 0;
  std::unordered_map<Index, Brick> bricks_;
  View latest_;
};

Index3 voxel_at(const Vec3f& place, const Geometry& geometry) {
  return Grid<const float>{nullptr, geometry.size}.voxel(nearest_voxel(geometry, place));
}

/// On the CPU, so that the graph does not depend on which workers have a GPU.
template <class Question, class Answer>
void answer_all(Task& task, std::vector<Answer> (*ask)(const SectionImage&, const VoxelReader&,
                                                       const std::vector<Question>&)) {
  const Geometry& geometry = task.geometry;
  MaskReader mask(task, task.arguments.take<Mask>());
  const SectionImage image{
      .floats = without_voxels(geometry), .blur = section_blur(geometry), .is_mask = true};
  const auto questions = task.arguments.take<std::vector<Question>>();
  std::vector<Answer> answers(questions.size());
  const Index count = std::ssize(questions);
  parallel_for(task.host, count, divide_up(count, task.host.threads()), [&](Index begin, Index end) {
    Bricks bricks(task, mask);
    const VoxelReader smoothed = [&](const Index3& voxel) { return bricks.at(voxel); };
    std::ranges::copy(ask(image, smoothed, {questions.begin() + begin, questions.begin() + end}),
                      answers.begin() + begin);
  });
  task.answer.put(answers);
}

/// Sends each question to the block that holds its voxel, and returns the answers in the questions' order. In
/// a task they come brick by brick.
template <class Answer, class Question, class VoxelOf>
std::vector<Answer> ask_blocks(Job& job, std::string_view stage, Step step, Mask which,
                               const std::vector<Question>& questions, const VoxelOf& voxel_of) {
  const TileLayout& layout = job.layout();
  const TileLayout bricks = regular_layout(layout.size, kBrick);
  std::vector<std::vector<Index>> asked(layout.count());
  for (Index i = 0; i < std::ssize(questions); ++i)
    asked[layout.tile_at(voxel_of(questions[i]))].push_back(i);
  std::vector<Index> blocks = job.blocks();
  std::erase_if(blocks, [&](Index block) { return asked[block].empty(); });

  const auto describe = [&](Index block, Packet& arguments) {
    std::vector<std::pair<Index, Index>> by_brick;
    for (const Index i : asked[block]) by_brick.emplace_back(bricks.tile_at(voxel_of(questions[i])), i);
    std::ranges::sort(by_brick);
    std::ranges::transform(by_brick, asked[block].begin(), &std::pair<Index, Index>::second);
    std::vector<Question> own;
    for (const Index i : asked[block]) own.push_back(questions[i]);
    arguments.put(which, own);
  };
  std::vector<Answer> answers(questions.size());
  job.run(stage, step, blocks, describe, [&](Index block, Packet& answer) {
    const auto own = answer.take<std::vector<Answer>>();
    for (std::size_t k = 0; k < asked[block].size(); ++k) answers[asked[block][k]] = own.at(k);
  });
  return answers;
}

}  // namespace

void cut_sections(Task& task) {
  answer_all<Cut, Section>(task, measure_sections);
}

void follow_rays(Task& task) {
  answer_all<Ray, float>(task, cast_rays);
}

SectionImage remote_sections(Job& job, Mask which) {
  const Geometry& geometry = job.geometry();
  SectionImage image{.floats = without_voxels(geometry), .blur = section_blur(geometry), .is_mask = true};
  image.remote_sections = [&job, &geometry, which](const std::vector<Cut>& cuts) {
    return ask_blocks<Section>(job, "cross-sections", cut_sections, which, cuts,
                               [&](const Cut& cut) { return voxel_at(cut.centre, geometry); });
  };
  image.remote_rays = [&job, &geometry, which](const std::vector<Ray>& rays) {
    return ask_blocks<float>(job, "rays", follow_rays, which, rays,
                             [&](const Ray& ray) { return voxel_at(ray.from, geometry); });
  };
  return image;
}

}  // namespace tubula::cluster
