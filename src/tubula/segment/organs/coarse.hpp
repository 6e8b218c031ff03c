#pragma once

#include <cstdint>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/filters/binary/bit_mask.hpp"

namespace tubula::organs {

using Mask = UnsetVector<std::uint8_t>;
using Field = UnsetVector<float>;

struct Pieces {
  UnsetVector<std::uint32_t> numbers;  ///< Of each cell, from 1. 0 outside the mask.
  std::vector<double> volumes;         ///< By number, in ml.
};

/// A CT in cells of a few millimetres on the host, and the shapes in it. Lengths are in mm, and its axes
/// point left, back and up.
class CoarseScan {
 public:
  /// `floats` is in canonical orientation, on the context's device.
  CoarseScan(const Context& context, const Image& floats);

  const Context& host() const { return host_; }
  const Geometry& geometry() const { return geometry_; }
  const Field& values() const { return values_; }
  Index count() const { return geometry_.voxel_count(); }
  /// In ml.
  double cell_volume() const {
    return geometry_.spacing.x * geometry_.spacing.y * geometry_.spacing.z / 1000;
  }

  Index3 cell(Index at) const { return Grid<const float>{nullptr, geometry_.size}.voxel(at); }
  /// Along the axes, from the first cell.
  Vec3 place(Index at) const { return cell(at).as<double>() * geometry_.spacing; }
  Vec3 to_world(const Vec3& place) const { return geometry_.index_to_world(place / geometry_.spacing); }
  Index cell_at(const Vec3& place) const;
  Vec3 centre_of(const Mask& mask) const;

  /// These three call their function for each cell, on any thread.
  template <class Body>
  void for_each(const Body& body) const {
    parallel_for(host_, count(), kCellsPerTask, [&](Index begin, Index end) {
      const Body local = body;
      for (Index at = begin; at < end; ++at) local(at);
    });
  }

  template <class Test>
  Mask where(const Test& test) const {
    Mask mask(count());
    for_each([test, cells = mask.data()](Index at) { cells[at] = test(at) ? 1 : 0; });
    return mask;
  }

  template <class Value>
  Field field(const Value& value) const {
    Field values(count());
    for_each([value, cells = values.data()](Index at) { cells[at] = static_cast<float>(value(at)); });
    return values;
  }

  /// Whether the scan ends within the organ, by more than a graze.
  bool cuts(const Mask& organ) const;

  /// The cells that are set, in ascending order.
  std::vector<Index> cells_of(const Mask& mask) const;

  /// Calls `visit` with each cell that shares a face.
  template <class Visit>
  void beside(Index at, const Visit& visit) const {
    const Index3 own = cell(at);
    Index stride = 1;
    for (int axis = 0; axis < 3; stride *= geometry_.size[axis++]) {
      if (own[axis] > 0) visit(at - stride);
      if (own[axis] + 1 < geometry_.size[axis]) visit(at + stride);
    }
  }

  /// It shares the values, which must outlive it.
  Image image_of(const Field& field) const;
  /// The cells that a uint8 mask of any grid with these axes fills by more than `share`.
  Mask filled_by(const Image& mask, float share) const;
  /// A smooth outline of the mask, as uint8 on such a grid and on the context's device.
  Image on_grid(const Mask& mask, const Geometry& grid) const;

  Field smoothed(const Field& field, const Vec3& sigma) const;
  Field smoothed(const Field& field, double sigma) const { return smoothed(field, {sigma, sigma, sigma}); }
  /// The grey closing by a cube of three cells.
  Field without_valleys(Field field) const;

  /// The distance of each set cell from the nearest unset one, and the reverse.
  Field depths(const Mask& mask) const;
  Field distances(const Mask& mask) const;
  Mask eroded(const Mask& mask, double radius) const;
  Mask dilated(const Mask& mask, double radius) const;
  Mask opened(const Mask& mask, double radius) const { return dilated(eroded(mask, radius), radius); }
  Mask closed(const Mask& mask, double radius) const;
  /// With the holes of each axial slice.
  Mask filled_by_slice(const Mask& mask) const;
  Mask filled(const Mask& mask) const;
  Pieces pieces(const Mask& mask) const;
  /// Spreads the values that are not 0 through `room`, by so many cells at most.
  void spread(Mask& labels, const Mask& room, int steps) const;

 private:
  static constexpr Index kCellsPerTask = 8192;

  template <class T>
  UnsetVector<T> values_of(const Image& host_image) const;
  Image grown(const Image& mask, double radius, BitsFor growing) const;

  Context context_;
  Context host_;
  Geometry geometry_;
  Field values_;
};

}  // namespace tubula::organs
