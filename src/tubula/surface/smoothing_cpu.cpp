#include "tubula/compute/parallel.hpp"
#include "tubula/surface/smoothing.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/surface/smoothing_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

constexpr float kSpreading = 0.16F;
constexpr float kLongestPush = 0.3F;
constexpr float kLeastArea = 0.02F;

/// From x, y, z to y, z, x.
TUBULA_LANE_FUNCTION Place rolled(Place a) {
  return Place{a[1], a[2], a[0], a[3]};
}

/// `pull` receives the sum of the ways to the neighbours, and the deficit that flows in from them. `gradient`
/// receives six times that of the enclosed volume, and the number of neighbours.
TUBULA_LANE_FUNCTION void sum_ring(std::span<const std::int32_t> ring, const Place* places,
                                   const float* areas, Index id, Place& pull, Place& gradient) {
  const Place self = places[id];
  const float area = areas[id];
  Place arms{};
  Place flows{};
  Place turns{};
  Place previous = places[ring.back()] - self;
  for (const std::int32_t neighbour : ring) {
    const Place arm = places[neighbour] - self;
    arms += arm;
    turns += previous * rolled(arm) - rolled(previous) * arm;
    // Both ends compute the same flow, so no deficit is lost. Thin vessels have small areas, and keep theirs.
    flows += arm * std::min(area, areas[neighbour]);
    previous = arm;
  }
  pull = Place{arms[0], arms[1], arms[2], flows[3]};
  gradient = Place{turns[1], turns[2], turns[0], static_cast<float>(std::ssize(ring))};
}

struct PlaceLanes {
  Lane part[4];
};

TUBULA_LANE_FUNCTION PlaceLanes load_places(const Place* places) {
  PlaceLanes lanes;
  hn::LoadInterleaved4(LaneTag(), reinterpret_cast<const float*>(places), lanes.part[0], lanes.part[1],
                       lanes.part[2], lanes.part[3]);
  return lanes;
}

TUBULA_LANE_FUNCTION void move_vertices(const SmoothingRound& round, Index id, const PlaceLanes& pull,
                                        PlaceLanes gradient) {
  const LaneTag tag;
  const PlaceLanes self = load_places(round.places.data() + id);
  const PlaceLanes before = load_places(round.other_places.data() + id);
  Lane deficit = hn::LoadU(tag, round.deficits.data() + id) + Splat(kSpreading) * pull.part[3];
  Lane squared = Splat(0);
  Lane lowest[3];
  Lane highest[3];
  for (int axis = 0; axis < 3; ++axis) {
    lowest[axis] = hn::LoadU(tag, round.lowest[axis].data() + id);
    highest[axis] = hn::LoadU(tag, round.highest[axis].data() + id);
    // A cap cannot move out, so it counts as having no area, and takes on no deficit.
    Lane& slope = gradient.part[axis];
    slope = IfThenElseZero(lowest[axis] < highest[axis], slope * Splat(1.F / 6));
    squared = MulAdd(slope, slope, squared);
    deficit = NegMulAdd(slope * Splat(0.5F), self.part[axis] - before.part[axis], deficit);
  }
  const Lane area = Max(Sqrt(squared), Splat(kLeastArea));
  const Lane per_area = Splat(1) / area;
  const Lane push =
      Clamp(Splat(round.correction) * deficit * per_area, Splat(-kLongestPush), Splat(kLongestPush)) *
      per_area;
  const Lane share = Splat(round.pull) / gradient.part[3];
  Lane swept = Splat(0);
  Lane next[3];
  for (int axis = 0; axis < 3; ++axis) {
    const Lane move = MulAdd(pull.part[axis], share, gradient.part[axis] * push);
    next[axis] = Clamp(self.part[axis] + move, lowest[axis], highest[axis]);
    swept = MulAdd(gradient.part[axis], next[axis] - self.part[axis], swept);
  }
  hn::StoreInterleaved4(next[0], next[1], next[2], (deficit - swept) * per_area, tag,
                        reinterpret_cast<float*>(round.other_places.data() + id));
  hn::StoreU(area, tag, round.next_areas.data() + id);
  hn::StoreU(NegMulAdd(swept, Splat(0.5F), deficit), tag, round.deficits.data() + id);
}

void advance_vertices(const SurfaceNet& net, const SmoothingRound& round, Index begin, Index end) {
  Place pulls[SmoothingRound::kBatch] = {};
  Place gradients[SmoothingRound::kBatch];
  std::fill_n(gradients, SmoothingRound::kBatch, Place{0, 0, 0, 1});
  for (Index first = begin; first < end; first += SmoothingRound::kBatch) {
    const Index count = std::min(SmoothingRound::kBatch, end - first);
    for (Index i = 0; i < count; ++i)
      sum_ring(net.ring(first + i), round.places.data(), round.areas.data(), first + i, pulls[i],
               gradients[i]);
    for (Index i = 0; i < count; i += kLanes)
      move_vertices(round, first + i, load_places(pulls + i), load_places(gradients + i));
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(advance_vertices);

void run_round(const Context& context, const SurfaceNet& net, const SmoothingRound& round) {
  static_assert(SurfaceNet::kPiece % SmoothingRound::kBatch == 0);
  parallel_for(context, net.size(), SurfaceNet::kPiece, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(advance_vertices)(net, round, begin, end);
  });
}

}  // namespace tubula
#endif
