#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include "tubula/compute/overflow.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/label.hpp"
#include "tubula/filters/regions/pieces.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/resample/rescale.hpp"
#include "tubula/filters/values/voxelwise.hpp"
#include "tubula/segment/learned/learned.hpp"

// fundus-survey.safetensors, which cmake/Embed.cmake puts into the library.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const char tubula_fundus_survey[], tubula_fundus_survey_end[];

namespace tubula {
namespace {

/// A smaller share of the frame is no field of view, but a speck.
constexpr double kLeastFieldShare = 0.03;
/// Of the range of values. A margin is paler.
constexpr float kPaleShare = 0.9F;

/// A logit of the field.
constexpr float kOutside = -10;

/// That a picture is a fundus, in the survey's logits. Alone, the survey can take shading and noise for a
/// retina, and the pale vessels of the choroid for an angiogram.
constexpr struct {
  float enough = 4;
  float doubtful = 0;
  float disc = 3;            // What an optic disc adds,
  float disc_logit = 2;      // if it is this sure.
  float tree = 4.5F;         // What dark vessels add,
  double tree_share = 0.04;  // if they cover this share of the field, half of what they usually do,
  int smallest_tree = 300;   // in pieces of so many pixels.
} kEvidence;

/// The offsets of the largest piece of `logits` above `level`. All else is lowered to be outside.
std::vector<Index> keep_largest_piece(const Context& host, Image& logits, float level) {
  const Components pieces = label_components(
      host, rescale_to_mask(host, scale(host, logits, 1, -level), logits.geometry()), Connectivity::faces);
  const std::span numbers(pieces.labels.data<std::uint32_t>(), logits.geometry().voxel_count());
  std::vector<Index> sizes(pieces.count + 1);
  for (const std::uint32_t number : numbers) sizes[number] += number != 0 ? 1 : 0;
  const auto largest = std::ranges::max_element(sizes) - sizes.begin();
  float* values = logits.data<float>();
  std::vector<Index> offsets;
  for (Index i = 0; i < std::ssize(numbers); ++i) {
    if (numbers[i] == 0) continue;
    if (numbers[i] == largest) {
      offsets.push_back(i);
    } else {
      values[i] = kOutside;
    }
  }
  return offsets;
}

/// Of the pixels at ascending offsets, by their extents in a fan of directions.
double longest_chord(const Geometry& grid, const std::vector<Index>& offsets) {
  constexpr int kDirections = 24;
  std::vector<Vec3> outline;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const Index row = offsets[i] / grid.size.x;
    if (i == 0 || i + 1 == offsets.size() || offsets[i - 1] / grid.size.x != row ||
        offsets[i + 1] / grid.size.x != row)
      outline.push_back(Index3{offsets[i] % grid.size.x, row, 0}.as<double>() * grid.spacing);
  }
  double longest = 0;
  for (int k = 0; k < kDirections; ++k) {
    const double angle = std::numbers::pi * k / kDirections;
    const auto along = [direction = Vec3{std::cos(angle), std::sin(angle), 0}](const Vec3& point) {
      return dot(point, direction);
    };
    const auto [first, last] = std::ranges::minmax(outline, {}, along);
    longest = std::max(longest, along(last) - along(first));
  }
  return longest;
}

VoxelBox box_around(const Geometry& grid, const std::vector<Index>& offsets, const VoxelBox& room,
                    const Geometry& picture) {
  constexpr double kMargin = 2;  // In the survey's pixels.
  const auto [left, right] =
      std::ranges::minmax(offsets, {}, [&](Index offset) { return offset % grid.size.x; });
  const Vec3 low = Index3{left % grid.size.x, offsets.front() / grid.size.x, 0}.as<double>();
  const Vec3 high = Index3{right % grid.size.x, offsets.back() / grid.size.x, 0}.as<double>();
  VoxelBox box{{}, picture.size};
  for (const int axis : {0, 1}) {
    const double step = grid.spacing[axis] / picture.spacing[axis];
    box.begin[axis] =
        std::llround(std::max(low[axis] - kMargin, static_cast<double>(room.begin[axis])) * step);
    box.end[axis] = std::min<Index>(
        std::llround(std::min(high[axis] + 1 + kMargin, static_cast<double>(room.end[axis])) * step),
        picture.size[axis]);
  }
  return box;
}

/// The pixels inside the even, pale margins of a page or a screen. Beside those, a dark rim would look like a
/// vessel.
VoxelBox inside_pale_margins(const Image& host_colour) {
  const Grid<const float> values = read_grid<float>(host_colour);
  const auto [darkest, palest] = std::ranges::minmax(std::span(values.data, values.count()));
  const float pale = std::lerp(darkest, palest, kPaleShare);
  VoxelBox box{values.size, {}};
  for (Index at = 0; at < values.count(); ++at) {
    if (values.data[at] < pale) box.take_in({values.voxel(at), values.voxel(at) + Index3{1, 1, 1}});
  }
  for (const int axis : {0, 1}) {
    // The outermost pixel is partly margin.
    if (box.begin[axis] > 0) ++box.begin[axis];
    if (box.end[axis] < values.size[axis]) --box.end[axis];
  }
  return box.size().x > 0 && box.size().y > 0 ? box : VoxelBox{{}, values.size};
}

/// The network's outputs on the host. It has seen only square frames, and finds no retina in a narrow one, so
/// it gets the picture amid black.
std::vector<Image> predict_in_square(const Context& context, const nn::UNet& network,
                                     std::vector<Image> colours) {
  const Geometry grid = colours[0].geometry();
  const Index side = std::max(grid.size.x, grid.size.y);
  const Index3 first{(side - grid.size.x) / 2, (side - grid.size.y) / 2, 0};
  for (Image& colour : colours) {
    Image square({.size = {side, side, 1}, .spacing = grid.spacing}, PixelType::float32);
    paste(to_host(context, colour), first, square);
    colour = to_device(context, square);
  }
  std::vector<Image> outputs = nn::predict(context, network, colours);
  for (Image& output : outputs)
    output = crop(to_host(context, output), first, first + grid.size).with_geometry(grid);
  return outputs;
}

/// By the vessel network, at half its usual size.
bool shows_tree(const Context& context, const Image& picture, const FundusSurvey& survey) {
  const nn::UNet& network = fundus_network();
  const double pixel = 2 * survey.diameter / network.scale.pixels;
  const Geometry grid = grid_over(picture.geometry(), survey.box, {pixel, pixel, pixel});
  const Image mask = rescale_to_mask(context, find_lumen(context, network, picture, grid).logits, grid);
  const Image tree = keep_marked_pieces(context, mask, mask, kEvidence.smallest_tree);
  const Vec3& coarse = survey.field.geometry().spacing;
  return static_cast<double>(count_set(context, to_host(context, tree))) * pixel * pixel >
         kEvidence.tree_share * survey.pixels * coarse.x * coarse.y;
}

}  // namespace

FundusSurvey survey_fundus(const Context& context, const Image& picture) {
  static const nn::UNet network = nn::parse_unet({tubula_fundus_survey, tubula_fundus_survey_end});
  const Geometry& geometry = picture.geometry();
  const Vec3 frame = geometry.size.as<double>() * geometry.spacing;
  const double pixel = std::max(frame.x, frame.y) / network.scale.pixels;
  const Geometry grid = grid_over(geometry, {{}, geometry.size}, {pixel, pixel, pixel});
  const std::vector<Image> colours = rescale(context, picture, grid);
  const std::vector<Image> outputs = predict_in_square(context, network, colours);

  FundusSurvey survey{.field = outputs[0]};
  const VoxelBox room = inside_pale_margins(to_host(context, colours[colours.size() / 2]));
  const Grid<float> field = write_grid<float>(survey.field);
  for (Index at = 0; at < field.count(); ++at) {
    if (!room.contains(field.voxel(at))) field.data[at] = kOutside;
  }
  const std::vector<Index> offsets = keep_largest_piece(host_context(context), survey.field, 0);
  keep_largest_piece(host_context(context), survey.field, FundusSurvey::kRimLogit);
  if (static_cast<double>(offsets.size()) < kLeastFieldShare * static_cast<double>(grid.voxel_count())) {
    std::fill_n(survey.field.data<float>(), grid.voxel_count(), 1.0F);
    return {.pixels = static_cast<double>(grid.voxel_count()),
            .field = survey.field,
            .box = {{}, geometry.size},
            .diameter = std::hypot(frame.x, frame.y)};
  }
  const auto in_field = [&](const Image& logits) {
    std::vector<float> values(offsets.size());
    std::ranges::transform(offsets, values.begin(),
                           [&](Index offset) { return logits.data<float>()[offset]; });
    return values;
  };
  survey.retina_logit = quantile(in_field(outputs[1]), 0.5);
  survey.shows_disc = std::ranges::max(in_field(outputs[2])) > kEvidence.disc_logit;
  survey.pixels = static_cast<double>(offsets.size());
  survey.box = box_around(grid, offsets, room, geometry);
  survey.diameter = longest_chord(grid, offsets);
  return survey;
}

IsFundus is_fundus(const Context& context, const Image& picture, const FundusSurvey& survey) {
  float evidence = survey.retina_logit + (survey.shows_disc ? kEvidence.disc : 0);
  if (evidence <= kEvidence.enough && evidence + kEvidence.tree > kEvidence.doubtful &&
      shows_tree(context, picture, survey))
    evidence += kEvidence.tree;
  return evidence > kEvidence.enough     ? IsFundus::yes
         : evidence > kEvidence.doubtful ? IsFundus::perhaps
                                         : IsFundus::no;
}

}  // namespace tubula
