#include "tubula/phantom/bronchoscopy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/graph_checks.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/distance.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/phantom/scope/path.hpp"
#include "tubula/phantom/scope/view.hpp"

namespace tubula {
namespace {

constexpr Index kArtefactFrames = 8;
constexpr Index kNoiseStarts = 1 << 16;

const BronchoscopyOptions& checked(const BronchoscopyOptions& options) {
  const auto require = [](bool holds, std::string_view rule) {
    if (!holds) throw usage_error("a bronchoscopy needs {}", rule);
  };
  const Camera& camera = options.camera;
  require(std::min(camera.width, camera.height) >= 16 && std::max(camera.width, camera.height) <= 8192,
          "pictures of 16 to 8192 pixels a side");
  require(camera.fx > 0 && camera.fy > 0, "focal lengths above 0");
  require(options.frames >= 1 && options.frames <= 1'000'000, "1 to 1000000 frames");
  require(options.radius >= 1 && options.radius <= 50, "a radius of 1 to 50 mm");
  require(options.wander >= 0 && options.wander <= 2, "a wander of 0 to 2");
  require(options.noise >= 0 && options.noise <= 255, "a noise of 0 to 255 grey levels");
  const Index artefacts = Index{options.blurs} + options.bubbles + options.contacts;
  require(std::min({options.blurs, options.bubbles, options.contacts}) >= 0 &&
              (artefacts == 0 || options.frames >= 2 * kArtefactFrames * (artefacts + 1)),
          fmt::format("{} frames for each spell, and {} more", 2 * kArtefactFrames, 2 * kArtefactFrames));
  return options;
}

/// The part of the mask that can be seen from the way.
Image surroundings(const Image& mask, const Descent& descent) {
  constexpr double kSight = 50;
  const Geometry& grid = mask.geometry();
  Index3 begin = grid.size;
  Index3 end;
  for (const Vec3& point : descent.route.points) {
    const Vec3 index = grid.world_to_index(point);
    for (int axis = 0; axis < 3; ++axis) {
      const double reach = kSight / grid.spacing[axis] + 2;
      begin[axis] = std::clamp<Index>(std::llround(index[axis] - reach), 0, begin[axis]);
      end[axis] = std::clamp<Index>(std::llround(index[axis] + reach), end[axis], grid.size[axis]);
    }
  }
  const Index3 size = end - begin;
  if (std::min({size.x, size.y, size.z}) < 2 || size.x * size.y * size.z > INT32_MAX)
    throw input_error("the mask lies beside its graph, or has over 2^31 voxels around the way");
  return crop(mask, begin, end);
}

/// Signed distances, smoothed until the voxels' steps are gone.
Image clearance_of(const Context& context, const Image& mask) {
  constexpr float kDeepest = 30;
  const Geometry& grid = mask.geometry();
  Image distances = distance_transform(context, mask);
  auto* inward = distances.data<float>();
  Image tissue(grid, PixelType::uint8);
  std::transform(inward, inward + grid.voxel_count(), tissue.data<std::uint8_t>(),
                 [](float depth) { return depth == 0; });
  const Image outward = distance_transform(context, tissue);
  // Distances run between the centres of voxels, and the wall lies halfway.
  const auto half = static_cast<float>(grid.finest_spacing() / 2);
  std::transform(inward, inward + grid.voxel_count(), outward.data<float>(), inward,
                 [&](float in, float out) {
                   return in > 0 ? std::min(in, kDeepest) - half : half - std::min(out, kDeepest);
                 });
  Vec3 sigma;
  for (int axis = 0; axis < 3; ++axis) sigma[axis] = std::max(0.7, 0.5 * grid.spacing[axis]);
  return gaussian(context, distances, sigma);
}

/// Scales the view as a camera's automatic exposure does.
void expose(const ScopeRays& rays, ScopeColours& colours) {
  constexpr double kMeanGreen = 0.4;
  constexpr std::size_t kStride = 7;
  const float* green = colours[1].data<float>();
  double sum = 0;
  double area = 0;
  for (std::size_t i = 0; i < rays.aperture.size(); i += kStride) {
    sum += green[i] * rays.aperture[i];
    area += rays.aperture[i];
  }
  const auto gain = static_cast<float>(sum > 0 ? kMeanGreen * area / sum : 0);
  for (Image& plane : colours) {
    auto* values = plane.data<float>();
    std::transform(values, values + rays.aperture.size(), values, [=](float value) { return value * gain; });
  }
}

void add_flare(const Camera& camera, const PicturePoint& flare, ScopeColours& colours) {
  const double sigma = 0.035 * camera.fx;
  const auto bound = [](double place, Index side) { return std::clamp<Index>(std::llround(place), 0, side); };
  for (Index y = bound(flare.y - 4 * sigma, camera.height); y < bound(flare.y + 4 * sigma, camera.height);
       ++y) {
    for (Index x = bound(flare.x - 4 * sigma, camera.width); x < bound(flare.x + 4 * sigma, camera.width);
         ++x) {
      const double away =
          std::hypot(static_cast<double>(x) - flare.x, static_cast<double>(y) - flare.y) / sigma;
      for (Image& plane : colours)
        plane.data<float>()[y * camera.width + x] += static_cast<float>(std::exp(-away * away / 2));
    }
  }
}

}  // namespace

Camera bronchoscope_camera(Index width, Index height) {
  const auto side = static_cast<double>(std::min(width, height));
  return {width,
          height,
          0.55 * side,
          0.55 * side,
          static_cast<double>(width - 1) / 2 + side / 160,
          static_cast<double>(height - 1) / 2 - side / 200,
          {-0.18, 0.025, 0.001, -0.0005, -0.001}};
}

ScopeRays::ScopeRays(const Camera& camera)
    : width(camera.width), height(camera.height), pixel_angle(static_cast<float>(1 / camera.fx)) {
  const double stop = 0.54 * static_cast<double>(std::min(width, height));
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      const PicturePoint pixel{static_cast<double>(x), static_cast<double>(y)};
      const double open =
          std::clamp((stop - std::hypot(pixel.x - camera.cx, pixel.y - camera.cy)) / 2, 0.0, 1.0);
      const std::optional<Vec3> ray = open > 0 ? camera.ray(pixel) : std::nullopt;
      const Vec3f unit = normalized(ray.value_or(Vec3{0, 0, 1})).as<float>();
      for (int axis = 0; axis < 3; ++axis) direction[axis].push_back(unit[axis]);
      aperture.push_back(ray ? static_cast<float>(open) : 0);
    }
  }
}

struct BronchoscopyPhantom::State {
  State(const Context& given, const BronchoscopyOptions& chosen)
      : context({.threads = given.threads()}), options(checked(chosen)), rays(options.camera) {
    Random random = Random(options.seed).fork(2);
    wall.pattern = static_cast<int>(random.below(1 << 30));
    noise.resize(kNoiseStarts + 3 * rays.width);
    for (float& value : noise) value = static_cast<float>(options.noise * random.normal());
  }

  /// Spreads the artefacts evenly over the path, with the kinds taking turns.
  void follow(std::vector<BronchoscopyFrame> path) {
    truth = std::move(path);
    const std::array counts{std::pair{Artefact::blur, options.blurs},
                            std::pair{Artefact::bubbles, options.bubbles},
                            std::pair{Artefact::contact, options.contacts}};
    const Index artefacts = options.blurs + options.bubbles + options.contacts;
    for (Index round = 0, placed = 0; placed < artefacts; ++round) {
      for (const auto& [artefact, count] : counts) {
        if (round >= count) continue;
        const Index first = ++placed * options.frames / (artefacts + 1);
        for (Index frame = first; frame < first + kArtefactFrames; ++frame) truth[frame].artefact = artefact;
      }
    }
  }

  /// Adds the field stop and the sensor's noise.
  Image record(const ScopeColours& colours, Index frame) const {
    constexpr float kBlackLevel = 4.5F;
    Image picture(colours[0].geometry(), PixelType::uint8, 3);
    const Random random = Random(options.seed).fork(3).fork(frame);
    const std::array planes{colours[0].data<float>(), colours[1].data<float>(), colours[2].data<float>()};
    parallel_for(context, rays.height, 32, [&](Index begin, Index end) {
      std::uint8_t* out = picture.data<std::uint8_t>() + 3 * begin * rays.width;
      for (Index y = begin; y < end; ++y) {
        const float* grain = &noise[random.fork(y).below(kNoiseStarts)];
        for (Index i = y * rays.width; i < (y + 1) * rays.width; ++i) {
          for (const float* plane : planes) {
            const float level = kBlackLevel + 255 * std::min(plane[i], 1.0F) * rays.aperture[i] + *grain++;
            *out++ = static_cast<std::uint8_t>(std::clamp(level, 0.0F, 255.0F));
          }
        }
      }
    });
    return picture;
  }

  Context context;
  BronchoscopyOptions options;
  ScopeRays rays;
  ScopeWall wall;
  std::vector<BronchoscopyFrame> truth;
  std::vector<float> noise;  ///< Each row of each frame starts somewhere else in it.
};

BronchoscopyPhantom::BronchoscopyPhantom(const Context& context, const BronchoscopyOptions& options) {
  const auto state = std::make_shared<State>(context, options);
  state->follow(path_in_cylinder(options));
  state->wall.radius = options.radius;
  const Vec3 far_end{0, 0, state->truth.back().pose.position.z + 10 * options.radius};
  for (BronchoscopyFrame& frame : state->truth)
    frame.flare = options.camera.project(frame.pose.to_camera(far_end - frame.pose.position));
  state_ = state;
}

BronchoscopyPhantom::BronchoscopyPhantom(const Context& context, const Image& mask, const Graph& graph,
                                         const BronchoscopyOptions& options) {
  const Geometry& whole = mask.geometry();
  if (whole.dimension() != 3 || whole.units != Units::mm || mask.channels() != 1)
    throw input_error("the mask must be a volume of one channel, measured in mm");
  check_consistent(graph);
  const auto state = std::make_shared<State>(context, options);
  const Descent descent = descent_to_lobe(graph, options.seed);
  state->wall.ring_centre = descent.carina;
  state->wall.clearance = clearance_of(state->context, surroundings(to_host(context, mask), descent));
  const Sampler sampler(state->wall.clearance);
  const Geometry& grid = state->wall.clearance.geometry();
  const auto clearance = [&](const Vec3& point) { return sampler(sampler_position(grid, point)); };
  state->follow(path_in_airway(descent, clearance, options));
  state_ = state;
}

const std::vector<BronchoscopyFrame>& BronchoscopyPhantom::truth() const {
  return state_->truth;
}

Image BronchoscopyPhantom::draw(Index frame) const {
  const State& state = *state_;
  if (frame < 0 || frame >= state.options.frames)
    throw usage_error("there is no frame {} among {}", frame, state.options.frames);
  const BronchoscopyFrame& truth = state.truth[frame];
  ScopeColours colours = see_wall(state.context, state.wall, state.rays, truth.pose);
  expose(state.rays, colours);
  if (truth.flare && state.options.flare) add_flare(state.options.camera, *truth.flare, colours);
  if (truth.artefact != Artefact::none) {
    Index first = frame;
    while (state.truth[first - 1].artefact == truth.artefact) --first;
    add_artefact(state.context, truth.artefact, static_cast<double>(frame - first) / (kArtefactFrames - 1),
                 Random(state.options.seed).fork(4).fork(first), colours);
  }
  return state.record(colours, frame);
}

}  // namespace tubula
