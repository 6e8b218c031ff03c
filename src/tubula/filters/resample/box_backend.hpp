#pragma once

#include "tubula/compute/grid.hpp"
#include "tubula/filters/loops.hpp"

namespace tubula {

/// The columns of a row from its first voxel of another value to its last. Empty if it has none.
struct RowSpan {
  int begin;
  int end;
};

template <class Loops>
void find_row_spans(const Loops& loops, const Grid<const float>& image, const VoxelBox& box, float value,
                    RowSpan* spans) {
  const Index3 size = box.size();
  loops.for_each("find padding", size.y * size.z, [=] TUBULA_LOOP_BODY(Index number) {
    const float* row = image.row(box.begin.y + number % size.y, box.begin.z + number / size.y);
    RowSpan span{static_cast<int>(box.begin.x), static_cast<int>(box.end.x)};
    while (span.begin < span.end && row[span.begin] == value) ++span.begin;
    while (span.begin < span.end && row[span.end - 1] == value) --span.end;
    spans[number] = span;
  });
}
TUBULA_LOOPS_ON_GPU(find_row_spans);

void copy_box_cuda(const Context& context, const Grid<const float>& source, const Index3& first, float shift,
                   const Grid<float>& target);

}  // namespace tubula
