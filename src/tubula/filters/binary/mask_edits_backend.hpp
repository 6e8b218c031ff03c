#pragma once

#include <cstdint>

#include "tubula/filters/binary/bits.hpp"
#include "tubula/filters/loops.hpp"

namespace tubula {

struct MaskEdit {
  enum class Kind { read, set, intersect };
  Kind kind;
  Index count;
  std::uint8_t* target;
  const std::uint8_t* source;
  const Index* offsets;
};

template <class Loops>
void edit_mask(const Loops& loops, const MaskEdit& edit) {
  switch (edit.kind) {
    case MaskEdit::Kind::read:
      return loops.for_each("read voxels", edit.count,
                            [=] TUBULA_LOOP_BODY(Index i) { edit.target[i] = edit.source[edit.offsets[i]]; });
    case MaskEdit::Kind::set:
      return loops.for_each("set voxels", edit.count, [=] TUBULA_LOOP_BODY(Index i) {
        store_relaxed<std::uint8_t>(edit.target[edit.offsets[i]], 1);
      });
    case MaskEdit::Kind::intersect:
      return loops.for_each("intersect masks", edit.count,
                            [=] TUBULA_LOOP_BODY(Index i) { edit.target[i] &= edit.source[i]; });
  }
}

void edit_mask_cuda(const Context& context, const MaskEdit& edit);

}  // namespace tubula
