#pragma once

#include "tubula/filters/smooth/pyramid.hpp"
#include "tubula/pipeline/segmentation.hpp"
#include "tubula/segment/learned/learned.hpp"
#include "tubula/segment/tubes/tubes.hpp"

namespace tubula {

/// Confirmed tubes, and the lumen that grows from them.
Segmentation segment_angiogram(Scan& scan);

/// All that stands out from the local background of an optical stack.
Segmentation segment_microscopy(Scan& scan);

/// One of those two, by what the tubes look like.
Segmentation segment_angiogram_or_microscopy(Scan& scan);

/// All that stands out from the tissue of the liver, with the trunks outside it.
Segmentation segment_liver(Scan& scan);

/// As `segment_angiogram`, for a preset that keeps its own name and needs no contrast agent.
Segmentation segment_tubes(Scan& scan);

/// Those within the lungs.
Segmentation segment_lung(Scan& scan);

Segmentation segment_airways(Scan& scan);

/// Gives a bronchial tree its names, its walls, and views of the CT.
void describe_airways(Scan& scan, Analysis& analysis);

/// For the measures of a chest.
void warn_of_thick_slices(const Scan& scan);

/// The scale of the thinnest vessels that a fundus model knows, in its pixels.
inline constexpr double kFundusSigma = 1.6;

/// By the embedded network, by `AnalyzeOptions::model`, or as `AnalyzeOptions::mask` has it.
Segmentation segment_fundus(Scan& scan);

/// That, if the image is a photograph of the fundus.
std::optional<Segmentation> segment_if_fundus(Scan& scan);

Segmentation segment_with_model(Scan& scan);

/// The first half of `segment_angiogram`.
struct TubeSearch {
  Segmentation found;  ///< It has no lumen yet.
  Index crests = 0;    ///< How many ridge points there were, over all scales.
  TubePieces pieces;   ///< Those that rays confirm and the limits admit.
  std::vector<double> sigmas;
  std::optional<Pyramid> pyramid;
  std::optional<int> optical_axis;
  bool lacks_contrast_agent = false;
};

TubeSearch search_tubes(Scan& scan);

/// Takes `AnalyzeOptions::mask`, which is a lumen as `thin_mask` takes it, on the image's grid.
Segmentation segment_as_given(Scan& scan);

/// The same for any such lumen, which may be in canonical orientation.
Segmentation fit_to_lumen(Scan& scan, const Image& lumen);

}  // namespace tubula
