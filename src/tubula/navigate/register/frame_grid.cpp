#include "tubula/navigate/register/frame_grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "tubula/compute/dispatch.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr Index kFineWidth = Index{64};
/// A pinhole spends most of its cells on whatever lies further out, and that is mostly bare wall.
constexpr double kWidestSlope = 1.3;
constexpr Index kMostSamplesAcross = 8;
/// Per frame, of the light that a cell has shown. A menu that once filled the screen must not hide the
/// surround.
constexpr float kFading = 0.85F;

Lens coarse_lens(const Camera& camera) {
  const double widest = std::min(kWidestSlope, camera.widest_slope());
  const auto reach = [&](double x, double y, int axis) {
    const auto ray = camera.ray({x, y});
    const double side = axis == 0 ? x - camera.cx : y - camera.cy;
    return ray ? std::clamp((*ray)[axis], -widest, widest) : std::copysign(widest, side);
  };
  const double left = reach(0, camera.cy, 0);
  const double right = reach(static_cast<double>(camera.width - 1), camera.cy, 0);
  const double top = reach(camera.cx, 0, 1);
  const double bottom = reach(camera.cx, static_cast<double>(camera.height - 1), 1);
  const Index width = kFineWidth / 2;
  // The outermost cells only serve as neighbours.
  const double focal = static_cast<double>(width - 1) / std::max(right - left, 0.05);
  const Index height = std::clamp<Index>(std::lround((bottom - top) * focal) + 1, width / 2, 2 * width);
  return {width,
          height,
          focal,
          focal,
          (static_cast<double>(width - 1) - (left + right) * focal) / 2,
          (static_cast<double>(height - 1) - (top + bottom) * focal) / 2};
}

FrameGrid grid_for(const Context& context, const Lens& lens, float plain_share, float outlier) {
  const Index cells = lens.width * lens.height;
  std::vector<float> gazes(2 * cells);
  for (Index y = 0, cell = 0; y < lens.height; ++y) {
    for (Index x = 0; x < lens.width; ++x, ++cell) {
      gazes[cell] = static_cast<float>((static_cast<double>(x) - lens.cx) / lens.fx);
      gazes[cells + cell] = static_cast<float>((static_cast<double>(y) - lens.cy) / lens.fy);
    }
  }
  FrameGrid grid{.lens = lens, .gazes = {context, gazes}, .values = {context, 2 * cells}};
  grid.job = {.width = static_cast<int>(lens.width),
              .cells = static_cast<int>(cells),
              .focal = static_cast<float>(lens.fx),
              .plain_share = plain_share,
              .per_outlier = 1 / (outlier * outlier),
              .gaze_x = grid.gazes.data(),
              .gaze_y = grid.gazes.data() + cells,
              .seen = grid.values.data(),
              .weights = grid.values.data() + cells};
  return grid;
}

/// `values` holds each cell's brightness, and then whether that is known.
void fill(const Context& context, FrameGrid& grid, std::vector<float> values) {
  const MatchJob& job = grid.job;
  const int width = job.width;
  const std::vector<float> known(values.begin() + job.cells, values.end());
  float* weights = &values[job.cells];
  std::fill_n(weights, job.cells, 0.0F);
  double usable = 0;
  double count = 0;
  double sum = 0;
  double squares = 0;
  double slopes = 0;
  for (int row = 2 * width; row < job.cells - 2 * width; row += width) {
    // Without branches or sums, the compiler does several cells at once.
    std::array<float, kFineWidth> slope{};
    std::array<float, kFineWidth> weight{};
    std::array<float, kFineWidth> is_usable{};
    for (int x = 2; x < width - 2; ++x) {
      const int cell = row + x;
      const auto three = [&](int middle) { return known[middle - 1] * known[middle] * known[middle + 1]; };
      const auto sobel = [&](int along, int across) {
        const auto rise = [&](int middle) { return values[middle + along] - values[middle - along]; };
        return (rise(cell - across) + 2 * rise(cell) + rise(cell + across)) / 8;
      };
      is_usable[x] = three(cell - width) * three(cell) * three(cell + width);
      slope[x] = sobel(1, width) * sobel(1, width) + sobel(width, 1) * sobel(width, 1);
      weight[x] = is_usable[x] / std::sqrt(1 + slope[x] * job.per_outlier);
    }
    std::copy_n(is_usable.begin(), width, weights + row);
    for (int x = 2; x < width - 2; ++x) {
      const float value = values[row + x];
      usable += is_usable[x];
      count += weight[x];
      sum += weight[x] * value;
      squares += weight[x] * value * value;
      slopes += weight[x] * slope[x];
    }
  }
  grid.energy = count > 0 ? slopes + job.plain_share * job.plain_share * (squares - sum * sum / count) : 0;
  grid.usable = usable;
  grid.noise = grid.usable * std::pow(0.3 / job.focal, 2);
  copy_to_device(context, grid.values.data(), values.data(), values.size() * sizeof(float));
}

}  // namespace

FramePooler::FramePooler(const Context& context, const Camera& camera)
    : context_(context),
      camera_(camera),
      coarse_(grid_for(context, coarse_lens(camera), 0.3F, 0.1F)),
      fine_(grid_for(context, coarse_.lens.finer(2), 0.1F, 0.05F)),
      brightest_(fine_.job.cells) {}

void FramePooler::tabulate(int channels) {
  const Lens& lens = fine_.lens;
  const Index across = std::clamp<Index>(std::lround(camera_.fx / lens.fx), 2, kMostSamplesAcross);
  const Lens dense = lens.finer(across);
  const double widest = camera_.widest_slope();
  const Index cells = fine_.job.cells;
  const Index last_offset = camera_.width * camera_.height * channels - 4;
  std::vector<std::int32_t> offsets(across * across * cells);
  in_picture_.assign(cells, true);
  for (Index y = 0; y < dense.height; ++y) {
    for (Index x = 0; x < dense.width; ++x) {
      const Vec3 ray{(static_cast<double>(x) - dense.cx) / dense.fx,
                     (static_cast<double>(y) - dense.cy) / dense.fy, 1};
      const PicturePoint pixel = camera_.project(ray);
      const Index column = std::lround(std::clamp(pixel.x, -1.0, 1e6));
      const Index row = std::lround(std::clamp(pixel.y, -1.0, 1e6));
      const Index offset = (row * camera_.width + column) * channels;
      const Index cell = y / across * lens.width + x / across;
      if (column < 0 || column >= camera_.width || row < 0 || offset > last_offset ||
          std::hypot(ray.x, ray.y) > widest) {
        in_picture_[cell] = false;
      } else {
        offsets[(y % across * across + x % across) * cells + cell] = static_cast<std::int32_t>(offset);
      }
    }
  }
  offsets_ = {context_, offsets};
  channels_ = channels;
}

/// The cells that have not been lit lately and are joined to the picture's edge, and their neighbours.
std::vector<bool> FramePooler::surround() const {
  constexpr float kBlack = 24;
  const int width = fine_.job.width;
  const int cells = fine_.job.cells;
  std::vector<bool> outside(cells);
  std::vector<int> spreading;
  const auto reach = [&](int cell) {
    if (cell < 0 || cell >= cells || outside[cell]) return;
    outside[cell] = true;
    if (!in_picture_[cell] || brightest_[cell] < kBlack) spreading.push_back(cell);
  };
  for (int row = 0; row < cells; row += width) {
    for (int cell = row; cell < row + width; ++cell) {
      const bool at_edge = row == 0 || row == cells - width || cell == row || cell == row + width - 1;
      if (!in_picture_[cell] || (at_edge && brightest_[cell] < kBlack)) reach(cell);
    }
  }
  while (!spreading.empty()) {
    const int cell = spreading.back();
    spreading.pop_back();
    for (const int step : {-1, 1, -width, width}) reach(cell + step);
  }
  return outside;
}

bool FramePooler::take(const Image& frame) {
  if (frame.channels() != channels_) tabulate(frame.channels());
  const int cells = fine_.job.cells;
  const Buffer<float> pooled(context_, 2 * cells);
  const PoolJob job{.frame = frame.data<std::uint8_t>(),
                    .offsets = offsets_.data(),
                    .cells = cells,
                    .samples = static_cast<int>(offsets_.size() / cells),
                    .mix = channels_ >= 3 ? Vec3f{0.299F, 0.587F, 0.114F} : Vec3f{1, 0, 0},
                    .greys = pooled.data(),
                    .shares = pooled.data() + cells};
  TUBULA_DISPATCH(pool_frame, context_, job);
  std::vector<float> fine = pooled.to_vector(context_);

  for (int cell = 0; cell < cells; ++cell)
    brightest_[cell] = std::max(kFading * brightest_[cell], fine[cell]);
  const std::vector<bool> outside = surround();
  float sum = 0;
  float count = 0;
  for (int cell = 0; cell < cells; ++cell) {
    fine[cells + cell] = !outside[cell] && fine[cells + cell] > 0.7F ? 1 : 0;
    sum += fine[cells + cell] * fine[cell];
    count += fine[cells + cell];
  }
  if (count < static_cast<float>(cells) / 8 || sum < 4 * count) return false;

  const int width = fine_.job.width;
  std::vector<float> coarse(cells / 2);
  for (int y = 0, cell = 0; y < cells / width; ++y) {
    for (int x = 0; x < width; ++x, ++cell) {
      fine[cell] = std::log2(fine[cell] * count / sum + kDarkness);
      const int parent = y / 2 * (width / 2) + x / 2;
      coarse[parent] += fine[cells + cell] * fine[cell];
      coarse[cells / 4 + parent] += fine[cells + cell];
    }
  }
  const std::span<float> known(&coarse[cells / 4], cells / 4);
  for (int cell = 0; cell < cells / 4; ++cell) {
    coarse[cell] /= std::max(known[cell], 1.0F);
    known[cell] = known[cell] >= 2 ? 1 : 0;
  }
  opening_ = darkest_direction(coarse_.lens, {coarse.data(), known.size()}, known);
  fill(context_, fine_, std::move(fine));
  fill(context_, coarse_, std::move(coarse));
  return fine_.energy > fine_.noise && coarse_.usable > 0;
}

Vec3 darkest_direction(const Lens& lens, std::span<const float> brightness, std::span<const float> weights) {
  const float mean = std::inner_product(weights.begin(), weights.end(), brightness.begin(), 0.0F) /
                     std::accumulate(weights.begin(), weights.end(), 1e-6F);
  Vec3 sum{0, 0, 1e-9};
  for (Index y = 0, cell = 0; y < lens.height; ++y) {
    for (Index x = 0; x < lens.width; ++x, ++cell) {
      const double darkness = std::max(0.0F, mean - brightness[cell]) * weights[cell];
      const Vec3 ray{(static_cast<double>(x) - lens.cx) / lens.fx,
                     (static_cast<double>(y) - lens.cy) / lens.fy, 1};
      // A cell further out covers a smaller angle.
      sum += ray * (darkness * darkness * darkness / (dot(ray, ray) * dot(ray, ray)));
    }
  }
  return normalized(sum);
}

}  // namespace tubula
