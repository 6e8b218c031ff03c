#include "tubula/segment/tubes/paint.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/segment/tubes/paint_backend.hpp"

namespace tubula {

Image paint(const Context& context, const Image& floats, std::span<const Stroke> strokes) {
  Image mask = allocate_image(context, floats.geometry(), PixelType::uint8, 1, Fill::zeros);
  paint(context, floats, strokes, mask);
  return mask;
}

void paint(const Context& context, const Image& floats, std::span<const Stroke> strokes, Image& mask) {
  if (strokes.empty()) return;
  const PaintTarget target{read_grid<float>(floats), write_grid<std::uint8_t>(mask),
                           floats.geometry().spacing.as<float>()};
  TUBULA_DISPATCH(paint, context, target, Buffer<Stroke>(context, strokes));
}

}  // namespace tubula
