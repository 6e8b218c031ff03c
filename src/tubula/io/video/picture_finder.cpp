#include "tubula/io/video/picture_finder.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "tubula/core/statistics.hpp"

namespace tubula {
namespace {

constexpr struct PictureFinderParameters {
  int most_frames = 40;
  int plain_frames = 10;         ///< Enough, if they show a picture that fills the frame.
  int edge_frames = 5;           ///< In fewer, the anatomy's edges stay in place too.
  Index probe_stride = 61;       ///< In bytes, between those by which frames are told apart.
  int changed_levels = 4;        ///< Compression changes a still pixel by less,
  double changed_share = 0.003;  ///< and a clock changes fewer pixels.
  float lightest_black = 32;     ///< A recorder's black is often a noisy dark grey,
  float black_share = 0.25F;     ///< but it is far darker than the picture.
  Index edge_reach = 3;          ///< An edge stands out from the steps so many pixels to either side,
  int edge_ratio = 3;            ///< by this factor
  int edge_levels = 2;           ///< and by so many grey levels.
  int moving_levels = 12;        ///< The range of a pixel that the anatomy has moved across.
  Index seam_cells = 6;          ///< Anatomy has no edge that stays exactly straight for so long,
  double seam_share = 0.85;      ///< over this share of its length.
  Index cells_across = 32;       ///< The shorter side. The strokes of text are thinner than a cell.
  double live_share = 0.9;       ///< Of the pixels of a cell that belongs to a picture.
  double grey_worth = 0.04;      ///< As a redness. Mucosa has about 0.3.
  double border_quantile = 0.8;  ///< Of the lines' ends. A round picture is widest in few of them.
  Index smallest_side = 48;      ///< Pixels. Anything less is an icon.
  double least_margin = 0.02;    ///< Of a side. A thinner one is not worth cutting off.
} kFinder;

}  // namespace

/// What the frames so far say of each pixel, and of square cells of them.
class PictureFinder::Layout {
 public:
  explicit Layout(const PictureFinder& finder)
      : finder_(finder),
        size_{finder.width_, finder.height_},
        stride_{1, finder.width_},
        cell_(std::max<Index>(3, std::min(size_[0], size_[1]) / kFinder.cells_across)),
        cells_{size_[0] / cell_, size_[1] / cell_},
        marks_(finder.brightest_.size()) {
    std::vector<float> some;
    for (std::size_t i = 0; i < marks_.size(); i += kFinder.probe_stride)
      some.push_back(finder.brightest_[i]);
    black_ = std::min(kFinder.lightest_black, kFinder.black_share * quantile(std::move(some), 0.95));
    if (finder.frames_ < kFinder.edge_frames) return;
    for (const int axis : {0, 1}) mark_edges(axis);
  }

  /// The cells of the panel that looks most like a scope's picture.
  std::vector<Index> best_panel() const {
    std::vector<Look> looks(cells_[0] * cells_[1]);
    for (Index cell = 0; cell < std::ssize(looks); ++cell) looks[cell] = look_of(cell);
    std::vector<Index> best;
    double best_worth = 0;
    for (Index first = 0; first < std::ssize(looks); ++first) {
      std::vector<Index> panel = take_panel(looks, first);
      // Most of a fixed camera's picture stands still, and an X-ray picture is grey.
      std::vector<float> changes;
      double colour = 0;
      for (const Index cell : panel) {
        changes.push_back(looks[cell].change);
        colour += kFinder.grey_worth + looks[cell].redness;
      }
      if (const double worth = colour * std::sqrt(quantile(std::move(changes), 0.5)); worth > best_worth) {
        best_worth = worth;
        best = std::move(panel);
      }
    }
    return best;
  }

  /// The panel's last pixel along an axis, in the direction `way`, which is 1 or -1.
  Index border_of(const std::vector<Index>& panel, int axis, Index way) const {
    std::vector<std::vector<Index>> slices(cells_[axis]);
    for (const Index cell : panel) slices[corner_of(cell)[axis] / cell_].push_back(cell);
    if (way > 0) std::ranges::reverse(slices);
    // A caption may cling to the picture.
    const std::size_t widest = std::ranges::max(slices, {}, &std::vector<Index>::size).size();
    const auto outermost =
        std::ranges::find_if(slices, [&](auto& slice) { return 3 * slice.size() > widest; });

    // The lines through the middle half meet a round picture's rim squarely. Each starts at its outermost
    // cell.
    std::vector<Index> starts(cells_[1 - axis], -1);
    for (auto slice = slices.end(); slice != outermost;) {
      for (const Index cell : *--slice) starts[corner_of(cell)[1 - axis] / cell_] = cell;
    }
    std::erase(starts, -1);
    std::vector<float> ends;
    for (std::size_t i = starts.size() / 4; i < starts.size() - starts.size() / 4; ++i) {
      const std::array<Index, 2> corner = corner_of(starts[i]);
      const Index place = corner[axis] + (way > 0 ? 0 : cell_ - 1);
      for (Index line = corner[1 - axis]; line < corner[1 - axis] + cell_; ++line)
        ends.push_back(static_cast<float>(way * walk(axis, line, place, way)));
    }
    const Index border = way * static_cast<Index>(quantile(std::move(ends), kFinder.border_quantile));
    const Index last = way > 0 ? size_[axis] - 1 : 0;
    return std::abs(last - border) < std::lround(kFinder.least_margin * static_cast<double>(size_[axis]))
               ? last
               : border;
  }

 private:
  /// Bits of `marks_`, each shifted by the axis. They lie on the pixel before the step.
  static constexpr std::uint8_t kEdge = 1;
  static constexpr std::uint8_t kSeam = 4;

  struct Look {
    bool is_live = false;
    float change = 0;
    float redness = 0;
  };

  std::array<Index, 2> corner_of(Index cell) const {
    return {cell % cells_[0] * cell_, cell / cells_[0] * cell_};
  }
  int range_of(Index pixel) const { return finder_.brightest_[pixel] - finder_.darkest_[pixel]; }
  bool is_black(Index pixel) const { return static_cast<float>(finder_.brightest_[pixel]) < black_; }

  /// Edges stay in place from frame to frame. Seams are the long straight ones, where two panels meet.
  void mark_edges(int axis) {
    const std::vector<std::uint16_t>& steps = finder_.steps_[axis];
    const Index aside = kFinder.edge_reach * stride_[axis];
    const Index along = stride_[1 - axis];
    const Index length = kFinder.seam_cells * cell_;
    for (Index place = kFinder.edge_reach; place < size_[axis] - 1 - kFinder.edge_reach; ++place) {
      Index edges = 0;
      Index marked = 0;
      for (Index line = 0, pixel = place * stride_[axis]; line < size_[1 - axis]; ++line, pixel += along) {
        const int usual = std::min(steps[pixel - aside], steps[pixel + aside]);
        if (steps[pixel] > kFinder.edge_ratio * usual + kFinder.edge_levels * finder_.frames_) {
          marks_[pixel] |= kEdge << axis;
          ++edges;
        }
        if (line >= length && (marks_[pixel - length * along] & kEdge << axis) != 0) --edges;
        if (static_cast<double>(edges) < kFinder.seam_share * static_cast<double>(length)) continue;
        for (marked = std::max(marked, line + 1 - length); marked <= line; ++marked)
          marks_[pixel - (line - marked) * along] |= kSeam << axis;
      }
    }
  }

  Look look_of(Index cell) const {
    const auto [left, top] = corner_of(cell);
    Index live = 0;
    Index change = 0;
    Index redness = 0;
    Index brightness = 1;
    for (Index y = top; y < top + cell_; ++y) {
      for (Index pixel = y * size_[0] + left; pixel < y * size_[0] + left + cell_; ++pixel) {
        if (marks_[pixel] >= kSeam) return {};
        const int range = range_of(pixel);
        live += range > 1 && !is_black(pixel) ? 1 : 0;
        change += range;
        redness += finder_.redness_[pixel];
        brightness += finder_.brightest_[pixel];
      }
    }
    const auto area = static_cast<float>(cell_ * cell_);
    return {static_cast<double>(live) >= kFinder.live_share * area, static_cast<float>(change) / area,
            static_cast<float>(redness) / static_cast<float>(brightness * finder_.frames_)};
  }

  /// The live cells that are joined to `first`, which are then live no more.
  std::vector<Index> take_panel(std::vector<Look>& looks, Index first) const {
    std::vector<Index> panel;
    const auto take = [&](Index cell) {
      if (std::exchange(looks[cell].is_live, false)) panel.push_back(cell);
    };
    take(first);
    for (std::size_t next = 0; next < panel.size();) {
      const Index cell = panel[next++];
      if (cell % cells_[0] > 0) take(cell - 1);
      if ((cell + 1) % cells_[0] > 0) take(cell + 1);
      if (cell >= cells_[0]) take(cell - cells_[0]);
      if (cell + cells_[0] < std::ssize(looks)) take(cell + cells_[0]);
    }
    return panel;
  }

  /// The last place on a line of pixels before black or an edge. What merely stands still may be bare wall.
  Index walk(int axis, Index line, Index place, Index way) const {
    const auto pixel = [&](Index at) { return line * stride_[1 - axis] + at * stride_[axis]; };
    for (Index next = place + way; next >= 0 && next < size_[axis]; place = next, next += way) {
      const std::uint8_t marks = marks_[pixel(std::min(place, next))] >> axis;
      // An edge of the anatomy stays in place too, but only while all beside it does.
      const bool is_border =
          (marks & kEdge) != 0 && range_of(pixel(place - way * kFinder.edge_reach)) > kFinder.moving_levels;
      if (is_black(pixel(next)) || (marks & kSeam) != 0 || is_border) break;
    }
    return place;
  }

  const PictureFinder& finder_;
  std::array<Index, 2> size_;
  std::array<Index, 2> stride_;
  Index cell_;
  std::array<Index, 2> cells_;
  std::vector<std::uint8_t> marks_;
  float black_;
};

PictureFinder::PictureFinder(Index width, Index height, int channels)
    : width_(width),
      height_(height),
      channels_(channels),
      probes_(width * height * channels / kFinder.probe_stride),
      darkest_(width * height, UINT8_MAX),
      brightest_(width * height),
      redness_(width * height),
      steps_{redness_, redness_} {}

bool PictureFinder::shows_change(const std::uint8_t* pixels) {
  double changed = 0;
  for (Index i = 0; i < std::ssize(probes_); ++i)
    changed += std::abs(pixels[i * kFinder.probe_stride] - probes_[i]) > kFinder.changed_levels ? 1 : 0;
  if (changed <= kFinder.changed_share * static_cast<double>(probes_.size())) return false;
  for (Index i = 0; i < std::ssize(probes_); ++i) probes_[i] = pixels[i * kFinder.probe_stride];
  return true;
}

void PictureFinder::add(const std::uint8_t* pixels) {
  if (has_enough_ || !shows_change(pixels)) return;
  const Index count = width_ * height_;
  std::vector<std::uint8_t> grey(count);
  const int step = channels_ / 3;
  for (Index i = 0; i < count; ++i, pixels += channels_) {
    // Red is the brightest channel of mucosa, and the first to be overexposed.
    grey[i] = static_cast<std::uint8_t>((2 * pixels[0] + pixels[step] + pixels[2 * step]) / 4);
    redness_[i] += std::max(pixels[0] - pixels[step], 0);
    darkest_[i] = std::min(darkest_[i], grey[i]);
    brightest_[i] = std::max(brightest_[i], grey[i]);
  }
  for (Index i = 0; i + 1 < count; ++i) steps_[0][i] += std::abs(grey[i + 1] - grey[i]);
  for (Index i = 0; i + width_ < count; ++i) steps_[1][i] += std::abs(grey[i + width_] - grey[i]);

  has_enough_ = ++frames_ == kFinder.most_frames;
  if (frames_ != kFinder.plain_frames) return;
  const std::optional<PictureCrop> box = picture();
  has_enough_ = box && box->width == width_ && box->height == height_;
}

std::optional<PictureCrop> PictureFinder::picture() const {
  const Layout layout(*this);
  const std::vector<Index> panel = layout.best_panel();
  if (panel.empty()) return std::nullopt;
  const Index left = layout.border_of(panel, 0, -1);
  const Index top = layout.border_of(panel, 1, -1);
  const PictureCrop box{left, top, layout.border_of(panel, 0, 1) + 1 - left,
                        layout.border_of(panel, 1, 1) + 1 - top};
  if (std::min(box.width, box.height) < kFinder.smallest_side) return std::nullopt;
  return box;
}

}  // namespace tubula
