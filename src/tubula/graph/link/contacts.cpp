#include "tubula/graph/link/link.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

constexpr struct ContactParameters {
  float min_dip = 0.15F;        ///< Of the contrast. One vessel varies less,
  float min_dip_in_noise = 2;   ///< and so does noise.
  float far_wall_radii = 1.2F;  ///< Just outside a lumen that was met from the side.
  float fold_cosine = 0.3F;     ///< Between the two ways out: a turn of about 110 degrees.
  float fold_step = 0.25F;      ///< Of the brighter side's contrast, between two vessels.
} kContact;

/// A dip in a path's grey values, between the centres of two lumens.
struct Dip {
  int path;
  int bottom;
  std::array<int, 2> centres;
  std::array<float, 2> peaks;
  float depth;  ///< As a share of the duller one's contrast.
  bool is_cut = false;
};

/// The brightest value of each sample's section, so that a line which is off centre shows no dip.
std::vector<float> peak_values(const Context& context, const SectionImage& image, const Network& network,
                               const std::vector<Index>& starts, float most) {
  std::vector<float> values = sample_values(context, image, sample_positions(context, network, starts));
  for_each_path(context, network, [&](Index id) {
    float* value = &values[starts[id]];
    for (const Sample& sample : network.paths[id].samples) {
      if (sample.locates_axis()) *value = std::max(*value, sample.section.peak);
      *value = std::min(*value, most);
      ++value;
    }
  });
  return values;
}

/// The brightest sample of a lumen that is entered at `start`; of equals, the last within its radius.
int centre_beyond(const Path& path, std::span<const float> values, int start, int step,
                  const SectionImage& image) {
  int centre = start;
  float peak = values[start];
  for (int i = start + step; i >= 0 && i < path.size(); i += step) {
    const Sample& sample = path.samples[i];
    if (distance(sample.position, path.samples[start].position) > sample.lumen.radius + 2 * image.blur) break;
    peak = std::max(peak, values[i]);
    if (values[i] > peak - image.noise / 2) centre = i;
  }
  return centre;
}

std::vector<Dip> dips_of(const Path& path, int id, std::span<const float> values, const SectionImage& image,
                         const VesselLimits& limits) {
  std::vector<Dip> dips;
  for (int i = 1; i + 1 < path.size(); ++i) {
    if (!(values[i] < values[i - 1] && values[i] <= values[i + 1])) continue;
    const int first = centre_beyond(path, values, i, -1, image);
    const int last = centre_beyond(path, values, i, 1, image);
    const float duller = std::min(values[first], values[last]);
    const float contrast = std::min(duller - path.samples[i].lumen.background, limits.vessel_contrast);
    if (duller - values[i] < std::max(kContact.min_dip * contrast, kContact.min_dip_in_noise * image.noise) ||
        !(contrast > 0))
      continue;
    if (!dips.empty() && first < dips.back().centres[1]) continue;
    dips.push_back({id, i, {first, last}, {values[first], values[last]}, (duller - values[i]) / contrast});
  }
  return dips;
}

/// Where the line through a dip would have crossed the lumen on that side.
Vec3f beyond_far_wall(const Path& path, const Dip& dip, int side, float blur) {
  const Sample& centre = path.samples[dip.centres[side]];
  const Vec3f way = normalized(centre.position - path.samples[dip.bottom].position);
  return centre.position + way * (kContact.far_wall_radii * centre.lumen.radius + blur);
}

/// Whether the path leaves the dip's two lumens in directions that are less than a right angle apart.
bool is_hairpin(const Path& path, const Dip& dip) {
  const auto [first, last] = dip.centres;
  const int span = last - first;
  if (first < span / 2 || last + span / 2 >= path.size()) return false;
  const auto at = [&](int i) { return path.samples[std::clamp(i, 0, path.size() - 1)].position; };
  return dot(at(first - span) - at(first), at(last + span) - at(last)) > 0;
}

/// Where a path folds back more sharply than a vessel can, and goes on at another brightness.
std::vector<Dip> folds_of(const Context& context, const Network& network) {
  std::vector<Dip> folds(network.paths.size());
  for_each_path(context, network, [&](Index id) {
    const Path& path = network.paths[id];
    float sharpest = kContact.fold_cosine;
    for (int i = 0; i < path.size(); ++i) {
      const Sample& sample = path.samples[i];
      const int span = static_cast<int>(2 * sample.lumen.radius / network.voxel()) + 2;
      if (i < 3 * span / 2 || i + 3 * span / 2 >= path.size()) continue;
      const Sample& before = path.samples[i - span];
      const Sample& after = path.samples[i + span];
      const float cosine =
          dot(normalized(before.position - sample.position), normalized(after.position - sample.position));
      const auto [dull, bright] = std::minmax(before.lumen.peak, after.lumen.peak);
      if (cosine < sharpest || bright - dull < kContact.fold_step * (bright - sample.lumen.background))
        continue;
      sharpest = cosine;
      folds[id] = {.path = static_cast<int>(id), .centres = {i - span / 2, i + span / 2}, .is_cut = true};
    }
  });
  return folds;
}

/// Of the dips that may be contacts, cuts the deepest of each loop.
void open_loops_at(const Network& network, std::vector<Dip*> candidates, const std::vector<Dip>& dips) {
  std::vector<bool> is_broken(network.paths.size());
  for (const Dip& dip : dips) is_broken[dip.path] = is_broken[dip.path] || dip.is_cut;
  std::ranges::stable_sort(candidates, std::greater(), &Dip::depth);
  std::erase_if(candidates, [&](const Dip* dip) {
    const bool has_deeper = is_broken[dip->path];
    is_broken[dip->path] = true;
    return has_deeper;
  });
  DisjointSets pieces(network.node_count);
  for (std::size_t id = 0; id < is_broken.size(); ++id) {
    if (!is_broken[id]) pieces.join(network.paths[id].nodes[0], network.paths[id].nodes[1]);
  }
  std::ranges::reverse(candidates);
  for (Dip* dip : candidates) {
    const auto [a, b] = network.paths[dip->path].nodes;
    dip->is_cut = pieces.find(a) == pieces.find(b);
    pieces.join(a, b);
  }
}

void cut_at(const Context& context, Network& network, const std::vector<Dip>& dips) {
  std::vector<bool> marked(network.paths.size());
  // From the far end of each path, so that the samples of its other dips keep their numbers.
  for (auto dip = dips.end(); dip != dips.begin();) {
    --dip;
    if (!dip->is_cut) continue;
    Path& path = network.paths[dip->path];
    Path rest{{network.node_count++, path.nodes[1]},
              {path.samples.begin() + dip->centres[1], path.samples.end()}};
    path.samples.resize(dip->centres[0] + 1);
    path.nodes[1] = network.node_count++;
    marked[dip->path] = path.size() < 2;
    marked.push_back(rest.size() < 2);
    network.paths.push_back(std::move(rest));
  }
  if (std::ranges::any_of(dips, &Dip::is_cut)) network.rebuild(context, marked);
}

}  // namespace

void cut_contacts(const Context& context, const SectionImage& image, const VesselLimits& limits,
                  Network& network) {
  if (network.geometry.dimension() == 2) return;
  const std::vector<Index> starts = path_starts(network);
  // Streaks of undiluted contrast agent are no dips.
  const std::vector<float> values =
      peak_values(context, image, network, starts, limits.blood > 0 ? limits.blood : INFINITY);
  std::vector<std::vector<Dip>> of_path(network.paths.size());
  for_each_path(context, network, [&](Index id) {
    const Path& path = network.paths[id];
    of_path[id] = dips_of(path, static_cast<int>(id), std::span(values).subspan(starts[id], path.size()),
                          image, limits);
  });
  std::vector<Dip> dips;
  std::vector<Vec3f> places;
  for (const std::vector<Dip>& found : of_path) {
    for (const Dip& dip : found) {
      dips.push_back(dip);
      for (const int side : {0, 1})
        places.push_back(beyond_far_wall(network.paths[dip.path], dip, side, image.blur));
    }
  }
  const std::vector<float> beyond = sample_values(context, image, places);

  std::vector<Dip*> candidates;
  for (std::size_t i = 0; i < dips.size(); ++i) {
    Dip& dip = dips[i];
    const Path& path = network.paths[dip.path];
    const Lumen& lumen = path.samples[dip.bottom].lumen;
    int sideways = 0;
    for (const int side : {0, 1})
      sideways += 2 * beyond[2 * i + side] < dip.peaks[side] + lumen.background ? 1 : 0;
    const bool is_broad = lumen.radius > limits.undimmed_radius() && !path.samples[dip.bottom].trusted;
    const bool is_link = dip.centres[0] < 3 && dip.centres[1] + 4 > path.size();
    dip.is_cut = !is_broad && ((sideways == 2 && is_link) || (sideways > 0 && is_hairpin(path, dip)));
    if (!dip.is_cut && (sideways > 0 || is_broad)) candidates.push_back(&dip);
  }
  open_loops_at(network, std::move(candidates), dips);
  cut_at(context, network, dips);
  cut_at(context, network, folds_of(context, network));
}

}  // namespace tubula
