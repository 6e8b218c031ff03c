// A sac is lumen that no tube explains, and that is closed all round but toward its parent. Rays from the
// axis find such lumen, and rays from within it fit a ball.

#include "tubula/graph/lesions/lesions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/fit/curve.hpp"
#include "tubula/graph/lesions/reference_tubes.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

constexpr struct SacParameters {
  float min_height_blurs = 1.5F;        ///< A lower bump is not resolved,
  float min_height_radii = 0.15F;       ///< or is the parent's own unevenness.
  float min_wall_share = 0.2F;          ///< Of the rays, those that must end outside the tubes.
  float min_contrast_share = 0.65F;     ///< Of the parent's. A sac is filled with blood.
  Ramp neck_radii{0.45F, 0.85F};        ///< A nodule may only touch a vessel.
  Ramp misfit_radii{0.25F, 0.1F};       ///< A sac is round,
  Ramp open_share{0.04F, 0};            ///< and closed, as a branch is not.
  Ramp height_radii{0.6F, 1.1F};        ///< It stands out from its parent,
  Ramp height_blurs{1.5F, 3};           ///< from the blur,
  Ramp height_in_roughness{2.5, 7};     ///< and from the bumps of other walls.
  Ramp radius_blurs{1.2F, 2.4F};        ///< It is resolved.
  Ramp parent_ratio{0.3F, 0.8F};        ///< A much thinner one is often the stump of a branch,
  Ramp large_radius_blurs{3, 5};        ///< unless it is this large.
  Ramp parent_roundness{0.2F, 0.65F};   ///< The share of the parent's outlines on their circles.
  double min_confidence = 0.1;          ///< Less is not reported.
  double interpolate_confidence = 0.3;  ///< From here, the parent is drawn straight past the sac.
} kSac;

constexpr float kPi = std::numbers::pi_v<float>;

/// Evenly over a sphere, or in 2D a circle.
std::vector<Vec3f> directions_all_round(int dimension, int count) {
  std::vector<Vec3f> ways;
  for (int i = 0; i < count; ++i) {
    const float share = (static_cast<float>(i) + 0.5F) / static_cast<float>(count);
    const float z = dimension == 2 ? 0 : 1 - 2 * share;
    const float angle =
        dimension == 2 ? 2 * kPi * share : static_cast<float>(i) * kPi * (3 - std::sqrt(5.0F));
    ways.push_back(Vec3f{std::cos(angle), std::sin(angle), 0} * std::sqrt(1 - z * z) + Vec3f{0, 0, z});
  }
  return ways;
}

struct SacCandidate {
  int path = 0;
  int sample = 0;
  Vec3f centre;
  float radius = 0;  ///< 0 once it is ruled out.
  float level = 0;
  float misfit = 0;  ///< The RMS distance of its wall from the spheroid.
  float height = 0;
  float height_ratio = 1;  ///< Its radius away from its parent, and across that, over the mean one.
  float width_ratio = 1;
  float open = 0;    ///< The share of directions that meet no wall.
  float joined = 0;  ///< The share that lead on into a tube.
  ReferenceTubes::Ball parent{};
};

class SacSearch {
 public:
  SacSearch(const Context& context, const SectionImage& image, const Network& network)
      : context_(context),
        image_(image),
        network_(network),
        tubes_(context, network),
        voxel_(network.voxel()) {}

  const ReferenceTubes& tubes() const { return tubes_; }

  /// Where a section bulges or is open, and at junctions.
  std::vector<SacCandidate> seeds() const {
    const NodeEnds ends = network_.ends_at_nodes();
    std::vector<std::vector<SacCandidate>> of_path(network_.paths.size());
    for_each_path(context_, network_, [&](Index id) { of_path[id] = sites_on(static_cast<int>(id), ends); });
    std::vector<SacCandidate> sites;
    for (const std::vector<SacCandidate>& some : of_path) sites.insert(sites.end(), some.begin(), some.end());
    std::vector<Index> starts{0};
    for (const SacCandidate& site : sites) starts.push_back(starts.back() + spoke_count(site));
    const std::vector<Vec3f> all_round = directions_all_round(network_.geometry.dimension(), kMostSpokes);
    UnsetVector<Ray> rays(starts.back());
    parallel_for(context_, std::ssize(sites), 128, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i)
        aim(sites[i], all_round, std::span(rays).subspan(starts[i], starts[i + 1] - starts[i]));
    });
    const std::vector<float> lengths = cast_rays(context_, image_, rays);
    parallel_for(context_, std::ssize(sites), 64, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i)
        move_outside(sites[i], std::span(rays).subspan(starts[i], starts[i + 1] - starts[i]),
                     &lengths[starts[i]]);
    });
    std::vector<SacCandidate> seeds;
    for (const SacCandidate& site : sites) {
      if (site.radius == 0) continue;
      if (seeds.empty() || distance(seeds.back().centre, site.centre) > 2 * voxel_ + site.radius)
        seeds.push_back(site);
      else if (site.radius > seeds.back().radius)
        seeds.back() = site;
    }
    return seeds;
  }

  /// One step toward the ball that fits each candidate's wall.
  void improve(std::vector<SacCandidate>& candidates, int ray_count) const {
    const std::vector<Vec3f> ways = directions_all_round(network_.geometry.dimension(), ray_count);
    UnsetVector<Ray> rays(candidates.size() * ray_count);
    parallel_for(context_, std::ssize(rays), 8192, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        const SacCandidate& candidate = candidates[i / ray_count];
        rays[i] = {candidate.centre, ways[i % ray_count], candidate.level, reach_of(candidate)};
      }
    });
    const std::vector<float> lengths = cast_rays(context_, image_, rays);
    parallel_for(context_, std::ssize(candidates), 16, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) fit_ball(candidates[i], ways, &lengths[i * ray_count]);
    });
    std::erase_if(candidates, [](const SacCandidate& candidate) { return candidate.radius == 0; });
  }

 private:
  float level_at(const Sample& sample) const {
    return image_.is_mask ? 0.5F : (sample.lumen.peak + sample.lumen.background) / 2;
  }
  float least_height(float radius) const {
    return std::max(kSac.min_height_blurs * image_.blur, kSac.min_height_radii * radius);
  }
  float seed_reach(float radius) const { return 2.5F * radius + 5 * voxel_; }
  float reach_of(const SacCandidate& candidate) const { return 3 * candidate.radius + 2 * voxel_; }

  bool bulges(const Sample& sample, float radius) const {
    const Section& section = sample.section;
    // What bridges a junction has no section.
    if (section.radius == 0) return true;
    return section.open > 0 || section.longest_ray > radius + 0.7F * least_height(radius);
  }

  static constexpr int kMostSpokes = 48;

  bool is_at_node(const SacCandidate& site) const {
    return site.sample == 0 || site.sample + 1 == network_.paths[site.path].size();
  }

  std::vector<SacCandidate> sites_on(int id, const NodeEnds& ends) const {
    const Path& path = network_.paths[id];
    std::vector<SacCandidate> sites;
    for (int i = 0; i < path.size(); ++i) {
      const SacCandidate site{id, i, tubes_.at(id, i).centre, tubes_.at(id, i).radius,
                              level_at(path.samples[i])};
      const Ends at_node = ends[path.nodes[i == 0 ? 0 : 1]];
      const bool is_wanted = is_at_node(site) ? at_node.size() > 2 && at_node[0].path == id
                                              : i % 2 == 1 && bulges(path.samples[i], site.radius);
      if (is_wanted && site.radius >= 1.5F * image_.blur) sites.push_back(site);
    }
    return sites;
  }

  int spoke_count(const SacCandidate& site) const {
    if (is_at_node(site)) return kMostSpokes;
    return network_.geometry.dimension() == 2
               ? 2
               : std::clamp(static_cast<int>(kPi * site.radius / voxel_), 12, kMostSpokes);
  }

  /// From a junction all round, and from elsewhere across the tube.
  void aim(const SacCandidate& site, const std::vector<Vec3f>& all_round, std::span<Ray> rays) const {
    const Vec3f axis = network_.paths[site.path].tangent(site.sample);
    const float turn = 2 * kPi / static_cast<float>(rays.size());
    const float cosine = std::cos(turn);
    const float sine = rays.size() == 2 ? 0 : std::sin(turn);
    Vec3f spoke = perpendicular(axis);
    for (std::size_t i = 0; i < rays.size(); ++i) {
      rays[i] = {site.centre, is_at_node(site) ? all_round[i] : spoke, site.level, seed_reach(site.radius)};
      spoke = spoke * cosine + cross(axis, spoke) * sine;
    }
  }

  /// To the middle of the longest part of a ray that lies outside the tubes.
  void move_outside(SacCandidate& site, std::span<const Ray> rays, const float* lengths) const {
    const float radius = std::exchange(site.radius, 0);
    float highest = least_height(radius);
    if (std::none_of(lengths, lengths + rays.size(),
                     [&](float length) { return length >= radius + highest; }))
      return;
    std::vector<Vec3f> hits(rays.size());
    for (std::size_t i = 0; i < rays.size(); ++i) hits[i] = rays[i].from + rays[i].direction * lengths[i];
    const auto balls = tubes_.around(site.path, site.sample, seed_reach(radius));
    const std::vector<Clearance> outside = clearances(balls, hits);
    for (std::size_t i = 0; i < rays.size(); ++i) {
      const float height = outside[i].height;
      if (lengths[i] < radius + highest || height < highest) continue;
      highest = height;
      site.centre = rays[i].from + rays[i].direction * (lengths[i] - height / 2);
      site.radius = 0.6F * height + voxel_ / 2;
    }
  }

  void fit_ball(SacCandidate& candidate, const std::vector<Vec3f>& ways, const float* lengths) const {
    const float reach = reach_of(candidate);
    const Vec3f& site = network_.paths[candidate.path].samples[candidate.sample].position;
    const auto balls =
        tubes_.around(candidate.path, candidate.sample, reach + distance(site, candidate.centre));
    std::vector<Vec3f> hits(ways.size());
    for (std::size_t i = 0; i < ways.size(); ++i) hits[i] = candidate.centre + ways[i] * lengths[i];
    const std::vector<Clearance> outside = clearances(balls, hits);
    std::vector<std::size_t> own;
    own.reserve(ways.size());
    Vec3f mean_way;
    float mean_length = 0;
    candidate.height = candidate.open = candidate.joined = 0;
    const float share = 1 / static_cast<float>(ways.size());
    for (std::size_t i = 0; i < ways.size(); ++i) {
      const auto [ball, height] = outside[i];
      if (height < 0.8F * image_.blur + 0.05F * ball->radius) {
        candidate.joined += lengths[i] > candidate.radius + ball->radius ? share : 0;
        continue;
      }
      own.push_back(i);
      mean_way += ways[i];
      mean_length += lengths[i];
      candidate.height = std::max(candidate.height, height);
      candidate.open += lengths[i] >= reach ? share : 0;
    }
    const auto count = static_cast<float>(own.size());
    if (count * share < kSac.min_wall_share || mean_length == 0) {
      candidate.radius = 0;
      return;
    }
    mean_way = mean_way / count;
    mean_length /= count;
    // Least squares for length = radius + shift . way. A weak pull to no shift settles a shallow dome.
    const float regularisation = 0.01F * count;
    std::array<Vec3f, 3> normal{Vec3f{regularisation, 0, 0}, Vec3f{0, regularisation, 0},
                                Vec3f{0, 0, regularisation}};
    Vec3f sums;
    for (const std::size_t i : own) {
      const Vec3f way = ways[i] - mean_way;
      for (int column = 0; column < 3; ++column) normal[column] += way * way[column];
      sums += way * (lengths[i] - mean_length);
    }
    Vec3f shift = solve(normal[0], normal[1], normal[2], sums);
    shift = shift * std::min(1.0F, 0.7F * mean_length / std::max(norm(shift), 1e-9F));
    float radii = 0;
    float squares = 0;
    for (const std::size_t i : own) {
      const float radius = distance(ways[i] * lengths[i], shift);
      radii += radius / count;
      squares += radius * radius / count;
    }
    candidate.centre += shift;
    candidate.parent = *clearances(balls, {&candidate.centre, 1})[0].ball;
    const Vec3f up = normalized(candidate.centre - candidate.parent.centre);
    // Least squares for radius = mean + slope * (the squared share along `up`).
    float mean_share = 0;
    float share_squares = 0;
    float products = 0;
    for (const std::size_t i : own) {
      const Vec3f hit = ways[i] * lengths[i] - shift;
      const float along = std::pow(dot(normalized(hit), up), 2.0F);
      mean_share += along / count;
      share_squares += along * along / count;
      products += along * (norm(hit) / radii - 1) / count;
    }
    const float slope = std::clamp(products / (share_squares - mean_share * mean_share + 0.01F), 0.0F, 0.8F);
    candidate.width_ratio = 1 - slope * mean_share;
    candidate.height_ratio = candidate.width_ratio + slope;
    candidate.misfit = std::sqrt(std::max(squares - radii * radii * (1 + slope * products), 0.0F));
    candidate.radius = candidate.misfit < 0.5F * radii ? radii : 0;
  }

  const Context& context_;
  const SectionImage& image_;
  const Network& network_;
  ReferenceTubes tubes_;
  float voxel_;
};

/// A sac is as bright as blood, which blur may have dimmed in its parent.
void set_levels(const Context& context, const SectionImage& image, const Network& network, float ceiling,
                std::vector<SacCandidate>& candidates) {
  if (image.is_mask || candidates.empty()) return;
  std::vector<Vec3f> centres(candidates.size());
  std::ranges::transform(candidates, centres.begin(), &SacCandidate::centre);
  const std::vector<float> values = sample_values(context, image, centres);
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    SacCandidate& candidate = candidates[i];
    const Lumen& lumen = network.paths[candidate.path].samples[candidate.sample].lumen;
    const float share = (values[i] - lumen.background) / (lumen.peak - lumen.background);
    candidate.level = (std::max(values[i], lumen.peak) + lumen.background) / 2;
    if (!(share > kSac.min_contrast_share && share < 2) || values[i] > ceiling) candidate.radius = 0;
  }
  std::erase_if(candidates, [](const SacCandidate& candidate) { return candidate.radius == 0; });
}

Sac describe(const SacCandidate& candidate, float blur, int dimension) {
  // Blur draws a curved wall in.
  const float radius = candidate.radius + static_cast<float>(dimension - 1) * blur * blur /
                                              std::max(2 * candidate.radius, 4 * blur);
  const float above_wall = distance(candidate.centre, candidate.parent.centre) - candidate.parent.radius;
  const float across = radius * candidate.width_ratio;
  const float up = radius * candidate.height_ratio;
  const float sunk = std::clamp(1 - above_wall / up, 0.0F, 2.0F);
  const float chord = 2 * across * std::sqrt(sunk * (2 - sunk));
  // A ball on a stalk has no chord, but some rays leave it.
  const float opening = 4 * radius * std::sqrt(candidate.joined * (1 - candidate.joined));
  const float neck = sunk > 0.1F ? chord : opening;

  const float attachment = kSac.neck_radii(neck / radius);
  const float width = radius / blur;
  const float roundness = kSac.misfit_radii(candidate.misfit / radius) * kSac.open_share(candidate.open);
  const float prominence =
      kSac.height_radii(candidate.height / radius) * kSac.height_blurs(candidate.height / blur);

  const float size =
      kSac.radius_blurs(width) * std::lerp(0.6F, 1.0F,
                                           std::max(kSac.parent_ratio(radius / candidate.parent.radius),
                                                    kSac.large_radius_blurs(width)));
  return {.base = candidate.parent.centre.as<double>(),
          .centre = candidate.centre.as<double>(),
          .diameter = 2 * across,
          .neck = neck,
          .height = candidate.height + radius - candidate.radius,
          .volume = kPi / 3 * across * across * up * (4 - sunk * sunk * (3 - sunk)),
          .confidence = roundness * prominence * attachment * size};
}

/// How many samples of its parent a sac spoils to each side.
int reach_along(const Sac& sac, float voxel) {
  return static_cast<int>((0.5 * sac.neck + 0.15 * sac.diameter) / voxel) + 2;
}

/// Beside a true sac, its parent is a plain tube. A heap of lumens has bumps everywhere.
float parent_regularity(const Sac& sac, const ReferenceTubes& tubes, const ReferenceTubes::Ball& parent,
                        const Network& network) {
  const float spoiled = static_cast<float>(reach_along(sac, network.voxel())) * network.voxel();
  float plain = 0;
  float all = 1e-3F;
  for (const ReferenceTubes::Ball& ball :
       tubes.around(parent.path, parent.sample, spoiled + 5 * parent.radius + 4 * network.voxel())) {
    const Sample& sample = network.paths[ball.path].samples[ball.sample];
    if (distance(ball.centre, parent.centre) < spoiled || sample.section.radius == 0) continue;
    plain += sample.locates_axis() ? sample.section.on_circle : 0;
    ++all;
  }
  return kSac.parent_roundness(plain / all);
}

/// How far the wall of the plain tubes commonly stands out.
float roughness_of(const Network& network, float blur) {
  std::vector<float> excesses;
  for (const Path& path : network.paths) {
    for (int i = 0; i < path.size(); i += 4) {
      const Sample& sample = path.samples[i];
      if (sample.trusted && sample.section.radius > 1.5F * blur)
        excesses.push_back(sample.section.longest_ray -
                           sample.section.radius * std::sqrt(sample.section.flatness));
    }
  }
  return std::max(quantile(std::move(excesses), 0.7), 0.1F * blur);
}

/// A rough wall has many bumps of a size. `nearby` includes the sac.
double isolation(const Sac& sac, const std::vector<Sac>& nearby) {
  const auto is_alike = [&](const Sac& other) {
    return other.diameter > sac.diameter / 2 && distance(other.centre, sac.centre) < 12 * sac.diameter;
  };
  return std::min(2 / static_cast<double>(std::ranges::count_if(nearby, is_alike)), 1.0);
}

/// Takes the parent's course and calibre from before and after the sac.
void interpolate_parent(const Sac& sac, const ReferenceTubes& tubes, const ReferenceTubes::Ball& parent,
                        Network& network) {
  Path& path = network.paths[parent.path];
  const auto is_swollen = [&](int i) {
    return path.samples[i].lumen.radius > 1.08F * tubes.at(parent.path, i).radius;
  };
  const int reach = reach_along(sac, network.voxel());
  int first = std::max(parent.sample - reach, 0);
  int last = std::min(parent.sample + reach, path.size() - 1);
  while (first > std::max(parent.sample - 2 * reach, 0) && is_swollen(first)) --first;
  while (last < std::min(parent.sample + 2 * reach, path.size() - 1) && is_swollen(last)) ++last;
  std::vector<Vec3f> positions;
  std::vector<float> weights(path.size(), 1);
  for (const Sample& each : path.samples) positions.push_back(each.position);
  std::fill(weights.begin() + first + 1, weights.begin() + last, 0.0F);
  positions = smooth(positions, weights, 1.5F);
  for (int i = first; i <= last; ++i) {
    Sample& sample = path.samples[i];
    if (i > first && i < last) sample.position = positions[i];
    sample.lumen.radius = sample.lumen.longest_ray = tubes.at(parent.path, i).radius;
    sample.lumen.narrower = sample.lumen.wider = 0;
    sample.section = {};
    sample.trusted = false;
  }
}

}  // namespace

void find_sacs(const Context& context, const SectionImage& image, float blur, float ceiling,
               Network& network) {
  const SacSearch search(context, image, network);
  std::vector<SacCandidate> candidates = search.seeds();
  for (const int ray_count : {32, 32, 48, 96}) {
    search.improve(candidates, ray_count);
    set_levels(context, image, network, ceiling, candidates);
  }
  std::vector<std::pair<Sac, ReferenceTubes::Ball>> found;
  const float roughness = roughness_of(network, image.blur);
  for (const SacCandidate& candidate : candidates) {
    Sac sac = describe(candidate, blur, network.geometry.dimension());
    sac.confidence *= kSac.height_in_roughness(sac.height / roughness);
    if (sac.confidence >= kSac.min_confidence)
      sac.confidence *= parent_regularity(sac, search.tubes(), candidate.parent, network);
    if (sac.confidence >= kSac.min_confidence) found.emplace_back(sac, candidate.parent);
  }
  std::ranges::stable_sort(found, std::greater(), [](const auto& each) { return each.first.confidence; });
  std::vector<std::vector<Sac>> near_node(network.node_count);
  std::vector<int> nodes;
  for (auto& [sac, parent] : found) {
    Path& path = network.paths[parent.path];
    const auto is_same = [&sac = sac](const Sac& other) {
      return distance(sac.centre, other.centre) < std::max(sac.diameter, other.diameter) / 2;
    };
    if (std::ranges::any_of(path.nodes,
                            [&](int node) { return std::ranges::any_of(near_node[node], is_same); }))
      continue;
    if (sac.confidence > kSac.interpolate_confidence)
      interpolate_parent(sac, search.tubes(), parent, network);
    for (const int node : path.nodes) near_node[node].push_back(sac);
    nodes.push_back(path.nodes[0]);
    sac.base = path.samples[parent.sample].position.as<double>();
    network.sacs.push_back(sac);
  }
  for (std::size_t i = 0; i < network.sacs.size(); ++i)
    network.sacs[i].confidence *= isolation(network.sacs[i], near_node[nodes[i]]);
}

}  // namespace tubula
