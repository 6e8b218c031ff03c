#include "tubula/navigate/register/registration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr struct RegistrationParameters {
  double wall_distance_mm = 10;  ///< Typical, to weigh a shift against a turn.
  double settled_cells = 0.4;    ///< A step that moves the picture less ends the fit,
  double settled_gain = 0.1;     ///< if it explains less than this share.
  double max_shift_mm = 2.0;     ///< The derivatives hold over a few cells.
  double max_turn_rad = 0.2;
  double stencil_deviations = 2.5;  ///< The step of the mutual information's differences.
} kRegistration;

double inner(const Terms& a, const Terms& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Terms times(const TermMatrix& matrix, const Terms& terms) {
  Terms product;
  for (int i = 0; i < term::count; ++i) product[i] = inner(matrix[i], terms);
  return product;
}

/// How far a state lies from another, in the terms of a step.
Terms offset_from(const ViewState& origin, const ViewState& state) {
  const Vec3 shift = origin.pose.to_camera(state.pose.position - origin.pose.position);
  const Vec3 turn = turn_between(origin.pose, state.pose);
  Terms offset{shift.x, shift.y, shift.z, turn.x, turn.y, turn.z};
  for (int i = kPoseTerms; i < term::count; ++i) offset[i] = state.light[i] - origin.light[i];
  return offset;
}

double squared_mahalanobis(const Candidate& candidate, const ViewState& state) {
  const Terms offset = offset_from(candidate.expected, state);
  return inner(offset, times(*candidate.precision, offset));
}

Vec3 shift_of(const Terms& step) {
  return {step[term::shift], step[term::shift + 1], step[term::shift + 2]};
}

Vec3 turn_of(const Terms& step) {
  return {step[term::turn], step[term::turn + 1], step[term::turn + 2]};
}

Terms scaled(Terms terms, double factor) {
  for (double& value : terms) value *= factor;
  return terms;
}

/// A step that is so small, for the grid's cells, ends the fit.
bool is_slight(const FrameGrid& frame, const Terms& step) {
  return (norm(shift_of(step)) / kRegistration.wall_distance_mm + norm(turn_of(step))) * frame.lens.fx <
         kRegistration.settled_cells;
}

/// Six steps that the frame tells apart independently, and equally well.
std::array<Terms, kPoseTerms> stencil_for(const Candidate& candidate) {
  TermMatrix curvature = candidate.evidence;
  for (int a = 0; a < kPoseTerms; ++a) {
    for (int b = 0; b <= a; ++b) curvature[a][b] += (*candidate.precision)[a][b];
  }
  const TermMatrix whitening = inverse(curvature, kPoseTerms, Factors::upper);
  std::array<Terms, kPoseTerms> stencil{};
  for (int i = 0; i < kPoseTerms; ++i) stencil[i] = scaled(whitening[i], kRegistration.stencil_deviations);
  return stencil;
}

std::vector<Candidate*> pointers_to(std::span<Candidate> candidates) {
  std::vector<Candidate*> all;
  for (Candidate& candidate : candidates) all.push_back(&candidate);
  return all;
}

}  // namespace

double measurements_in(const FrameGrid& frame) {
  return 2.0 * std::sqrt(frame.usable);
}

Light light_for(double radius) {
  Light light;
  light[term::falloff] = -0.9F;
  light[term::slant] = 0.5F;
  light[term::gain] = static_cast<float>(0.9 * std::log2(radius / 8) + 0.3);
  return light;
}

std::vector<float> Registration::compare(const FrameGrid& frame, const std::vector<ViewState>& states,
                                         bool by_information) {
  // This bounds the memory of a wide search.
  const Index batch = (context_.device() == Device::cuda ? 1 << 19 : 1 << 16) / frame.job.cells + 1;
  const Index each = by_information ? 1 : kProducts;
  const Buffer<float> results(context_, std::ssize(states) * each);
  for (Index first = 0; first < std::ssize(states); first += batch) {
    std::vector<Pose> poses;
    std::vector<Light> host_lights;
    for (Index i = first; i < std::min(first + batch, std::ssize(states)); ++i) {
      poses.push_back(states[i].pose);
      host_lights.push_back(states[i].light);
    }
    const Buffer<Light> lights(context_, host_lights);
    const RayFrames views = wall_.view(poses, frame.lens, {.colour = false, .depth = true, .normals = true});
    MatchJob job = frame.job;
    job.views = static_cast<int>(poses.size());
    job.lights = lights.data();
    job.depth = views.depth.data<float>();
    job.normals = views.normals.data<float>();
    if (by_information) {
      TUBULA_DISPATCH(share_information, context_, job, results.data() + first);
    } else {
      TUBULA_DISPATCH(sum_products, context_, job, results.data() + first * each);
    }
  }
  renders_ += std::ssize(states);
  return results.to_vector(context_);
}

Pose Registration::moved(const Pose& pose, const Terms& step) const {
  Pose next = pose.moved(shift_of(step), turn_of(step));
  next.position = wall_.slide(pose.position, next.position);
  return next;
}

void Registration::take_step(const FrameGrid& frame, const float* products, bool hold_pose,
                             Candidate& candidate) const {
  // The noise is not known beforehand: it is taken to be as large as what is left unexplained.
  const double energy = products[kProducts - 1] + frame.noise;
  const double effective_samples = measurements_in(frame);
  const TermMatrix& precision = *candidate.precision;
  const Terms pull = times(precision, offset_from(candidate.expected, candidate.state));
  TermMatrix curvature;
  Terms push;
  Terms downhill;
  for (int a = 0; a < term::count; ++a) {
    for (int b = 0; b <= a; ++b) {
      candidate.evidence[a][b] = candidate.evidence[b][a] = *products++ * effective_samples / energy;
      curvature[a][b] = candidate.evidence[a][b] + precision[a][b];
    }
  }
  for (int a = 0; a < term::count; ++a) {
    push[a] = products[a] * effective_samples / energy;
    downhill[a] = push[a] - pull[a];
    if (hold_pose && a < kPoseTerms) curvature[a][a] *= 1e9;
  }
  Terms step = solve(curvature, downhill);

  step = scaled(step, 1 / std::max({1.0, norm(shift_of(step)) / kRegistration.max_shift_mm,
                                    norm(turn_of(step)) / kRegistration.max_turn_rad}));
  if (!std::isfinite(inner(step, step))) step = {};
  const double gained =
      (2 * inner(step, push) - inner(step, times(candidate.evidence, step))) / effective_samples;

  ViewState& state = candidate.state;
  state.pose = moved(state.pose, step);
  for (int i = kPoseTerms; i < term::count; ++i) state.light[i] += static_cast<float>(step[i]);
  candidate.misfit = energy / (frame.energy + frame.noise) * std::clamp(1 - gained, 0.3, 1.0);
  candidate.cost = std::log(candidate.misfit) + squared_mahalanobis(candidate, state) / effective_samples;
  candidate.settled = is_slight(frame, step) && gained < kRegistration.settled_gain;
}

void Registration::fit_shading(const FrameGrid& frame, std::span<Candidate> candidates, int most_steps,
                               bool hold_pose) {
  std::vector<Candidate*> moving = pointers_to(candidates);
  for (int round = 0; round < most_steps && !moving.empty(); ++round) {
    std::vector<ViewState> states;
    states.reserve(moving.size());
    for (const Candidate* candidate : moving) states.push_back(candidate->state);
    const std::vector<float> products = compare(frame, states, false);
    parallel_for(context_, std::ssize(moving), 32, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) take_step(frame, &products[i * kProducts], hold_pose, *moving[i]);
    });
    std::erase_if(moving, [](const Candidate* candidate) { return candidate->settled; });
  }
}

void Registration::fit_information(const FrameGrid& frame, std::span<Candidate> candidates, int most_steps) {
  constexpr int kViews = 1 + 2 * kPoseTerms;
  // That tells the exposure, and how far to look in each direction.
  fit_shading(frame, candidates, 1, true);
  std::vector<Candidate*> moving = pointers_to(candidates);
  for (int round = 0; round < most_steps && !moving.empty(); ++round) {
    std::vector<ViewState> states;
    for (const Candidate* candidate : moving) {
      Light light = light_for(1);
      light[term::gain] = candidate->state.light[term::gain];
      states.push_back({candidate->state.pose, light});
      for (const Terms& step : stencil_for(*candidate)) {
        for (const double sign : {-1, 1})
          states.push_back({moved(candidate->state.pose, scaled(step, sign)), light});
      }
    }
    const std::vector<float> information = compare(frame, states, true);
    for (std::size_t i = 0; i < moving.size(); ++i) {
      Candidate& candidate = *moving[i];
      const auto cost = [&](int view) {
        return squared_mahalanobis(candidate, {states[i * kViews + view].pose, candidate.expected.light}) -
               2 * 2.0 * measurements_in(frame) * information[i * kViews + view];
      };
      // A parabola along each direction.
      Terms step{};
      int view = 1;
      for (const Terms& direction : stencil_for(candidate)) {
        const double fall = cost(view) - cost(view + 1);
        const double bend = cost(view) + cost(view + 1) - 2 * cost(0);
        const double length = fall / std::max({2 * bend, std::abs(fall), 1e-9});
        for (int k = 0; k < kPoseTerms; ++k) step[k] += direction[k] * length;
        view += 2;
      }
      candidate.state.pose = moved(candidate.state.pose, step);
      candidate.settled = is_slight(frame, step);
    }
    std::erase_if(moving, [](const Candidate* candidate) { return candidate->settled; });
  }
}

}  // namespace tubula
