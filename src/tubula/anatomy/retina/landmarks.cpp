#include "tubula/anatomy/retina/landmarks.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "tubula/anatomy/retina/outline.hpp"
#include "tubula/filters/label.hpp"
#include "tubula/filters/resample/rescale.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

// fundus-disc.safetensors, which cmake/Embed.cmake puts into the library.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const char tubula_fundus_disc[], tubula_fundus_disc_end[];

namespace tubula::retina {
namespace {

constexpr struct {
  float field_logit = 1;   // Below it, the survey's field may hold some of the surround.
  double smallest = 55;    // A disc's diameter, in the pixels of profiles.hpp.
  double convergence = 3;  // Its weight beside the network's mean logit,
  double most_convergence = 1.3;
  double least_score = 5;  // and what the two must add up to.
  double close_pixels = 40;
  double close_reach = 1.6;  // In its diameters.
  double close_logit = 1.5;  // A bright patch at a fork has less, seen closely.
  double least_widths = 7;   // Of the widest vessel, in a diameter. Discs have 9 to 18.
  double cut_share = 0.15;   // Of an outline. A disc with more on the field's edge is partly hidden.
} kDisc;

/// Lengths are in the distance that the fovea usually has from the disc.
constexpr struct {
  double disc_diameters = 2.6;
  double distance_spread = 0.22;
  double height_spread = 0.3;
  double most_spreads = 2;
  double spot = 0.08;       // The deviation of its dark spot,
  double around = 0.25;     // and of the retina that this is compared with.
  double darkness = 0.03;   // The share of the brightness that counts as much as one deviation of its place.
  double clearance = 0.14;  // From the nearest wide vessel, and from the field's edge.
  double least_score = 0.6;
} kFovea;

/// The photograph at the size at which the disc is sought, with the field's mean in place of its surround.
struct SmallView {
  Geometry grid;
  std::vector<Image> colours;
  std::vector<bool> in_field;

  SmallView(const Context& host, const Image& photograph, const FundusSurvey& survey, const VoxelBox& box,
            double pixel)
      : grid(grid_over(photograph.geometry(), box, {pixel, pixel, pixel})),
        colours(rescale(host, photograph, grid)) {
    const Image field = rescale_floats(host, survey.field, grid);
    for (const float logit : std::span(field.data<float>(), grid.voxel_count()))
      in_field.push_back(logit >= kDisc.field_logit);
    for (Image& colour : colours) {
      float* values = colour.data<float>();
      double sum = 0;
      for (Index at = 0; at < grid.voxel_count(); ++at) sum += in_field[at] ? values[at] : 0;
      const auto mean = static_cast<float>(sum / static_cast<double>(std::ranges::count(in_field, true) + 1));
      for (Index at = 0; at < grid.voxel_count(); ++at) values[at] = in_field[at] ? values[at] : mean;
    }
  }

  Vec3 place_of(Index at) const {
    return grid.index_to_world(Index3{at % grid.size.x, at / grid.size.x, 0}.as<double>());
  }
};

/// A piece of what the network takes for the disc.
struct DiscPatch {
  double pixels = 0;
  double logits = 0;
  Vec3 places;
  std::vector<Vec3> outline;
  double hidden_outline = 0;
};

std::vector<DiscPatch> disc_patches(const Context& host, const SmallView& view, const Image& found) {
  const Components pieces =
      label_components(host, rescale_to_mask(host, found, view.grid), Connectivity::faces);
  const auto* numbers = pieces.labels.data<std::uint32_t>();
  const auto* logits = found.data<float>();
  const Index width = view.grid.size.x;
  std::vector<DiscPatch> patches(pieces.count);
  for (Index at = 0; at < view.grid.voxel_count(); ++at) {
    if (numbers[at] == 0 || !view.in_field[at]) continue;
    DiscPatch& patch = patches[numbers[at] - 1];
    patch.pixels += 1;
    patch.logits += logits[at];
    patch.places += view.place_of(at);
    for (const Index step : {Index{-1}, Index{1}, -width, width}) {
      const auto is_seen = [&](Index other) {
        return other >= 0 && other < view.grid.voxel_count() && std::abs(other % width - at % width) <= 3 &&
               view.in_field[other];
      };
      if (is_seen(at + step) && numbers[at + step] != 0) continue;
      if (is_seen(at + 3 * step)) {
        patch.outline.push_back((view.place_of(at) + view.place_of(at + step)) / 2.0);
      } else {
        patch.hidden_outline += 1;
      }
    }
  }
  return patches;
}

/// That of its area, or the one through its outline if the field's edge hides some of it.
Disc circle_of(const DiscPatch& patch, const Geometry& grid) {
  const Disc seen{patch.places / patch.pixels,
                  2 * std::sqrt(patch.pixels * grid.spacing.x * grid.spacing.y / std::numbers::pi)};
  const auto points = static_cast<double>(patch.outline.size());
  if (patch.hidden_outline < kDisc.cut_share * points || patch.hidden_outline > points) return seen;
  Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
  Eigen::Vector3d moments = Eigen::Vector3d::Zero();
  for (const Vec3& point : patch.outline) {
    const Vec3 offset = point - seen.centre;
    const Eigen::Vector3d row(2 * offset.x, 2 * offset.y, 1);
    normal += row * row.transpose();
    moments += row * dot(offset, offset);
  }
  const Eigen::Vector3d fit = normal.inverse() * moments;
  const Disc whole{seen.centre + Vec3{fit[0], fit[1], 0},
                   2 * std::sqrt(fit[2] + fit.head<2>().squaredNorm())};
  return whole.diameter > seen.diameter && whole.diameter < 2 * seen.diameter ? whole : seen;
}

/// The patch that the network is surest of and the vessels come from.
std::optional<Disc> outline_disc(const Context& host, const nn::UNet& network, const SmallView& view,
                                 const Convergence& convergence, double pixel) {
  std::optional<Disc> best;
  double most = kDisc.least_score;
  for (const DiscPatch& patch : disc_patches(host, view, nn::predict(host, network, view.colours)[0])) {
    if (patch.pixels == 0) continue;
    const Disc disc = circle_of(patch, view.grid);
    if (disc.diameter < kDisc.smallest * pixel) continue;
    const double score = patch.logits / patch.pixels +
                         kDisc.convergence * std::min(convergence.at(disc.centre), kDisc.most_convergence);
    if (score > most) best = disc;
    most = std::max(most, score);
  }
  return best;
}

/// Once more, at the size that the network knows best. Nothing if that does not confirm it.
std::optional<Disc> seen_closely(const Context& host, const nn::UNet& network, const Image& photograph,
                                 const FundusSurvey& survey, const Disc& rough) {
  const Geometry& geometry = photograph.geometry();
  const Vec3 centre = geometry.world_to_index(rough.centre);
  VoxelBox box{{}, geometry.size};
  for (const int axis : {0, 1}) {
    const double reach = kDisc.close_reach * rough.diameter / geometry.spacing[axis];
    box.begin[axis] = std::clamp<Index>(std::llround(centre[axis] - reach), 0, geometry.size[axis] - 1);
    box.end[axis] =
        std::clamp<Index>(std::llround(centre[axis] + reach), box.begin[axis] + 1, geometry.size[axis]);
  }
  const SmallView view(host, photograph, survey, box, rough.diameter / kDisc.close_pixels);
  const std::vector<DiscPatch> patches =
      disc_patches(host, view, nn::predict(host, network, view.colours)[0]);
  const auto surest = std::ranges::max_element(patches, {}, &DiscPatch::logits);
  if (surest == patches.end() || surest->logits <= kDisc.close_logit * surest->pixels) return std::nullopt;
  const Disc close = circle_of(*surest, view.grid);
  const bool is_same =
      distance(close.centre, rough.centre) < rough.diameter / 2 && close.diameter > rough.diameter / 2;
  return is_same ? std::optional(close) : std::nullopt;
}

/// Positive if the macula seems to lie to the right of the disc, as in an upright left eye. The wide vessels
/// arch around it, and most photographs are aimed at it.
double lean_of_vessels(const Graph& graph, const std::vector<Station>& stations, const Disc& disc) {
  const Outline field(graph);
  double lean = 0;
  double all = 1e-30;
  for (const Station& station : stations) {
    const Vec3 offset = (station.position - disc.centre) / disc.diameter;
    if (norm(offset) < Disc::kZoneRadii[0] || norm(offset) > Disc::kZoneRadii[2]) continue;
    const double weight = std::pow(station.radius, 4);
    lean += weight * std::clamp(2 * offset.x, -1.0, 1.0);
    all += weight;
  }
  const Vec3 aside{Disc::kZoneRadii[1] * disc.diameter, 0, 0};
  const double room = (field.depth(disc.centre + aside) - field.depth(disc.centre - aside)) / field.width();
  return lean / all + room;
}

/// The same by the light: the macula is dark, and the disc is paler on its side.
double lean_of_light(const SmallView& view, const Disc& disc) {
  const float* green = view.colours[view.colours.size() / 2].data<float>();
  const auto brighter_on_right = [&](double nearest, double farthest, double height) {
    std::array<double, 2> sums{};
    std::array<double, 2> counts{};
    for (Index at = 0; at < view.grid.voxel_count(); ++at) {
      const Vec3 offset = (view.place_of(at) - disc.centre) / disc.diameter;
      if (!view.in_field[at] || std::abs(offset.y) > height || std::abs(offset.x) < nearest ||
          std::abs(offset.x) > farthest)
        continue;
      sums[offset.x > 0 ? 1 : 0] += std::max(green[at], 0.0F);
      counts[offset.x > 0 ? 1 : 0] += 1;
    }
    const double ratio = (sums[1] / counts[1]) / (sums[0] / counts[0]);
    return 2 * std::ranges::min(counts) > std::ranges::max(counts) && ratio > 0
               ? std::clamp(std::log(ratio), -0.3, 0.3)
               : 0;
  };
  return 2 * brighter_on_right(0, 0.4, 0.25) - brighter_on_right(1.2, 2.2, 0.5);
}

Eye eye_of(double lean) {
  return lean < 0 ? Eye::right : Eye::left;
}

/// A dark spot without wide vessels, on the side toward the temple.
std::optional<Vec3> find_fovea(const Context& host, const SmallView& view,
                               const std::vector<Station>& stations, const Disc& disc, Eye eye,
                               double pixel) {
  constexpr double kWideRadius = 2;
  const double usual = kFovea.disc_diameters * disc.diameter;
  const auto blurred = [&](double sigma) {
    return gaussian(host, view.colours[view.colours.size() / 2], Vec3{sigma, sigma, 0} * usual);
  };
  const Image spot = blurred(kFovea.spot);
  const Image around = blurred(kFovea.around);
  const auto darkness = [&](Index at) {
    return 1 - spot.data<float>()[at] / (around.data<float>()[at] + 1e-20);
  };
  const Index width = view.grid.size.x;
  const auto margin = static_cast<Index>(kFovea.clearance * usual / view.grid.spacing.x) + 1;
  std::optional<Vec3> best;
  double most = kFovea.least_score;
  for (Index at = margin * (width + 1); at < view.grid.voxel_count() - margin * (width + 1); ++at) {
    const auto is_darker_than = [&](Index step) {
      const Index beside = at + margin * step;
      if (darkness(at) < darkness(at + step) || !view.in_field[beside]) return false;
      // A dim rim of the field is darker than its surroundings too, but goes on darkening.
      const Index beyond = std::clamp<Index>(at + 3 * margin * step, 0, view.grid.voxel_count() - 1);
      const bool is_at_rim = !view.in_field[beyond] || std::abs(beyond % width - at % width) > 3 * margin;
      return !is_at_rim || spot.data<float>()[beside] > spot.data<float>()[at];
    };
    if (at % width < margin || at % width >= width - margin ||
        !std::ranges::all_of(std::array<Index, 4>{-1, 1, -width, width}, is_darker_than))
      continue;
    const Vec3 place = view.place_of(at);
    const Vec3 offset = (place - disc.centre) / (eye == Eye::left ? usual : -usual);
    const double strangeness =
        std::hypot((offset.x - 1) / kFovea.distance_spread, offset.y / kFovea.height_spread);
    const double score =
        2 * std::log1p(std::max(darkness(at), 0.0) / kFovea.darkness) - strangeness * strangeness / 2;
    const auto is_in_the_way = [&](const Station& station) {
      return station.radius > kWideRadius * pixel &&
             distance(station.position, place) < kFovea.clearance * usual;
    };
    if (score <= most || strangeness > kFovea.most_spreads || std::ranges::any_of(stations, is_in_the_way))
      continue;
    best = place;
    most = score;
  }
  return best;
}

}  // namespace

void find_landmarks(const Context& host, const Image& photograph, const FundusSurvey& survey,
                    const std::vector<Station>& stations, double pixel, Graph& graph) {
  static const nn::UNet network = nn::parse_unet({tubula_fundus_disc, tubula_fundus_disc_end});
  const SmallView view(host, photograph, survey, survey.box, pixel * kUsualField / network.scale.pixels);
  RetinaRecord& record = *graph.retina;
  if (!record.disc) {
    const Convergence convergence(graph, stations, pixel);
    record.disc = outline_disc(host, network, view, convergence, pixel);
    if (record.disc) record.disc = seen_closely(host, network, photograph, survey, *record.disc);
    if (record.disc && record.disc->diameter < kDisc.least_widths * convergence.widest()) record.disc.reset();
  }
  if (!record.disc) return;
  record.eye = eye_of(lean_of_vessels(graph, stations, *record.disc) + lean_of_light(view, *record.disc));
  record.fovea = find_fovea(host, view, stations, *record.disc, *record.eye, pixel);
}

void guess_landmarks(const std::vector<Station>& stations, double pixel, Graph& graph) {
  RetinaRecord& record = *graph.retina;
  if (!record.disc) {
    record.disc = Convergence(graph, stations, pixel).guess();
    record.is_disc_guessed = record.disc.has_value();
  }
  if (record.disc && !record.fovea) record.eye = eye_of(lean_of_vessels(graph, stations, *record.disc));
}

void cut_at_disc(Graph& graph) {
  if (!graph.retina->disc) return;
  const Disc disc = *graph.retina->disc;
  const auto reach = [&](const Vec3& point) { return distance(point, disc.centre) / disc.diameter; };
  constexpr double kLeastApproach = 0.15;
  for (std::size_t id = 0, count = graph.branches.size(); id < count; ++id) {
    const Branch& branch = graph.branches[id];
    const auto nearest = std::ranges::min_element(branch.points, {}, reach);
    const double ends = std::min(reach(branch.points.front()), reach(branch.points.back()));
    if (reach(*nearest) > std::min(0.5, ends - kLeastApproach)) continue;
    const auto cut = static_cast<int>(nearest - branch.points.begin());
    const Index node = std::ssize(graph.nodes);
    graph.nodes.push_back({NodeKind::border, *nearest});
    Branch rest = part_of(branch, cut, static_cast<int>(branch.points.size()) - 1, {node, branch.nodes[1]});
    graph.branches[id] = part_of(branch, 0, cut, {branch.nodes[0], node});
    graph.branches.push_back(std::move(rest));
  }
}

}  // namespace tubula::retina
