#include "tubula/segment/tubes/limits.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/tasks.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/values/scatter.hpp"
#include "tubula/segment/tissue/lung_map.hpp"

namespace tubula {
namespace {

constexpr struct BloodLevelParameters {
  float min_enhanced_hu = 100;      ///< Blood without contrast agent is duller.
  float max_usual_hu = 800;         ///< Brighter is mostly bone.
  float gas_hu = -250;              ///< Fat is at -100, so darker surroundings are partly gas.
  float wide_radius_blurs = 2.5F;   ///< Thinner vessels are dimmed by blur.
  float max_branch_radius_mm = 10;  ///< Wider is a great vessel, which is round, or an organ.
  float even_in_contrast = 0.1F;    ///< Blood varies by this share of its contrast,
  float even_in_noise = 1.5F;       ///< plus this many times the noise.
  double min_lung_diameters = 10;   ///< Of bright vessels amid lung, to count as enhanced.
  double level_quantile = 0.8;      ///< By volume. Partial volume dims the rest.
  float unevenness = 0.27F;         ///< Of its contrast, blood may be this much brighter in places.
  float max_floor_hu = 130.0F;      ///< Above unenhanced organs.
  float min_bone_hu = 500.0F;       ///< A crop that shows such values is a CT.
} kBlood;

bool is_in_gas(const TubePiece& piece) {
  return piece.section.background < kBlood.gas_hu;
}

float volume_of(const TubePiece& piece) {
  return piece.length * piece.section.radius * piece.section.radius;
}

float diameters_of(const TubePiece& piece) {
  return piece.length / (2 * piece.section.radius);
}

double sum_of(const TubePieces& pieces, const std::function<float(const TubePiece&)>& amount) {
  return std::transform_reduce(pieces.begin(), pieces.end(), 0.0, std::plus(), amount);
}

/// Those that are equally bright across and along, with nothing brighter beside them. Few bones are.
TubePieces even_pieces(const Context& context, const SectionImage& image, const TubePieces& all) {
  constexpr std::array kRadiiAlong{-1.5F, -0.75F, 0.75F, 1.5F};
  const auto tolerance = [&](const Section& section) {
    return kBlood.even_in_contrast * (section.peak - std::max(section.background, kBlood.gas_hu)) +
           kBlood.even_in_noise * image.noise;
  };
  const TubePieces pieces = filtered(context, all, [&](const TubePiece& piece) {
    const Section& section = piece.section;
    const bool must_be_round =
        section.radius > kBlood.max_branch_radius_mm || VesselLimits::has_size_of_rib(section, image.blur);
    return section.evidence(image.blur) >= (must_be_round ? 1 : 0.5F) &&
           section.brightest <= section.peak + tolerance(section);
  });
  std::vector<Vec3f> places;
  for (const TubePiece& piece : pieces) {
    for (const float radii : kRadiiAlong)
      places.push_back(piece.section.centre + piece.axis * (radii * piece.section.radius));
  }
  const std::vector<float> values = sample_values(context, image, places);
  return filtered(context, pieces, [&](const TubePiece& piece) {
    const auto first = values.begin() + (&piece - pieces.data()) * std::ssize(kRadiiAlong);
    return std::none_of(first, first + kRadiiAlong.size(), [&](float value) {
      return std::abs(value - piece.section.peak) > tolerance(piece.section);
    });
  });
}

/// Where to look for blood.
struct BloodSearch {
  float least_radius;  ///< In units of the blur.
  float brightest;
  /// The share, by volume, of the pieces at its value that are even: a third for blood, a tenth for bone.
  double least_share;
};

/// The pieces that show enhanced blood, if there are any.
TubePieces blood_pieces(const Context& context, const SectionImage& image, const TubePieces& pieces,
                        const BloodSearch& search) {
  const TubePieces bright = filtered(context, pieces, [&](const TubePiece& piece) {
    return piece.section.peak >= kBlood.min_enhanced_hu &&
           piece.section.radius >= search.least_radius * image.blur;
  });
  TubePieces even = even_pieces(context, image, bright);
  // Each bin is a tenth brighter than the last.
  const auto bin_of = [](const TubePiece& piece) {
    return static_cast<int>(std::log(piece.section.peak / kBlood.min_enhanced_hu) / std::log(1.1F));
  };
  std::map<int, double> surplus;
  const auto count = [&](const TubePieces& some, double weight) {
    for (const TubePiece& piece : some) {
      for (int bin = bin_of(piece) - 2, last = bin + 4; bin <= last; ++bin)
        surplus[bin] += weight * volume_of(piece);
    }
  };
  count(bright, -search.least_share);
  count(even, 1);
  const double all_diameters = sum_of(even, diameters_of);
  std::erase_if(even, [&](const TubePiece& piece) {
    return piece.section.peak > search.brightest || surplus[bin_of(piece)] <= 0;
  });
  // Among many bones, a few pass by chance.
  if (4 * sum_of(even, diameters_of) < all_diameters) even.clear();
  return even;
}

/// In coarse voxels no vessel is even. But amid lung, only enhanced blood is round and bright for long.
TubePieces bright_in_lung(const TubePieces& pieces) {
  TubePieces bright;
  std::ranges::copy_if(pieces, std::back_inserter(bright), [](const TubePiece& piece) {
    const Section& section = piece.section;
    return section.is_round() && section.background < 2 * kBlood.gas_hu &&
           section.peak > kBlood.min_enhanced_hu && section.peak < kBlood.max_usual_hu;
  });
  if (sum_of(bright, diameters_of) < kBlood.min_lung_diameters) bright.clear();
  return bright;
}

VesselLimits limits_from(const TubePieces& blood, const SectionImage& image) {
  std::vector<float> blurs;
  for (const TubePiece& piece : blood) blurs.push_back(piece.section.edge_blur());
  const float blur = quantile(std::move(blurs), 0.5);
  WeightedValues peaks;
  for (const TubePiece& piece : blood) {
    const Section& section = piece.section;
    const float shown = section.radius < kBlood.wide_radius_blurs * image.blur
                            ? VesselLimits::shown_share(section.radius, blur)
                            : 1;
    peaks.emplace_back(VesselLimits::kSoftTissue + (section.peak - VesselLimits::kSoftTissue) / shown,
                       volume_of(piece));
  }
  const float level = weighted_quantile(std::move(peaks), kBlood.level_quantile);
  return {.ceiling = level + kBlood.unevenness * (level - VesselLimits::kSoftTissue) + 2 * image.noise,
          .floor = std::min(level / 3, kBlood.max_floor_hu),
          .ct_blur = blur,
          .blood = level};
}

/// Whether the lungs show far more vessels that are too wide to be dimmed, and yet dull, than `blood` has.
bool has_dull_lungs(const TubePieces& pieces, const TubePieces& blood, float blur) {
  const double dull = sum_of(pieces, [&](const TubePiece& piece) {
    const Section& section = piece.section;
    const bool is_dull = section.peak > kBlood.gas_hu && section.peak < kBlood.min_enhanced_hu;
    return is_dull && is_in_gas(piece) && section.radius > Section::kUndimmedRadius * blur ? volume_of(piece)
                                                                                           : 0;
  });
  return dull > 2 * sum_of(blood, volume_of);
}

bool shows_bone(const Context& context, const SectionImage& image, float ceiling) {
  const std::vector<float> values = scattered_values(context, image.floats);
  const auto is_bone = [=](float value) { return value > std::max(ceiling, kBlood.min_bone_hu); };
  return 1000 * std::ranges::count_if(values, is_bone) > std::ssize(values);
}

}  // namespace

Blood find_blood(const Context& context, Pyramid& pyramid, const SectionImage& image, const Hounsfield& units,
                 const GivenLimits& given, TubePieces& pieces,
                 const std::function<bool(const Vec3f&)>& is_known_lung) {
  if (units.certainty == Hounsfield::Certainty::no) return {};
  const bool has_body =
      units.certainty == Hounsfield::Certainty::sure && image.floats.geometry().dimension() == 3;
  if (has_body) {
    const LungMap lungs(context, pyramid);
    pieces = filtered(context, pieces, [&](const TubePiece& piece) {
      const LungMap::Surroundings around = lungs.around(piece.section.centre, piece.section.radius);
      // Ground glass can be too dense for the map.
      if (around == LungMap::Surroundings::tissue && is_known_lung(piece.section.centre)) return true;
      return is_in_gas(piece) ? around == LungMap::Surroundings::lung
                              : around != LungMap::Surroundings::outside;
    });
  }

  // Thin vessels, and values that are usually bone's, need a larger share.
  TubePieces blood;
  for (const BloodSearch& search : {BloodSearch{kBlood.wide_radius_blurs, kBlood.max_usual_hu, 0.2},
                                    {0, kBlood.max_usual_hu, 0.3},
                                    {0, INFINITY, 0.4}}) {
    if (blood.empty()) blood = blood_pieces(context, image, pieces, search);
  }
  if (blood.empty() && has_body) blood = bright_in_lung(pieces);
  const bool is_dull = has_body && has_dull_lungs(pieces, blood, image.blur);
  if (!blood.empty() && !is_dull) {
    const VesselLimits limits = limits_from(blood, image);
    // Other images can look like a crop without air, and one without bone has no use for these limits.
    if (units.certainty == Hounsfield::Certainty::possible && !shows_bone(context, image, limits.ceiling))
      return {};
    return {.limits = limits, .contrast = limits.blood - VesselLimits::kSoftTissue};
  }
  if (!has_body || given.floor) return {};
  // The heart lies amid gas too.
  pieces = filtered(context, pieces, [](const TubePiece& piece) {
    return is_in_gas(piece) && piece.section.radius <= kBlood.max_branch_radius_mm;
  });
  return {.limits = {.ceiling = 2 * kBlood.min_enhanced_hu + 2 * image.noise}, .only_in_lung = true};
}

constexpr struct BloodPoolParameters {
  float radius_mm = 8;           ///< No bone is even over a ball this large.
  float min_hu = 300;            ///< Above marrow and most kidneys.
  float min_blood_share = 0.6F;  ///< The heart's two sides are not equally bright.
  float evenness = 0.12F;        ///< Of the contrast, the most that a pool varies.
  double max_cell_mm = 4.5;      ///< The ball still spans several.
} kPool;

std::vector<Section> find_blood_pools(const Context& context, Pyramid& scan, const VesselLimits& limits) {
  const Geometry whole = scan.at(0).geometry();
  if (limits.blood < kPool.min_hu || whole.dimension() == 2 || whole.coarsest_spacing() > kPool.radius_mm ||
      breadth(whole) < 2 * kPool.radius_mm)
    return {};
  const Image coarse = to_host(context, scan.no_coarser_than(kPool.max_cell_mm));
  const Grid<const float> values = read_grid<float>(coarse);
  const Vec3f spacing = coarse.geometry().spacing.as<float>();
  const Index3 reach = (Vec3f{kPool.radius_mm, kPool.radius_mm, kPool.radius_mm} / spacing).as<Index>();

  const auto is_even_around = [&](const Index3& at, float value) {
    const float tolerance = kPool.evenness * (value - VesselLimits::kSoftTissue);
    for (Index z = -reach.z; z <= reach.z; ++z) {
      for (Index y = -reach.y; y <= reach.y; ++y) {
        for (Index x = -reach.x; x <= reach.x; ++x) {
          if (norm(Index3{x, y, z}.as<float>() * spacing) > kPool.radius_mm) continue;
          if (!values.contains(at.x + x, at.y + y, at.z + z) ||
              std::abs(values(at.x + x, at.y + y, at.z + z) - value) > tolerance)
            return false;
        }
      }
    }
    return true;
  };
  std::vector<Section> pools;
  const Vec3f origin = (spacing - whole.spacing.as<float>()) / 2.0F;
  for (Index offset = 0; offset < values.count(); ++offset) {
    const float value = values.data[offset];
    if (value < std::max(kPool.min_hu, kPool.min_blood_share * limits.blood) || value > limits.ceiling)
      continue;
    const Index3 at = values.voxel(offset);
    if (!is_even_around(at, value)) continue;
    pools.push_back(
        {.centre = origin + at.as<float>() * spacing, .radius = 1.25F * kPool.radius_mm, .peak = value});
  }
  return pools;
}

}  // namespace tubula
