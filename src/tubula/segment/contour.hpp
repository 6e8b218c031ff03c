#pragma once

// Active contours: Chan and Vese (IEEE TIP 10(2), 2001), and Caselles, Kimmel and Sapiro (IJCV 22(1), 1997).
// The field is relaxed to 0..1, after Chan, Esedoglu and Nikolova (SIAM J Appl Math 66(5), 2006).

#include <optional>
#include <string>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula {

enum class ContourMethod {
  chan_vese,  ///< Parts the region's grey value from that of its surroundings, along a short outline.
  snake,      ///< The geodesic active contour: inflates, and settles on the steepest edge.
};

struct ContourOptions {
  ContourMethod method = ContourMethod::chan_vese;
  /// The contour advances over grey values above this, on a scale from the surroundings' (0) to the region's
  /// (1). Lower takes more. Unset is 0.5 for Chan-Vese and 0.4 for the snake, which edges stop sooner.
  std::optional<double> level;
  double smoothness = 1;  ///< Scales the cost of the outline's length. Higher keeps it out of narrow gaps.
};

/// What the contour from one seed ended with.
struct ContourRegion {
  double inside = 0;   ///< The grey value of the region.
  double outside = 0;  ///< That of its surroundings.
  Index voxels = 0;
  bool settled = true;  ///< False if it still moved when its steps ran out.
};

struct Contour {
  Image mask;  ///< The union of the regions: uint8 0 and 1 on the input's grid, on the host.
  Index voxels = 0;
  double level = 0;                    ///< The one used.
  std::vector<ContourRegion> regions;  ///< One per seed.
  std::vector<std::string> warnings;   ///< Each names its seed.
};

/// Grows an active contour from each seed, a point in the patient frame, in a 2D or 3D image. A region may be
/// brighter or darker than its surroundings. Only a box around it is read. Colour becomes luminance, and NaN
/// and infinite voxels count as 0. A seed outside the image, or in an image of one value, is an input error.
Contour contour(const Context& context, const Image& image, const std::vector<Vec3>& seeds,
                const ContourOptions& options = {});

}  // namespace tubula
