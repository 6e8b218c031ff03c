#include "tubula/navigate/register/lens_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tubula/navigate/register/match_lanes.hpp"

namespace tubula {
namespace {

constexpr struct LensFitParameters {
  double usual_degrees = 82;  ///< Across the picture, without the distortion.
  double narrowest_degrees = 45;
  double widest_degrees = 120;
  double usual_k1 = -0.15;
  double lowest_k1 = -0.5;
  double k2_per_k1_squared = 0.8;  ///< Wide lenses keep near this, and with it the model never folds.
  int most_steps = 12;
  double boldness = 1.5;  ///< The CT's roughness is in the derivatives too, and shortens the steps.
  double longest_step = 0.1;
  double settled_step = 0.002;
  double lens_spread = 0.3;  ///< Of either term, in one step. It holds what the frames leave open.
  double loose_mm = 3;       ///< A pose that was found through another lens may be so far off.
  double loose_rad = 0.2;
} kLensFit;

/// After a frame's own terms come the logarithm of the focal length, k1, and the residual.
constexpr int kFocalTerm = term::count;
constexpr int kLensResidual = term::count + 2;
using LensProducts = SquareMatrix<kLensResidual + 1>;

Camera lens_with(Camera camera, double focal, double k1) {
  const auto focal_of = [&](double degrees) {
    return Camera::with_field_of_view(camera.width, camera.height, degrees).fx;
  };
  camera.fx = camera.fy =
      std::clamp(focal, focal_of(kLensFit.widest_degrees), focal_of(kLensFit.narrowest_degrees));
  k1 = std::clamp(k1, kLensFit.lowest_k1, 0.0);
  camera.distortion = {k1, kLensFit.k2_per_k1_squared * k1 * k1, 0, 0, 0};
  return camera;
}

/// The sums that a fit of the pose has, and those of the lens's terms. They are made on the host.
LensProducts products_of(const Context& context, const Wall& wall, const Camera& camera,
                         const FrameGrid& grid, const ViewState& state) {
  namespace match = scalar::match;
  const RayFrames view =
      wall.view({&state.pose, 1}, grid.lens, {.colour = false, .depth = true, .normals = true});
  const Image depth = to_host(context, view.depth);
  const Image normals = to_host(context, view.normals);
  const std::vector<float> gazes = grid.gazes.to_vector(context);
  const std::vector<float> values = grid.values.to_vector(context);
  MatchJob job = grid.job;
  const Index cells = job.cells;
  job.gaze_x = gazes.data();
  job.gaze_y = gazes.data() + cells;
  job.seen = values.data();
  job.weights = values.data() + cells;
  job.lights = &state.light;
  job.depth = depth.data<float>();
  job.normals = normals.data<float>();

  std::vector<float> planes(kPlanes * cells);
  for (int cell = 0; cell < cells; ++cell) match::light_cells(job, 0, cell, planes.data());
  for (int cell = job.width; cell < cells - job.width; ++cell) match::flow_cells(job, 0, cell, planes.data());

  // Another lens moves each cell's ray along its radius, as the two tilts do when they are mixed so.
  std::vector<float> lens_planes = planes;
  const double k1 = camera.distortion[0];
  const double k2 = camera.distortion[1];
  for (Index cell = 0; cell < cells; ++cell) {
    const double x = job.gaze_x[cell];
    const double y = job.gaze_y[cell];
    const double r2 = x * x + y * y;
    const double outward =
        (x * planes[(term::turn + 1) * cells + cell] - y * planes[term::turn * cells + cell]) / (1 + r2);
    const double by_radius = -outward / (1 + r2 * (3 * k1 + 5 * k2 * r2));
    lens_planes[cell] = static_cast<float>(by_radius * (1 + r2 * (k1 + k2 * r2)));
    lens_planes[cells + cell] =
        static_cast<float>(by_radius * r2 * (1 + 2 * kLensFit.k2_per_k1_squared * k1 * r2));
  }

  LensProducts sums{};
  std::array<float, 3 * (kFocalTerm + kFactors)> factors{};
  for (int cell = 0; cell < cells; ++cell) {
    if (job.weights[cell] == 0) continue;
    match::weigh_cells(job, cell, planes.data(), factors.data(), 1, 3);
    match::weigh_cells(job, cell, lens_planes.data(), &factors[3 * kFocalTerm], 1, 3);
    std::copy_n(&factors[3 * (kFocalTerm + kResidualPlane)], 3, &factors[3 * kLensResidual]);
    for (int a = 0; a <= kLensResidual; ++a) {
      for (int b = 0; b <= a; ++b)
        sums[a][b] += std::inner_product(&factors[3 * a], &factors[3 * a + 3], &factors[3 * b], 0.0F);
    }
  }
  return sums;
}

/// Adds what is left for the lens's terms, when the pose and the light follow them.
void add_eliminated(const LensProducts& sums, double weight, const TermMatrix& precision,
                    SquareMatrix<2>& curvature, std::array<double, 2>& downhill) {
  TermMatrix own = precision;
  std::array<Terms, 2> coupling{};
  for (int a = 0; a < term::count; ++a) {
    for (int b = 0; b <= a; ++b) own[a][b] += weight * sums[a][b];
    for (int i = 0; i < 2; ++i) coupling[i][a] = weight * sums[kFocalTerm + i][a];
  }
  for (int i = 0; i < 2; ++i) {
    const Terms following = solve(own, coupling[i]);
    for (int j = 0; j <= i; ++j)
      curvature[i][j] += weight * sums[kFocalTerm + i][kFocalTerm + j] -
                         std::inner_product(following.begin(), following.end(), coupling[j].begin(), 0.0);
    downhill[i] +=
        weight * (sums[kLensResidual][kFocalTerm + i] -
                  std::inner_product(following.begin(), following.end(), sums[kLensResidual].begin(), 0.0));
  }
}

}  // namespace

Camera usual_lens(Index width, Index height) {
  const Camera pinhole = Camera::with_field_of_view(width, height, kLensFit.usual_degrees);
  return lens_with(pinhole, pinhole.fx, kLensFit.usual_k1);
}

Camera refined_lens(const Context& context, const Wall& wall, Camera camera,
                    std::vector<Sighting> sightings) {
  Registration registration(context, wall);
  for (Sighting& sighting : sightings) {
    add_process_noise(sighting.belief.covariance, Vec3{1, 1, 1} * kLensFit.loose_mm,
                      Vec3{1, 1, 1} * kLensFit.loose_rad);
    // The light has bent to suit the wrong lens too.
    const TermMatrix open = first_belief({}, 1).covariance;
    for (int i = kPoseTerms; i < term::count; ++i) sighting.belief.covariance[i][i] += open[i][i];
  }
  for (int round = 0; round < kLensFit.most_steps; ++round) {
    FramePooler pooler(context, camera);
    const double firmness = 1 / (kLensFit.lens_spread * kLensFit.lens_spread);
    SquareMatrix<2> curvature{{{firmness, 0}, {0, firmness}}};
    std::array<double, 2> downhill{};
    for (Sighting& sighting : sightings) {
      if (!pooler.take(sighting.frame)) continue;
      Candidate candidate = candidate_for(sighting.belief);
      registration.fit_shading(pooler.fine(), {&candidate, 1}, 4);
      sighting.belief.state = candidate.state;
      const LensProducts sums = products_of(context, wall, camera, pooler.fine(), candidate.state);
      const double weight =
          measurements_in(pooler.fine()) / (sums[kLensResidual][kLensResidual] + pooler.fine().noise);
      add_eliminated(sums, weight, *candidate.precision, curvature, downhill);
    }
    const auto [zoom, barrel] = solve(curvature, downhill);
    const double length = std::hypot(zoom, barrel);
    if (!(length > kLensFit.settled_step)) break;
    const double scale = std::min(kLensFit.boldness, kLensFit.longest_step / length);
    camera = lens_with(camera, camera.fx * std::exp(scale * zoom), camera.distortion[0] + scale * barrel);
  }
  return camera;
}

}  // namespace tubula
