#pragma once

// How a local stage gets through a volume of any size. The stage says what it needs and writes its work for
// one tile; the tile is the whole volume if that fits.
//
//     const Tiling tiling(context, {image}, {.stage = "blur", .halo = {8, 8, 8}, .working_bytes = 4,
//     .output_bytes = 4}); Image blurred = tiling.stitch({image}, [&](const Tile& tile) {
//       Image output = tile.make_output(PixelType::float32);
//       blur(tile.context, tile.inputs[0], output);
//       return std::vector{output};
//     })[0];
//
// The work must
// - do everything on `tile.context`, and keep nothing on its device after it returns;
// - treat the tile as an image of its own. Its edges are the volume's, or lie a halo away from the core;
// - count only voxels of the core in sums, maxima and lists. The cores cover each voxel once;
// - be safe to run for several tiles at once, in any order.
// A stage that it calls in turn runs whole, and its memory is part of `working_bytes`.
//
// A whole-image quantity takes a pass of its own: `collect` it, combine the list, then `stitch`. If
// `whole()`, one pass may do both. An image that only the next pass reads is `Stitched::intermediate`.
//
// Given an overflow context (overflow.hpp), a tiling computes on the context behind it, and leaves its
// results on the overflow context.

#include <cstddef>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/compute/progress.hpp"
#include "tubula/compute/tiling/layout.hpp"

namespace tubula {

struct TileWorker;

/// Upper bounds, over all passes of a stage.
struct TileNeeds {
  std::string stage;              ///< Its name in progress reports and errors.
  Index3 halo;                    ///< How many voxels away the input still matters to a result.
  std::size_t working_bytes = 0;  ///< Per voxel of a tile, besides its inputs and outputs.
  std::size_t output_bytes = 0;   ///< Per voxel, of all images from `Tile::make_output`.
  /// What a tile of this size allocates on top of that, such as counters and `smoothing_scratch`. It may be
  /// unset, and must not fall as the size grows.
  std::function<std::size_t(const Index3& size)> scratch_bytes;
  /// Outputs of one pass are the inputs of the next, so a tile keeps room for inputs as large as they are.
  bool iterated = false;

  /// The memory of a tile of this size, whose inputs and outputs take `image_bytes` a voxel.
  std::size_t bytes_for(const Index3& size, std::size_t image_bytes) const {
    return static_cast<std::size_t>(size.x * size.y * size.z) * (working_bytes + image_bytes) +
           (scratch_bytes ? scratch_bytes(size) : 0);
  }
};

struct Tile {
  const Context& context;
  /// The core and its halo, on the context's device, at their place in the world. A tile of a 3D image is 3D.
  std::vector<Image> inputs;
  VoxelBox core;  ///< In the tile's voxels. Along an axis that is cut, it is at least 4 wide.
  Index3 offset;  ///< Added to a voxel of the tile, it gives that of the volume.
  Index number;
  /// Takes the fraction of this tile's work that is done, and throws if the stage is to stop.
  std::function<void(double)> report;
  bool outputs_count;  ///< Against the budget. Those of a whole volume on the host do not.

  /// An image on the tile's grid and device.
  Image make_output(PixelType type, int channels = 1, Fill fill = Fill::zeros) const;
};

/// An intermediate image counts as working memory, so that under a budget it rests in a temporary file.
enum class Stitched { result, intermediate };

/// Whether so many more bytes fit the context's device and budget.
bool has_room(const Context& context, std::size_t bytes);

/// Throws the error of a `Tiling` unless the smallest tiles of any volume fit, with so many bytes of input a
/// voxel.
void require_room_for_tiles(const Context& context, const TileNeeds& needs, std::size_t input_bytes);

/// The same for a volume of this size, and for the budget alone, whatever is held now.
void require_budget(const Context& context, const Index3& size, const TileNeeds& needs,
                    std::size_t input_bytes);

class Tiling {
 public:
  /// Plans for `inputs`, which share a grid and may be on any device, and for the memory that is free now. If
  /// not even the smallest tiles fit, it throws a resource error that names the least memory that would do.
  Tiling(const Context& context, const std::vector<Image>& inputs, TileNeeds needs);
  Tiling(const Tiling&) = delete;
  Tiling& operator=(const Tiling&) = delete;
  ~Tiling();

  bool whole() const { return layout_.count() == 1; }
  Index tile_count() const { return layout_.count(); }

  /// The image where passes read it. Each pass moves its inputs there, so this saves copies between passes.
  Image place(const Image& image) const;

  using ImageWork = std::function<std::vector<Image>(const Tile&)>;

  /// One pass over `inputs`, which are like those planned for. Every tile returns the same kinds of image on
  /// its own grid; an empty one stays empty. If `whole()`, those are the result, on the context's device. If
  /// not, their cores are put together on the host.
  std::vector<Image> stitch(const std::vector<Image>& inputs, const ImageWork& work,
                            const ProgressSpan& span = {}, Stitched purpose = Stitched::result) const;

  /// One pass that gives what `work` returned for each tile, in the order of the tiles. That order is the
  /// same on every run, but another budget cuts other tiles: sort lists of voxels. To get images too,
  /// `stitch`, and fill slot `tile.number` of a list of `tile_count()`.
  template <class Work, class Result = std::invoke_result_t<Work, const Tile&>>
  std::vector<Result> collect(const std::vector<Image>& inputs, const Work& work,
                              const ProgressSpan& span = {}) const {
    static_assert(!std::is_same_v<Result, bool>, "threads cannot share a vector of bool");
    std::vector<Result> results(tile_count());
    const auto keep = [&](const Tile& tile) {
      results[tile.number] = work(tile);
      return std::vector<Image>{};
    };
    stitch(inputs, keep, span);
    return results;
  }

 private:
  std::size_t stitched_bytes() const;
  void plan_tiles(std::size_t input_bytes, std::size_t whole_bytes);
  std::vector<Image> stitch_tiles(const std::vector<Image>& host_inputs, const ImageWork& work,
                                  const std::function<void(double)>& publish, bool to_overflow) const;

  Context context_;
  Context overflow_;
  bool results_overflow_;
  TileNeeds needs_;
  TileLayout layout_;
  std::vector<TileWorker> workers_;
};

}  // namespace tubula
