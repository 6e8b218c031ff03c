#pragma once

#include "tubula/filters/smooth/pyramid.hpp"
#include "tubula/pipeline/segmentation.hpp"
#include "tubula/segment/tubes/tubes.hpp"

namespace tubula {

/// Confirmed tubes, and the lumen that grows from them.
Segmentation segment_angiogram(Scan& scan);

/// All that stands out from the local background of an optical stack.
Segmentation segment_microscopy(Scan& scan);

/// One of those two, by what the tubes look like.
Segmentation segment_angiogram_or_microscopy(Scan& scan);

/// All that stands out from the tissue of the scan's region.
Segmentation segment_organ(Scan& scan);

Segmentation segment_airways(Scan& scan);

Segmentation segment_fundus(Scan& scan);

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

/// Whether this is a colour photograph of the fundus. It reads a few thousand pixels of a 2D colour image,
/// and none of any other.
bool is_fundus(const Context& context, const Image& image);

/// Whether a 2D image is red to yellow or shows a round field, as a grey, cropped or framed fundus does.
bool resembles_fundus(const Context& context, const Image& image);

/// Takes `AnalyzeOptions::mask`, which is a lumen as `thin_mask` takes it, on the image's grid.
Segmentation segment_as_given(Scan& scan);

}  // namespace tubula
