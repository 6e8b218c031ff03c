#include "tubula/surface/vessel/wall_field.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/compute/progress.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/graph/measures.hpp"

namespace tubula {
namespace {

// A mask knows a lumen's shape, but only to the voxel. The graph's sections know its calibre to a small part
// of one, but not its shape. So the wall follows the sections where the two agree, and elsewhere the mask.
// Lengths are in voxels, along the wall's normal.
constexpr struct WallParameters {
  double cells_per_radius = 1.5;    ///< Of the thinnest vessel,
  double cells_per_voxel = 2;       ///< but no more than this.
  double tightest_share = 0.25;     ///< A vessel counts as no thinner than this share of its mean.
  double coarsest_share = 0.8;      ///< Of a voxel's mean side. Thick slices hold no finer detail.
  double most_cells = 4e7;          ///< In the lumen,
  double most_wall_cells = 4e6;     ///< on its wall,
  double most_box_cells = 6e9;      ///< in the box around it,
  double most_cells_along = 16384;  ///< and along a side of that.
  float smoothing = 1.15F;          ///< Of the occupancy, by a kernel that does not shrink a tube.
  float kernel_reach = 3.6F;        ///< In its own width.
  float wide_smoothing = 2.6F;      ///< In mean sides of a voxel, for a vessel
  Ramp wide_radius{1.3, 2.6};       ///< whose radius is so many times that,
  float wide_agreement = 1.6F;      ///< unless it would move the wall this far.
  float section_weight = 0.85F;     ///< Where the two walls coincide.
  float agreement = 0.9F;           ///< It is 0 where they lie this far apart,
  float graded_agreement = 0.7F;    ///< or this far if the voxels have shades.
  Ramp resolved_radius{1.2, 2};     ///< Smoothing wipes out a thinner vessel,
  float bulge = 0.4F;               ///< so there the mask counts only where it is this much wider,
  Ramp bulge_fades{0.5, 2};         ///< or this far from the tube.
  float core_share = 0.5F;          ///< Of the radius, less a voxel, is lumen whatever the mask says.
  float tube_reach = 2.5F;
  float handover = 0.5F;        ///< From one branch to the next.
  float edge_rounding = 0.75F;  ///< Of the rim where the image's edge cuts a vessel.
} kWall;

constexpr int kBrickCells = WallField::kBrickCells;
constexpr float kFar = 1e4F;

using Voxel = WallField::Voxel;
template <class T>
using PerCell = std::array<T, kBrickCells>;

/// The tubes of each branch, and a ball for each sac if no mask shows it.
std::vector<std::vector<TubeSegment>> wall_tubes(const VesselShape& shape) {
  std::vector<std::vector<TubeSegment>> tubes;
  for (const Branch& branch : shape.graph.branches) tubes.push_back(segments_of({.branches = {branch}}));
  for (const Sac& sac : shape.graph.sacs) {
    if (!shape.occupancy.voxels.empty() || sac.confidence < Finding::kConfident) continue;
    tubes.push_back({{sac.centre, sac.centre, sac.diameter / 2, sac.diameter / 2}});
    tubes.push_back({{sac.base, sac.centre, sac.neck / 2, sac.neck / 2}});
  }
  return tubes;
}

/// Calls `body(first, last)` with the ends of each run of filled voxels.
template <class Body>
void for_each_filled_run(const Occupancy& occupancy, const Body& body) {
  if (occupancy.voxels.empty()) return;
  const auto voxels = read_grid<std::uint8_t>(occupancy.voxels);
  const auto half = static_cast<std::uint8_t>((occupancy.none + occupancy.full) / 2);
  const auto is_filled = [half](std::uint8_t value) { return value > half; };
  for (Index z = 0; z < voxels.size.z; ++z) {
    for (Index y = 0; y < voxels.size.y; ++y) {
      const std::uint8_t* row = voxels.row(y, z);
      const std::uint8_t* end = row + voxels.size.x;
      for (const std::uint8_t* first = row; (first = std::find_if(first, end, is_filled)) != end;) {
        const std::uint8_t* stop = std::find_if_not(first, end, is_filled);
        body(Index3{first - row, y, z}, Index3{stop - 1 - row, y, z});
        first = stop;
      }
    }
  }
}

/// Along the image's axes, with room for all that can be lumen.
Geometry wall_grid(const VesselShape& shape, const std::vector<std::vector<TubeSegment>>& tubes) {
  const bool has_mask = !shape.occupancy.voxels.empty();
  const Geometry image = has_mask ? shape.occupancy.voxels.geometry() : Geometry{.units = shape.graph.units};
  Vec3 low{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  Vec3 high = -low;
  const auto take_in = [&](const Vec3& index, double radius) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], index[axis] * image.spacing[axis] - radius);
      high[axis] = std::max(high[axis], index[axis] * image.spacing[axis] + radius);
    }
  };
  double volume = 0;
  double area = 0;
  double thinnest = HUGE_VAL;
  for (const auto& branch : tubes) {
    double least = HUGE_VAL;
    double mean = 0;
    for (const TubeSegment& tube : branch) {
      take_in(image.world_to_index(tube.start), tube.start_radius);
      take_in(image.world_to_index(tube.end), tube.end_radius);
      const double radius = tube.radius_at(0.5);
      const double wall = 2 * std::numbers::pi * radius * distance(tube.start, tube.end);
      area += wall;
      volume += wall * radius / 2;
      least = std::min({least, tube.start_radius, tube.end_radius});
      mean += radius / std::ssize(branch);
    }
    if (mean > 0) thinnest = std::min(thinnest, std::max(least, kWall.tightest_share * mean));
  }
  double filled = 0;
  for_each_filled_run(shape.occupancy, [&](const Index3& first, const Index3& last) {
    take_in(first.as<double>(), image.coarsest_spacing());
    take_in(last.as<double>(), image.coarsest_spacing());
    filled += static_cast<double>(last.x - first.x + 1) * image.spacing.x * image.spacing.y * image.spacing.z;
  });
  if (low.x > high.x) low = high = {};

  double side = thinnest / kWall.cells_per_radius;
  if (has_mask || shape.graph.image) {
    const Geometry& grid = has_mask ? image : shape.graph.image->grid;
    const double voxel =
        std::max(grid.finest_spacing(),
                 kWall.coarsest_share * std::cbrt(grid.spacing.x * grid.spacing.y * grid.spacing.z));
    side = std::clamp(side, voxel / kWall.cells_per_voxel, voxel);
  }
  if (!std::isfinite(side)) throw input_error("the vessels have no width, so they have no surface");
  const Vec3 extent = high - low;
  side = std::max({side, std::cbrt(std::max(volume, filled) / kWall.most_cells),
                   std::sqrt(area / kWall.most_wall_cells),
                   std::max({extent.x, extent.y, extent.z}) / kWall.most_cells_along});
  constexpr double kMargin = 2 * WallField::kSide;
  const auto cells_along = [&](int axis) { return extent[axis] / side + 2 * kMargin; };
  while (cells_along(0) * cells_along(1) * cells_along(2) > kWall.most_box_cells) side *= 1.1;

  Geometry grid = image;
  grid.spacing = {side, side, side};
  grid.origin = image.index_to_world((low - grid.spacing * kMargin) / image.spacing);
  for (int axis = 0; axis < 3; ++axis)
    grid.size[axis] = divide_up(std::llround(cells_along(axis)) + 1, WallField::kSide) * WallField::kSide;
  return grid;
}

/// The weights by which the cells of a brick take the voxels along one axis.
struct AxisWeights {
  Index first = 0;
  std::vector<std::array<float, WallField::kSide>> taps;

  /// A Gaussian times a parabola, whose second moment is 0. All lengths are in voxels.
  AxisWeights(double start, double step, double width) {
    const double reach = kWall.kernel_reach * width;
    first = static_cast<Index>(std::ceil(start - reach));
    taps.resize(static_cast<Index>(std::floor(start + step * (WallField::kSide - 1) + reach)) - first + 1);
    for (int cell = 0; cell < WallField::kSide; ++cell) {
      float sum = 0;
      for (Index tap = 0; tap < std::ssize(taps); ++tap) {
        const double square = std::pow((first + tap - start - step * cell) / width, 2);
        sum += taps[tap][cell] = static_cast<float>(std::exp(-square / 2) * (3 - square));
      }
      for (auto& tap : taps) tap[cell] /= sum;
    }
  }
};

/// For each axis, and each brick along it.
using Kernel = std::array<std::vector<AxisWeights>, 3>;

/// Tukey's biweight: 1 for walls that coincide, and 0 for those that lie `tolerance` apart.
float accord(float gap, float tolerance) {
  const float rest = std::max(1 - gap * gap / (tolerance * tolerance), 0.0F);
  return rest * rest;
}

}  // namespace

/// Computes the bricks of a field.
class WallSampler {
 public:
  WallSampler(WallField& field, const Occupancy& occupancy,
              const std::vector<std::vector<TubeSegment>>& tubes)
      : field_(field), occupancy_(occupancy) {
    const Geometry& grid = field.grid_;
    if (has_mask()) {
      const Geometry& image = field.image_;
      sides_ = (image.spacing / grid.spacing).as<float>();
      wide_width_ = kWall.wide_smoothing * std::cbrt(sides_.x * sides_.y * sides_.z);
      const Vec3 origin = image.world_to_index(grid.origin);
      for (int axis = 0; axis < 3; ++axis) {
        first_[axis] = static_cast<float>((-0.5 - origin[axis]) * sides_[axis]);
        last_[axis] = first_[axis] + static_cast<float>(image.size[axis]) * sides_[axis];
        const double width = std::max(wide_width_ / sides_[axis], kWall.smoothing);
        for (Index cell = 0; cell < grid.size[axis]; cell += WallField::kSide) {
          const double start = origin[axis] + cell / sides_[axis];
          narrow_.at(axis).emplace_back(start, 1 / sides_[axis], kWall.smoothing);
          wide_.at(axis).emplace_back(start, 1 / sides_[axis], width);
        }
      }
    }
    for (int branch = 0; branch < std::ssize(tubes); ++branch) {
      for (const TubeSegment& tube : tubes[branch]) add_tube(tube, branch);
    }
    std::ranges::sort(nearby_);
  }

  /// Returns the box of the cells that are inside.
  VoxelBox fill(const Voxel& corner, WallField::Brick& brick) const {
    const PerCell<Nearest> nearest = nearest_tubes(corner);
    const PerCell<float> shares = has_mask() ? smoothed_shares(corner, narrow_) : PerCell<float>{};
    const bool is_wide =
        has_mask() && std::ranges::any_of(nearest, [](const Nearest& tube) { return tube.wide > 0; });
    const PerCell<float> wide_shares = is_wide ? smoothed_shares(corner, wide_) : shares;
    VoxelBox inside{{WallField::kSide, WallField::kSide, WallField::kSide}, {}};
    for (int cell = 0; cell < kBrickCells; ++cell) {
      const Nearest& tube = nearest[cell];
      const Voxel offset = WallField::within_brick(cell);
      const float wall = has_mask()
                             ? blended(tube, shares[cell], wide_shares[cell], (corner + offset).as<float>())
                             : tube.beyond;
      brick[cell] = {.distance = std::min({wall, tube.beyond_core, kWall.tube_reach * field_.voxel_}),
                     .sixteenths = static_cast<std::uint16_t>(std::min(16 * tube.radius, 65535.0F)),
                     .rank = static_cast<std::uint8_t>(std::clamp(2 * tube.beyond + WallField::kRanks / 2.0F,
                                                                  0.0F, WallField::kRanks - 1.0F))};
      if (brick[cell].distance < 0)
        inside.take_in({offset.as<Index>(), offset.as<Index>() + Index3{1, 1, 1}});
    }
    return inside;
  }

 private:
  struct Tube {
    Vec3f start;
    Vec3f run;
    float start_radius;
    float end_radius;
    float thickest_side;  ///< Of the image's voxels, across it.
    int branch;
  };

  struct Nearest {
    float beyond = kFar;
    float beyond_core = kFar;
    float radius = kFar;
    // These are means over the branches that are about as near, so that the wall has no steps.
    float side = 0;  ///< Of a voxel, along the wall's normal.
    float resolved = 1;
    float wide = 0;
    float weight = 0;
  };

  bool has_mask() const { return !occupancy_.voxels.empty(); }

  void add_tube(const TubeSegment& given, int branch) {
    const Geometry& grid = field_.grid_;
    const auto radius = [&](double length) {
      return std::max<double>(length / grid.spacing.x, WallField::kLeastRadius);
    };
    const TubeSegment tube{grid.world_to_index(given.start), grid.world_to_index(given.end),
                           radius(given.start_radius), radius(given.end_radius)};
    field_.axes_.push_back(tube);
    const Vec3f along = normalized(tube.end - tube.start).as<float>();
    float thickest = 0;
    for (int axis = 0; axis < 3; ++axis)
      thickest = std::max(thickest, sides_[axis] * std::sqrt(std::max(1 - along[axis] * along[axis], 0.0F)));
    const int number = static_cast<int>(tubes_.size());
    tubes_.push_back({tube.start.as<float>(), (tube.end - tube.start).as<float>(),
                      static_cast<float>(tube.start_radius), static_cast<float>(tube.end_radius), thickest,
                      branch});

    constexpr double kHalf = (WallField::kSide - 1) / 2.0;
    const double reach = std::max(tube.start_radius, tube.end_radius) + kWall.tube_reach * thickest;
    Voxel low;
    Voxel high;
    for (int axis = 0; axis < 3; ++axis) {
      const auto [least, most] = std::minmax({tube.start[axis], tube.end[axis]});
      low[axis] = static_cast<int>(std::max(least - reach, 0.0)) & -WallField::kSide;
      high[axis] = static_cast<int>(std::min(most + reach, static_cast<double>(grid.size[axis] - 1)));
    }
    for (int z = low.z; z <= high.z; z += WallField::kSide) {
      for (int y = low.y; y <= high.y; y += WallField::kSide) {
        for (int x = low.x; x <= high.x; x += WallField::kSide) {
          const Vec3 middle{x + kHalf, y + kHalf, z + kHalf};
          if (distance(middle, tube.position_at(tube.nearest_fraction(middle))) <
              reach + kHalf * std::numbers::sqrt3)
            nearby_.emplace_back(static_cast<int>(field_.brick_of({x, y, z})), number);
        }
      }
    }
  }

  /// Within a branch the nearest axis counts, so that a wide stretch does not bulge into a stenosis.
  PerCell<Nearest> nearest_tubes(const Voxel& corner) const {
    PerCell<Nearest> nearest;
    const int brick = static_cast<int>(field_.brick_of(corner));
    auto next = std::ranges::lower_bound(nearby_, std::pair(brick, 0));
    const auto end = std::ranges::lower_bound(nearby_, std::pair(brick + 1, 0));
    while (next != end) {
      PerCell<float> squares;
      PerCell<int> numbers{};
      squares.fill(kFar * kFar);
      for (const int branch = tubes_[next->second].branch;
           next != end && tubes_[next->second].branch == branch; ++next)
        take_if_nearer(next->second, corner, squares, numbers);
      for (int cell = 0; cell < kBrickCells; ++cell) {
        const Tube& tube = tubes_[numbers[cell]];
        const Vec3f from_start = (corner + WallField::within_brick(cell)).as<float>() - tube.start;
        const float share =
            std::clamp(dot(from_start, tube.run) / (dot(tube.run, tube.run) + 1e-12F), 0.0F, 1.0F);
        const float radius = tube.start_radius + share * (tube.end_radius - tube.start_radius);
        const float apart = std::sqrt(squares[cell]);
        const float core = std::max(kWall.core_share * radius - tube.thickest_side, WallField::kLeastRadius);
        Nearest& best = nearest[cell];
        best.beyond_core = std::min(best.beyond_core, apart - core);
        const float lead = (best.beyond - (apart - radius)) / (kWall.handover * field_.voxel_);
        if (lead < -6) continue;
        const float fading = lead > 6 ? 0 : std::exp(-std::abs(lead));
        const float weight = lead > 0 ? 1 : fading;
        best.weight = best.weight * (lead > 0 ? fading : 1) + weight;
        const auto take = [&](float& mean, float value) { mean += (value - mean) * weight / best.weight; };
        take(best.side, norm((from_start - tube.run * share) * sides_) / (apart + 1e-6F));
        take(best.resolved, kWall.resolved_radius(radius / tube.thickest_side));
        take(best.wide, kWall.wide_radius(radius / wide_width_));
        if (lead <= 0) continue;
        best.beyond = apart - radius;
        best.radius = radius;
      }
    }
    return nearest;
  }

  void take_if_nearer(int number, const Voxel& corner, PerCell<float>& squares, PerCell<int>& numbers) const {
    const Vec3f run = tubes_[number].run;
    const Vec3f offset = corner.as<float>() - tubes_[number].start;
    const float per_square = 1 / (dot(run, run) + 1e-12F);
    // Without branches, so that the compiler takes several cells at once.
    for (int cell = 0; cell < kBrickCells; ++cell) {
      const Vec3f from_start = offset + Voxel{cell & 7, cell >> 3 & 7, cell >> 6}.as<float>();
      const float along = dot(from_start, run) * per_square;
      const Vec3f across = from_start - run * ((std::abs(along) - std::abs(along - 1) + 1) / 2);
      const float square = dot(across, across);
      const int is_nearer = -static_cast<int>(square < squares[cell]);
      numbers[cell] = (number & is_nearer) | (numbers[cell] & ~is_nearer);
      squares[cell] = std::min(squares[cell], square);
    }
  }

  /// The edge's voxels are repeated, so that a vessel keeps its section up to there.
  PerCell<float> smoothed_shares(const Voxel& corner, const Kernel& kernel) const {
    constexpr int kSide = WallField::kSide;
    const auto voxels = read_grid<std::uint8_t>(occupancy_.voxels);
    const auto weights = [&](int axis) -> const AxisWeights& {
      return kernel.at(axis)[corner[axis] / kSide];
    };
    const auto place = [&](int axis, Index tap) {
      return std::clamp<Index>(weights(axis).first + tap, 0, voxels.size[axis] - 1);
    };
    const auto& along_x = weights(0).taps;
    const auto& along_y = weights(1).taps;
    const auto& along_z = weights(2).taps;
    const Index first_x = weights(0).first;
    PerCell<float> shares{};
    for (Index k = 0; k < std::ssize(along_z); ++k) {
      std::array<float, kSide * kSide> plane{};
      for (Index j = 0; j < std::ssize(along_y); ++j) {
        const std::uint8_t* row = voxels.row(place(1, j), place(2, k));
        std::array<float, kSide> line{};
        for (Index i = 0; i < std::ssize(along_x); ++i) {
          const float value =
              static_cast<float>(row[std::clamp<Index>(first_x + i, 0, voxels.size.x - 1)]) - occupancy_.none;
          if (value == 0) continue;
          for (int x = 0; x < kSide; ++x) line[x] += value * along_x[i][x];
        }
        for (int y = 0; y < kSide; ++y) {
          for (int x = 0; x < kSide; ++x) plane[y * kSide + x] += line[x] * along_y[j][y];
        }
      }
      for (int z = 0; z < kSide; ++z) {
        const float weight = along_z[k][z] / (occupancy_.full - occupancy_.none);
        for (int xy = 0; xy < kSide * kSide; ++xy) shares[z * kSide * kSide + xy] += plane[xy] * weight;
      }
    }
    return shares;
  }

  float blended(const Nearest& tube, float share, float wide_share, const Vec3f& position) const {
    // Across a flat wall, the smoothed share falls by this much in a width of the kernel.
    constexpr float kSlope = 0.6F;
    // That is as far as the share can tell.
    constexpr float kRange = kWall.smoothing / 2 / kSlope;
    const auto in_range = [&](float voxels) { return std::clamp(voxels, -kRange, kRange); };
    const float side = std::max(tube.side, field_.voxel_);
    float by_mask = in_range((0.5F - share) / kSlope * kWall.smoothing);
    const float calming =
        in_range((0.5F - wide_share) / kSlope * std::max(wide_width_ / side, kWall.smoothing)) - by_mask;
    by_mask += calming * tube.wide * accord(calming, kWall.wide_agreement);
    const float by_tube = tube.beyond / side;
    const float gap = in_range(by_tube) - by_mask;
    const float wide =
        by_mask + gap * kWall.section_weight *
                      accord(gap, occupancy_.is_graded ? kWall.graded_agreement : kWall.agreement);
    const float thin = std::min(by_tube, by_mask + kWall.bulge * (1 - kWall.bulge_fades(by_tube)));
    const float wall = side * (thin + (wide - thin) * tube.resolved);

    float past_edge = -kFar;
    for (int axis = 0; axis < 3; ++axis)
      past_edge = std::max({past_edge, first_[axis] - position[axis], position[axis] - last_[axis]});
    const float rounding = kWall.edge_rounding * field_.voxel_;
    const float overlap = std::max(rounding - std::abs(wall - past_edge), 0.0F);
    return std::max(wall, past_edge) + overlap * overlap / (4 * rounding);
  }

  WallField& field_;
  const Occupancy& occupancy_;
  Vec3f sides_{1, 1, 1};  ///< Of the image's voxels.
  Vec3f first_;           ///< Where the image starts and ends.
  Vec3f last_;
  float wide_width_ = 1;
  Kernel narrow_;
  Kernel wide_;
  std::vector<Tube> tubes_;
  std::vector<std::pair<int, int>> nearby_;  ///< Bricks, and the tubes that reach them.
};

WallField::WallField(const Context& context, const VesselShape& shape) {
  const auto tubes = wall_tubes(shape);
  grid_ = wall_grid(shape, tubes);
  if (!shape.occupancy.voxels.empty()) {
    image_ = shape.occupancy.voxels.geometry();
    voxel_ = std::max(static_cast<float>(image_.finest_spacing() / grid_.spacing.x), 1.0F);
  }
  counts_ = grid_.size / Index{kSide};
  numbers_.resize(counts_.x * counts_.y * counts_.z);
  bricks_.push_back(std::make_unique<Brick>());
  bricks_[0]->fill({.distance = kWall.tube_reach * voxel_, .is_marked = true});
  const WallSampler sampler(*this, shape.occupancy, tubes);

  const auto want = [&](const Voxel& at) {
    for (int axis = 0; axis < 3; ++axis) {
      if (at[axis] < kSide || at[axis] >= grid_.size[axis] - kSide) return;
    }
    if (numbers_[brick_of(at)] != 0) return;
    numbers_[brick_of(at)] = static_cast<std::int32_t>(bricks_.size());
    bricks_.emplace_back();
    corners_.push_back({at.x & -kSide, at.y & -kSide, at.z & -kSide});
  };
  const auto want_near = [&](const Vec3& position) { want((position + Vec3{0.5, 0.5, 0.5}).as<int>()); };
  for (const TubeSegment& axis : axes_) want_near(axis.start);
  if (shape.keeps_loose_pieces) {
    for_each_filled_run(shape.occupancy, [&](const Index3& first, const Index3& last) {
      want_near(grid_.world_to_index(image_.index_to_world((first + last).as<double>() / 2.0)));
    });
  }

  // The lumen is followed from brick to brick, with two cells to spare for interpolation.
  for (Index done = 0; done < std::ssize(corners_);) {
    report_progress(context, "placing the wall", static_cast<double>(done) / std::ssize(corners_));
    std::vector<VoxelBox> insides(corners_.size() - done);
    parallel_for(context, std::ssize(insides), 8, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        bricks_[done + i + 1] = std::make_unique<Brick>();
        insides[i] = sampler.fill(corners_[done + i], *bricks_[done + i + 1]);
      }
    });
    for (const VoxelBox& inside : insides) {
      const Voxel corner = corners_[done++];
      if (inside.end.x == 0) continue;
      for (int way = 0; way < 27; ++way) {
        const Voxel pick{way % 3, way / 3 % 3, way / 9};
        Voxel offset;
        for (int axis = 0; axis < 3; ++axis)
          offset[axis] = static_cast<int>(
              std::array{inside.begin[axis] - 2, Index{0}, inside.end[axis] + 1}.at(pick[axis]));
        want(corner + offset);
      }
    }
  }
}

Vec3f WallField::clamped(const Vec3f& position) const {
  Vec3f inside;
  for (int axis = 0; axis < 3; ++axis)
    inside[axis] = std::min(static_cast<float>(grid_.size[axis] - 2), std::max(0.0F, position[axis]));
  return inside;
}

float WallField::operator()(const Vec3f& position) const {
  const Vec3f inside = clamped(position);
  const Voxel low = inside.as<int>();
  const Vec3f share = inside - low.as<float>();
  const Cell* first = &cell(low);
  const bool is_in_one_brick = (low.x & 7) != 7 && (low.y & 7) != 7 && (low.z & 7) != 7;
  const auto at = [&](int x, int y, int z) {
    return is_in_one_brick ? first[z << 6 | y << 3 | x].distance : cell(low + Voxel{x, y, z}).distance;
  };
  const auto mix = [](float a, float b, float part) { return a + (b - a) * part; };
  const auto along_x = [&](int y, int z) { return mix(at(0, y, z), at(1, y, z), share.x); };
  const auto along_y = [&](int z) { return mix(along_x(0, z), along_x(1, z), share.y); };
  return mix(along_y(0), along_y(1), share.z);
}

Vec3f WallField::gradient(const Vec3f& position) const {
  Vec3f slope;
  for (int axis = 0; axis < 3; ++axis) {
    Vec3f step;
    step[axis] = 0.5F;
    slope[axis] = (*this)(position + step) - (*this)(position - step);
  }
  return slope;
}

float WallField::radius(const Vec3f& position) const {
  const Cell& nearest = cell((clamped(position) + Vec3f{0.5F, 0.5F, 0.5F}).as<int>());
  return nearest.is_stored() ? static_cast<float>(nearest.sixteenths) / 16 : kFar;
}

bool WallField::is_at_edge(const Vec3f& position) const {
  if (image_.voxel_count() == 0) return false;
  const Vec3 index = image_.world_to_index(grid_.index_to_world(position.as<double>()));
  for (int axis = 0; axis < 3; ++axis) {
    if (index[axis] < 0.5 || index[axis] > static_cast<double>(image_.size[axis]) - 1.5) return true;
  }
  return false;
}

}  // namespace tubula
