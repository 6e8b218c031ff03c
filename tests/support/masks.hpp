#pragma once

// Masks to test with, and plain definitions of their topology.

#include <array>
#include <cstdint>
#include <vector>

#include "tubula/filters/label.hpp"

namespace tubula::test {

/// A uint8 mask in which each voxel is set with the given chance, to some value in 1..255.
Image random_mask(const Geometry& geometry, double chance, unsigned seed);

/// The steps from a voxel to its neighbours.
std::vector<Index3> neighbour_steps(Connectivity connectivity);

/// Numbers the pieces of a uint8 host mask in raster order, by flood fill.
std::vector<std::uint32_t> flood_labels(const Image& mask, Connectivity connectivity);

/// The unset voxels of a uint8 host mask, in a frame of one set voxel along each of its two or three axes.
Image framed_background(const Image& mask);

/// Corners less edges plus faces less cubes, of the set voxels as closed cubes.
Index euler_number(const Image& mask);

/// The numbers of components, loops and cavities of a uint8 host mask. The holes of a 2D mask are loops.
std::array<Index, 3> betti_numbers(const Image& mask);

/// There are 48 ways to store a 3D host image, and 8 for a 2D one. Order 0 is the image's own.
int storage_order_count(const Image& image);
Image stored_in_order(const Image& image, int order);
std::vector<Image> every_storage_order(const Image& image);

}  // namespace tubula::test
