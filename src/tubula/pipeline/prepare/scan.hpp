#pragma once

// The first step of the pipeline: an image, prepared for any segmenter.

#include <string>
#include <vector>

#include "tubula/pipeline/analyze.hpp"
#include "tubula/pipeline/prepare/region.hpp"
#include "tubula/segment/tissue/hounsfield.hpp"

namespace tubula {

/// Throws an input error for a spacing that no scanner gives, and with which the work would have no end.
void check_spacing(const Geometry& geometry);

/// A 2D graph has no z, so a slice that is not axial is measured in its own plane, with a warning.
Image placed_for_measuring(const Image& image, std::vector<std::string>& warnings);

class Scan {
 public:
  /// `settings` are the options so far. A segmenter enters what it chooses in them.
  Scan(const Context& context, const Image& image, AnalyzeOptions& settings,
       std::vector<std::string>& warnings);

  const Context& context() const { return context_; }
  AnalyzeOptions& settings() const { return settings_; }
  void warn(std::string warning) const { warnings_.push_back(std::move(warning)); }

  /// As it was given, but placed for measuring.
  const Image& image() const { return image_; }
  const Region& region() const { return region_; }

  /// Takes a mask on the image's grid for the region.
  void restrict_to(const Image& mask) {
    region_ = Region(context_, mask, image_.geometry(), image_.geometry());
  }
  /// Makes `read` give the whole image.
  void keep_padding();

  /// The grey values as floats on the context's device: in canonical orientation, without padding, with dark
  /// vessels made bright, and a CT in Hounsfield units. They are made anew, so that no one need hold them.
  Image read();

  /// These are known after `read`.
  const Hounsfield& hounsfield() const { return hounsfield_; }
  /// The volume or area in which vessels are sought, or 0 for the whole image.
  double examined() const;

  /// A mask on the image's grid or on a box of the canonical one, as a host mask on the image's.
  Image stored(const Image& mask) const;
  /// The same for uint8 labels on the host, on a box of the canonical grid.
  Image stored_labels(const Image& labels) const;

 private:
  const Context& context_;
  AnalyzeOptions& settings_;
  std::vector<std::string>& warnings_;
  Image image_;
  Region region_;
  std::optional<VoxelBox> box_;
  Hounsfield hounsfield_;
};

}  // namespace tubula
