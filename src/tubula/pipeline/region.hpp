#pragma once

#include <vector>

#include "tubula/graph/network.hpp"
#include "tubula/segment/tubes.hpp"

namespace tubula {

/// The part of an image that `AnalyzeOptions::within` marks, or all of it if that is empty.
class Region {
 public:
  /// `stored` is the image's geometry, and `placed` the one in which it is measured.
  Region(const Context& context, const Image& within, const Geometry& stored, const Geometry& placed);

  /// Its volume or area, or 0 if it is the whole image.
  double size() const { return size_; }

  void keep_inside(TubePieces& pieces) const;
  /// Ends each path where it leaves the region.
  void keep_inside(Network& network) const;
  /// `mask` is uint8, on the host, and stored like the image.
  void keep_inside(Image& mask) const;

 private:
  /// `place` is measured along the canonical axes.
  bool contains(const Vec3f& place) const;

  Context host_;
  Image mask_;
  Geometry canonical_;
  double size_ = 0;
};

}  // namespace tubula
