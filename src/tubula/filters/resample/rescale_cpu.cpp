// Rows are blended in vectors and columns by a table, a few rows at a time, so that what lies between the two
// stays in the cache.

#include <algorithm>
#include <array>
#include <vector>

#include "tubula/compute/parallel.hpp"
#include "tubula/filters/resample/rescale_backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/filters/resample/rescale_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

TUBULA_LANE_FUNCTION Lane load_values(const float* source, Index available) {
  return load(source, available);
}

TUBULA_LANE_FUNCTION Lane load_values(const std::uint8_t* source, Index available) {
  std::uint8_t padded[kLanes] = {};
  if (available < kLanes) std::copy_n(source, available, padded);
  const auto bytes = hn::LoadU(hn::Rebind<std::uint8_t, LaneTag>(), available < kLanes ? padded : source);
  return hn::ConvertTo(LaneTag(), hn::PromoteTo(hn::RebindToSigned<LaneTag>(), bytes));
}

TUBULA_LANE_FUNCTION void store_values(Lane values, float* target, Index available) {
  store(values, target, available);
}

TUBULA_LANE_FUNCTION void store_values(Lane values, std::uint8_t* target, Index available) {
  const hn::Rebind<std::uint8_t, LaneTag> bytes;
  const auto flags = hn::DemoteTo(bytes, NearestInt(IfThenElseZero(values > Splat(0), Splat(1))));
  if (available >= kLanes) return hn::StoreU(flags, bytes, target);
  std::uint8_t padded[kLanes];
  hn::StoreU(flags, bytes, padded);
  std::copy_n(padded, available, target);
}

/// The weighted sum of rows that follow one another.
template <class Source, class Target>
void blend_rows(const Source* rows, Index length, std::span<const float> weights, Target* target) {
  constexpr int kAtOnce = 4;
  Index x = 0;
  for (; x + kAtOnce * kLanes <= length; x += kAtOnce * kLanes) {
    Lane sums[kAtOnce] = {Splat(0), Splat(0), Splat(0), Splat(0)};
    const Source* values = rows + x;
    for (const float weight : weights) {
#pragma GCC unroll 4
      for (int i = 0; i < kAtOnce; ++i)
        sums[i] = MulAdd(load_values(values + i * kLanes, kLanes), Splat(weight), sums[i]);
      values += length;
    }
#pragma GCC unroll 4
    for (int i = 0; i < kAtOnce; ++i) store_values(sums[i], target + x + i * kLanes, kLanes);
  }
  for (; x < length; x += kLanes) {
    Lane sum = Splat(0);
    for (Index tap = 0; tap < std::ssize(weights); ++tap)
      sum = MulAdd(load_values(rows + tap * length + x, length - x), Splat(weights[tap]), sum);
    store_values(sum, target + x, length - x);
  }
}

void blend_bytes(const std::uint8_t* rows, Index length, std::span<const float> weights, float* target) {
  blend_rows(rows, length, weights, target);
}

void blend_floats(const float* rows, Index length, std::span<const float> weights, float* target) {
  blend_rows(rows, length, weights, target);
}

void blend_to_mask(const float* rows, Index length, std::span<const float> weights, std::uint8_t* target) {
  blend_rows(rows, length, weights, target);
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(blend_bytes);
HWY_EXPORT(blend_floats);
HWY_EXPORT(blend_to_mask);

namespace {

/// For each new index, the weights of the same number of old ones.
class TapTable {
 public:
  explicit TapTable(const AxisMapping& axis)
      : taps_(axis.is_identity() ? 1 : std::min(static_cast<int>(axis.footprint()) + 2, axis.old_size)) {
    // An enlargement has at most two, whatever the rounding.
    if (axis.footprint() == 1) taps_ = std::min(taps_, 2);
    firsts_.resize(axis.new_size, -1);
    weights_.resize(firsts_.size() * taps_);
    for (int index = 0; index < axis.new_size; ++index) {
      int& first = firsts_[index];
      axis.for_each_tap(index, [&](int old, float weight) {
        if (first < 0) first = std::min(old, axis.old_size - taps_);
        weights_[Index{index} * taps_ + std::min(old - first, taps_ - 1)] += weight;
      });
    }
  }

  Index first(Index index) const { return firsts_[index]; }
  Index end(Index index) const { return firsts_[index] + taps_; }
  std::span<const float> weights(Index index) const {
    return {&weights_[index * taps_], weights_.size() / firsts_.size()};
  }

  void resample_grey(const float* row, int channels, float* target) const {
    const float* weight = weights_.data();
    for (const Index first : firsts_) {
      const float* value = row + first * channels;
      float sum = *weight * *value;
      if (taps_ == 2) {
        sum += weight[1] * value[channels];
      } else {
        for (Index tap = 1; tap < taps_; ++tap) sum += weight[tap] * value[tap * channels];
      }
      *target++ = sum;
      weight += taps_;
    }
  }

  /// A fourth value of each pixel is read, which fills a vector.
  void resample_colours(const float* row, int channels, std::array<float*, 3> targets) const {
    using Pixel = float __attribute__((vector_size(4 * sizeof(float)), aligned(alignof(float)), may_alias));
    const float* weight = weights_.data();
    for (const Index first : firsts_) {
      Pixel sum{};
      for (Index old = first; old < first + taps_; ++old)
        sum += *weight++ * *reinterpret_cast<const Pixel*>(row + old * channels);
      for (int colour = 0; colour < 3; ++colour) *targets[colour]++ = sum[colour];
    }
  }

 private:
  int taps_;
  std::vector<int> firsts_;
  std::vector<float> weights_;
};

class SheetRescaler {
 public:
  SheetRescaler(const SheetRescaling& pass, const Image& source, std::span<Image> targets)
      : pass_(pass),
        source_(source),
        targets_(targets),
        keeps_columns_(pass.columns.is_identity() && pass.channels == 1),
        columns_(keeps_columns_ ? AxisMapping() : pass.columns),
        rows_(pass.rows),
        length_(Index{pass.columns.old_size} * pass.channels),
        width_(pass.columns.new_size) {}

  void make_rows(Index sheet, Index begin, Index end) const {
    // The columns are slower, so they come where there are fewer rows.
    const bool is_plane = source_.type() == PixelType::float32 && pass_.channels == 1;
    if (is_plane && (keeps_columns_ || pass_.rows.step < 1 || targets_[0].type() == PixelType::uint8))
      return columns_first(sheet, begin, end);
    rows_first(sheet, begin, end);
  }

 private:
  Index old_offset(Index sheet, Index row) const { return (sheet * pass_.rows.old_size + row) * length_; }
  Index new_offset(Index sheet, Index row) const { return (sheet * pass_.rows.new_size + row) * width_; }

  void columns_first(Index sheet, Index begin, Index end) const {
    const Index top = rows_.first(begin);
    const float* values = source_.data<float>() + old_offset(sheet, top);
    std::vector<float> resampled(keeps_columns_ ? 0 : (rows_.end(end - 1) - top) * width_);
    for (Index row = 0; row * width_ < std::ssize(resampled); ++row)
      columns_.resample_grey(values + row * length_, 1, &resampled[row * width_]);
    if (!keeps_columns_) values = resampled.data();
    for (Index row = begin; row < end; ++row) {
      const float* first = values + (rows_.first(row) - top) * width_;
      const Index at = new_offset(sheet, row);
      if (targets_[0].type() == PixelType::uint8) {
        HWY_DYNAMIC_DISPATCH(blend_to_mask)
        (first, width_, rows_.weights(row), targets_[0].data<std::uint8_t>() + at);
      } else {
        HWY_DYNAMIC_DISPATCH(blend_floats)(first, width_, rows_.weights(row), targets_[0].data<float>() + at);
      }
    }
  }

  void rows_first(Index sheet, Index begin, Index end) const {
    std::vector<float> buffer(keeps_columns_ ? 0 : length_ + 1);
    for (Index row = begin; row < end; ++row) {
      const auto target = [&](int colour) { return targets_[colour].data<float>() + new_offset(sheet, row); };
      float* blended = keeps_columns_ ? target(0) : buffer.data();
      const Index at = old_offset(sheet, rows_.first(row));
      if (source_.type() == PixelType::uint8) {
        HWY_DYNAMIC_DISPATCH(blend_bytes)
        (source_.data<std::uint8_t>() + at, length_, rows_.weights(row), blended);
      } else {
        HWY_DYNAMIC_DISPATCH(blend_floats)(source_.data<float>() + at, length_, rows_.weights(row), blended);
      }
      if (targets_.size() == 3) {
        columns_.resample_colours(blended, pass_.channels, {target(0), target(1), target(2)});
      } else if (!keeps_columns_) {
        columns_.resample_grey(blended, pass_.channels, target(0));
      }
    }
  }

  const SheetRescaling& pass_;
  const Image& source_;
  std::span<Image> targets_;
  bool keeps_columns_;
  TapTable columns_;
  TapTable rows_;
  Index length_;
  Index width_;
};

}  // namespace

void rescale_sheets_cpu(const Context& context, const SheetRescaling& pass, const Image& source,
                        std::span<Image> targets) {
  const SheetRescaler rescaler(pass, source, targets);
  const Index height = pass.rows.new_size;
  const auto read = static_cast<Index>(pass.rows.footprint()) * pass.columns.old_size * pass.channels;
  const Index piece = divide_up(Index{1} << 18, read + pass.columns.new_size);
  parallel_for(context, pass.sheets * height, piece, [&](Index begin, Index end) {
    for (Index sheet = begin / height; sheet * height < end; ++sheet)
      rescaler.make_rows(sheet, std::max<Index>(begin - sheet * height, 0),
                         std::min(end - sheet * height, height));
  });
}

}  // namespace tubula
#endif
