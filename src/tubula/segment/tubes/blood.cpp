#include "tubula/segment/tubes/lumens.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include "tubula/core/statistics.hpp"
#include "tubula/filters/values/scatter.hpp"
#include "tubula/segment/tissue/lung_map.hpp"

namespace tubula {
namespace {

// In Hounsfield units.
constexpr float kLeastEnhanced = 100;
/// Fat is at -100, so darker surroundings are partly gas.
constexpr float kGas = -250;
/// In units of the blur. Thinner vessels are dimmed by it.
constexpr float kWideRadius = 2.5F;

/// A radius in mm. What is wider is a great vessel, which is round and not amid lung, or else an organ.
constexpr float kWidestBranch = 10;

bool is_in_gas(const TubePiece& piece) {
  return piece.section.background < kGas;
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
TubePieces even_pieces(const Context& context, const SectionImage& image, TubePieces pieces) {
  constexpr std::array kRadiiAlong{-1.5F, -0.75F, 0.75F, 1.5F};
  const auto tolerance = [&](const Section& section) {
    return 0.1F * (section.peak - std::max(section.background, kGas)) + 1.5F * image.noise;
  };
  std::erase_if(pieces, [&](const TubePiece& piece) {
    const Section& section = piece.section;
    const bool must_be_round =
        section.radius > kWidestBranch || VesselLimits::has_size_of_rib(section, image.blur);
    return section.evidence(image.blur) < (must_be_round ? 1 : 0.5F) ||
           section.brightest > section.peak + tolerance(section);
  });
  std::vector<Vec3f> places;
  for (const TubePiece& piece : pieces) {
    for (const float radii : kRadiiAlong)
      places.push_back(piece.section.centre + piece.axis * (radii * piece.section.radius));
  }
  const std::vector<float> values = sample_values(context, image, places);
  std::erase_if(pieces, [&](const TubePiece& piece) {
    const auto first = values.begin() + (&piece - pieces.data()) * std::ssize(kRadiiAlong);
    return std::any_of(first, first + kRadiiAlong.size(), [&](float value) {
      return std::abs(value - piece.section.peak) > tolerance(piece.section);
    });
  });
  return pieces;
}

/// Where to look for blood.
struct BloodSearch {
  float least_radius;  ///< In units of the blur.
  float brightest;
  /// Of the volume of all pieces at its value, the share that is even. Blood has a third or more, and bone a
  /// tenth.
  double least_share;
};

/// The pieces that show enhanced blood, if there are any.
TubePieces blood_pieces(const Context& context, const SectionImage& image, const TubePieces& pieces,
                        const BloodSearch& search) {
  TubePieces bright;
  std::ranges::copy_if(pieces, std::back_inserter(bright), [&](const TubePiece& piece) {
    return piece.section.peak >= kLeastEnhanced && piece.section.radius >= search.least_radius * image.blur;
  });
  TubePieces even = even_pieces(context, image, bright);
  // Each bin is a tenth brighter than the last.
  const auto bin_of = [](const TubePiece& piece) {
    return static_cast<int>(std::log(piece.section.peak / kLeastEnhanced) / std::log(1.1F));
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
  constexpr double kLeastDiameters = 10;
  TubePieces bright;
  std::ranges::copy_if(pieces, std::back_inserter(bright), [](const TubePiece& piece) {
    const Section& section = piece.section;
    return section.is_round() && section.background < 2 * kGas && section.peak > kLeastEnhanced &&
           section.peak < 800;
  });
  if (sum_of(bright, diameters_of) < kLeastDiameters) bright.clear();
  return bright;
}

VesselLimits limits_from(const TubePieces& blood, const SectionImage& image) {
  std::vector<float> blurs;
  for (const TubePiece& piece : blood) blurs.push_back(piece.section.edge_blur());
  const float blur = quantile(std::move(blurs), 0.5);
  WeightedValues peaks;
  for (const TubePiece& piece : blood) {
    const Section& section = piece.section;
    const float shown =
        section.radius < kWideRadius * image.blur ? VesselLimits::shown_share(section.radius, blur) : 1;
    peaks.emplace_back(VesselLimits::kSoftTissue + (section.peak - VesselLimits::kSoftTissue) / shown,
                       volume_of(piece));
  }
  constexpr float kUnevenness = 0.27F;  // How much of its contrast blood may be brighter in places.
  const float level = weighted_quantile(std::move(peaks), 0.8);
  return {.ceiling = level + kUnevenness * (level - VesselLimits::kSoftTissue) + 2 * image.noise,
          .floor = std::min(level / 3, 130.0F),
          .ct_blur = blur,
          .blood = level};
}

/// Whether the lungs show far more vessels that are too wide to be dimmed, and yet dull, than `blood` has.
bool has_dull_lungs(const TubePieces& pieces, const TubePieces& blood, float blur) {
  const double dull = sum_of(pieces, [&](const TubePiece& piece) {
    const Section& section = piece.section;
    const bool is_dull = section.peak > kGas && section.peak < kLeastEnhanced;
    return is_dull && is_in_gas(piece) && section.radius > Section::kUndimmedRadius * blur ? volume_of(piece)
                                                                                           : 0;
  });
  return dull > 2 * sum_of(blood, volume_of);
}

bool shows_bone(const Context& context, const SectionImage& image, float ceiling) {
  const std::vector<float> values = scattered_values(context, image.floats);
  const auto is_bone = [=](float value) { return value > std::max(ceiling, 500.0F); };
  return 1000 * std::ranges::count_if(values, is_bone) > std::ssize(values);
}

}  // namespace

Blood find_blood(const Context& context, Pyramid& pyramid, const SectionImage& image, const Hounsfield& units,
                 const GivenLimits& given, TubePieces& pieces) {
  if (units.certainty == Hounsfield::Certainty::no) return {};
  const bool has_body =
      units.certainty == Hounsfield::Certainty::sure && image.floats.geometry().dimension() == 3;
  if (has_body) {
    const LungMap lungs(context, pyramid);
    std::erase_if(pieces, [&](const TubePiece& piece) {
      const LungMap::Surroundings around = lungs.around(piece.section.centre, piece.section.radius);
      return around == LungMap::Surroundings::outside ||
             (is_in_gas(piece) && around != LungMap::Surroundings::lung);
    });
  }

  // Thin vessels, and values that are usually bone's, must make a stronger case.
  TubePieces blood;
  for (const BloodSearch& search : {BloodSearch{kWideRadius, 800, 0.2}, {0, 800, 0.3}, {0, INFINITY, 0.4}}) {
    if (blood.empty()) blood = blood_pieces(context, image, pieces, search);
  }
  if (blood.empty() && has_body) blood = bright_in_lung(pieces);
  const bool is_dull = has_body && has_dull_lungs(pieces, blood, image.blur);
  if (!blood.empty() && !is_dull) {
    const VesselLimits limits = limits_from(blood, image);
    // Other images can look like a crop without air. Unless it shows bone too, it has no use for these
    // limits.
    if (units.certainty == Hounsfield::Certainty::possible && !shows_bone(context, image, limits.ceiling))
      return {};
    return {.limits = limits, .contrast = limits.blood - VesselLimits::kSoftTissue};
  }
  if (!has_body || given.floor) return {};
  // The heart lies amid gas too.
  std::erase_if(pieces, [](const TubePiece& piece) {
    return !is_in_gas(piece) || piece.section.radius > kWidestBranch;
  });
  return {.limits = {.ceiling = 2 * kLeastEnhanced + 2 * image.noise}, .only_in_lung = true};
}

}  // namespace tubula
