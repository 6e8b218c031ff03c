#include "tubula/anatomy/retina/profiles.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/values/channel.hpp"
#include "tubula/nn/perceptron.hpp"

// fundus-veins.safetensors, which cmake/Embed.cmake puts into the library.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const char tubula_fundus_veins[], tubula_fundus_veins_end[];

namespace tubula::retina {
namespace {

/// Lengths are in those pixels.
constexpr struct {
  double margin = 1.5;  // Beyond a wall, for blur.
  double steps_to_margin = 3.5;
  float dark_share =
      0.03F;             // Of the retina's brightness. Added to it, so that noise in the dark stays small.
  float nearby = 120;    // The deviation of the neighbourhood that a vessel is compared with,
  float as_wide = 0.3F;  // and that of the logarithms of the widths that count in it.
  float far_weight = 0.02F;  // Of the vessels elsewhere.
  Index most_compared = 600;
  Ramp enough_stations{150, 500};  // Among a few vessels, some are the darker by chance.
  float least_trust = 0.02F;
} kProfile;

constexpr int kGroundSteps = 2;
constexpr int kReach = CrossProfile::kSteps + kGroundSteps - 1;

struct Samples {
  std::array<std::array<float, 2 * kReach + 1>, 3> means{};
  float roughness = 0;  ///< How far the green at the two ends changes from point to point.
};

double step_across(const Station& station, double pixel) {
  return (station.radius + kProfile.margin * pixel) / kProfile.steps_to_margin;
}

Samples mean_across(const Image& photograph, const Branch& branch, const Station& station, double step) {
  const Primaries primaries(photograph);
  const Geometry& geometry = photograph.geometry();
  const int last = static_cast<int>(branch.points.size()) - 1;
  Samples samples;
  std::array<float, 2> last_green{};
  const int stride = std::max((station.end - station.first) / 5, 1);
  const auto share = 1 / static_cast<float>(divide_up(station.end - station.first, stride));
  for (int i = station.first; i < station.end; i += stride) {
    const Vec3 along = branch.points[std::min(i + stride, last)] - branch.points[std::max(i - stride, 0)];
    const Vec3f middle = geometry.world_to_index(branch.points[i]).as<float>();
    const Vec3f across =
        geometry.world_to_index(branch.points[i] + perpendicular(normalized(along)) * step).as<float>() -
        middle;
    for (int k = -kReach; k <= kReach; ++k) {
      const Vec3f place = middle + across * static_cast<float>(k);
      const Vec3f colours = primaries.between(place.x, place.y, [](float red, float green, float blue) {
        return Vec3f{red, green, blue};
      });
      for (int colour = 0; colour < 3; ++colour) {
        const float value = std::max(colours[colour], 0.0F);
        samples.means[colour][kReach + k] += share * value;
        if (colour != 1 || std::abs(k) != kReach) continue;
        const float before = std::exchange(last_green[k > 0 ? 1 : 0], value);
        if (i > station.first) samples.roughness += share * std::abs(value - before) / 2;
      }
    }
  }
  return samples;
}

CrossProfile profile_of(const Samples& samples, double step, float dark) {
  CrossProfile profile{.step = step};
  for (int colour = 0; colour < 3; ++colour) {
    const float* values = &samples.means[colour][kReach];
    const float before = (values[-kReach] + values[1 - kReach]) / 2;
    const float after = (values[kReach] + values[kReach - 1]) / 2;
    const float ground = (before + after) / 2 + dark;
    for (int k = 0; k < CrossProfile::kSteps; ++k)
      profile.darkness[colour][k] = (before + after - values[k] - values[-k]) / (2 * ground);
    profile.ground[colour] = std::log(ground);
    if (colour != 1) continue;
    profile.tilt = std::abs(after - before) / ground;
    profile.noise = samples.roughness / ground;
  }
  return profile;
}

// The rows of a table with a column for each station.
constexpr int kGroundRow = 3 * CrossProfile::kSteps;
constexpr int kRadiusRow = kGroundRow + 3;
constexpr int kWeightRow = kRadiusRow + 1;

/// The means over the other branches that are near and about as wide, and in the last row their weight.
Eigen::MatrixXf neighbours_of(const Context& host, const std::vector<Station>& stations,
                              const Eigen::MatrixXf& own, double pixel) {
  const auto some = Eigen::seq(0, own.cols() - 1, divide_up(own.cols(), kProfile.most_compared));
  Eigen::ArrayX4f places(own.cols(), 4);
  for (Index i = 0; i < own.cols(); ++i) {
    const Vec3f place = (stations[i].position / (pixel * kProfile.nearby)).as<float>();
    places.row(i) << place.x, place.y, own(kRadiusRow, i) / kProfile.as_wide,
        static_cast<float>(stations[i].branch);
  }
  const Eigen::ArrayX4f others = places(some, Eigen::all);
  Eigen::MatrixXf compared = own(Eigen::all, some);
  compared.transposeInPlace();
  Eigen::MatrixXf means(own.rows(), own.cols());
  parallel_for(host, own.cols(), 128, [&](Index begin, Index end) {
    Eigen::VectorXf weights;
    for (Index i = begin; i < end; ++i) {
      const auto apart = [&](int column) { return (others.col(column) - places(i, column)).square(); };
      // Nearly Gaussians, and several times quicker.
      const auto bell = [](const auto& squares) { return (1 - squares / 8).max(0).square().square(); };
      weights = (bell(apart(0) + apart(1)) + kProfile.far_weight) * bell(apart(2)) * apart(3).min(1);
      means.col(i) = compared.transpose().lazyProduct(weights) + kProfile.far_weight * own.col(i);
      means.col(i).head(kWeightRow) /= means(kWeightRow, i);
    }
  });
  return means;
}

}  // namespace

std::vector<Station> stations_of(const Graph& graph, double pixel) {
  std::vector<double> hidden(graph.nodes.size());
  for (const Branch& branch : graph.branches) {
    const double reach = branch.mean_diameter() / 2 + kProfile.margin * pixel;
    for (const Index node : branch.nodes) {
      if (graph.nodes[node].kind == NodeKind::junction) hidden[node] = std::max(hidden[node], reach);
    }
  }
  std::vector<Station> stations;
  for (int id = 0; id < std::ssize(graph.branches); ++id) {
    const Branch& branch = graph.branches[id];
    const int points = static_cast<int>(branch.points.size());
    const double step = branch.length() / (points - 1);
    if (!(step > 0)) continue;
    const auto skipped = [&](int side) {
      return static_cast<int>(std::min<double>(std::ceil(hidden[branch.nodes[side]] / step), points));
    };
    const int clear = points - skipped(0) - skipped(1);
    const int count = std::min(static_cast<int>(clear * step / (kStationLength * pixel) + 0.7), clear);
    for (int k = 0; k < count; ++k) {
      Station station{id, skipped(0) + clear * k / count, skipped(0) + clear * (k + 1) / count};
      station.position = branch.points[(station.first + station.end) / 2];
      for (int i = station.first; i < station.end; ++i)
        station.radius += branch.radii[i] / (station.end - station.first);
      stations.push_back(station);
    }
  }
  return stations;
}

std::vector<CrossProfile> cross_profiles(const Context& host, const Image& photograph, const Graph& graph,
                                         const std::vector<Station>& stations, double pixel) {
  std::vector<Samples> samples(stations.size());
  std::vector<float> brightness(stations.size());
  parallel_for(host, std::ssize(stations), 128, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      samples[i] = mean_across(photograph, graph.branches[stations[i].branch], stations[i],
                               step_across(stations[i], pixel));
      brightness[i] = std::max({samples[i].means[0][0], samples[i].means[1][0], samples[i].means[2][0]});
    }
  });
  const float dark = kProfile.dark_share * quantile(std::move(brightness), 0.5) + 1e-20F;
  std::vector<CrossProfile> profiles(stations.size());
  for (std::size_t i = 0; i < stations.size(); ++i)
    profiles[i] = profile_of(samples[i], step_across(stations[i], pixel), dark);
  return profiles;
}

std::vector<Appearance> appearances(const Context& host, const std::vector<Station>& stations,
                                    const std::vector<CrossProfile>& profiles, double pixel) {
  constexpr int kSteps = CrossProfile::kSteps;
  constexpr float kLeastSpread = 0.002F;
  if (stations.empty()) return {};
  Eigen::MatrixXf own = Eigen::MatrixXf::Ones(kWeightRow + 1, std::ssize(stations));
  for (Index i = 0; i < own.cols(); ++i) {
    for (int colour = 0; colour < 3; ++colour) {
      std::ranges::copy(profiles[i].darkness[colour], &own(colour * kSteps, i));
      own(kGroundRow + colour, i) = profiles[i].ground[colour];
    }
    own(kRadiusRow, i) = static_cast<float>(std::log(std::max(stations[i].radius / pixel, 0.1)));
  }
  const Eigen::MatrixXf around = neighbours_of(host, stations, own, pixel);
  std::array<float, 3> spreads{};
  for (int colour = 0; colour < 3; ++colour) {
    const Eigen::RowVectorXf differences =
        (own.row(colour * kSteps) - around.row(colour * kSteps)).cwiseAbs();
    spreads[colour] = quantile({differences.begin(), differences.end()}, 0.7) + kLeastSpread;
  }

  std::vector<Appearance> all(stations.size());
  for (Index i = 0; i < own.cols(); ++i) {
    float* next = all[i].data();
    for (int colour = 0; colour < 3; ++colour) {
      const float scale = 1 / spreads[colour];
      for (int row = colour * kSteps; row < (colour + 1) * kSteps; ++row)
        *next++ = (own(row, i) - around(row, i)) * scale;
      for (const int k : {0, 1, 2, 3}) *next++ = around(colour * kSteps + k, i) * scale / 3;
      *next++ = 4 * (own(kGroundRow + colour, i) - around(kGroundRow + colour, i));
      *next++ = std::log(spreads[colour] / (colour == 1 ? 15 * kLeastSpread : spreads[1]));
    }
    *next++ = 2 * own(kRadiusRow, i) - 1;
    *next++ = (own(kRadiusRow, i) - around(kRadiusRow, i)) / kProfile.as_wide;
    *next++ = std::log(around(kWeightRow, i) / 10) / 2;
    *next = profiles[i].tilt / (2 * spreads[1]);
    // No lesion or glare may outweigh the rest.
    for (float& value : all[i]) value /= std::sqrt(1 + value * value / 16);
  }
  return all;
}

std::vector<float> vein_logits(const std::vector<Appearance>& appearances) {
  static const nn::Perceptron network({tubula_fundus_veins, tubula_fundus_veins_end});
  if (appearances.empty()) return {};
  std::vector<float> logits = network({appearances[0].data(), appearances.size() * kAppearanceSize});
  // An eye has about as much of each, whatever the camera makes of them.
  const float median = quantile(logits, 0.5);
  const float trust =
      std::max(kProfile.enough_stations(static_cast<float>(logits.size())), kProfile.least_trust);
  for (float& logit : logits) logit = (logit - median) * trust;
  return logits;
}

}  // namespace tubula::retina
