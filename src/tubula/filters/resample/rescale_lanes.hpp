// The back end defines, before it includes this: `for_each_lane`, `columns_from`, `gather`, `load_values` and
// `store_values`.

TUBULA_LANES_BEGIN

template <class Source, class Target>
void rescale_rows(const Context& context, const RowRescaling& pass, const Source* source, Target* target) {
  const AxisMapping axis = pass.axis;
  const Index length = pass.length;
  for_each_lane(
      context, length, pass.sheets * axis.new_size, TUBULA_AT_LANE(Index x, Index row) {
        const Source* sheet = source + row / axis.new_size * axis.old_size * length + x;
        const float from = axis.start() + static_cast<float>(row % axis.new_size) * axis.step;
        const float to = from + axis.footprint();
        Lane sum = Splat(0);
        for (int old = static_cast<int>(floorf(from)); static_cast<float>(old) < to; ++old) {
          const float share =
              std::min(static_cast<float>(old + 1), to) - std::max(static_cast<float>(old), from);
          sum = MulAdd(load_values(sheet + std::clamp(old, 0, axis.old_size - 1) * length, length - x),
                       Splat(share), sum);
        }
        store_values(sum * Splat(1 / axis.footprint()), target + row * length + x, length - x);
      });
}

void rescale_across(const Context& context, const RowRescaling& pass, const Image& source, Image& target) {
  if (source.type() == PixelType::uint8)
    return rescale_rows(context, pass, source.data<std::uint8_t>(), target.data<float>());
  if (target.type() == PixelType::uint8)
    return rescale_rows(context, pass, source.data<float>(), target.data<std::uint8_t>());
  rescale_rows(context, pass, source.data<float>(), target.data<float>());
}

void rescale_along(const Context& context, const AxisMapping& axis, const Image& source, int channel,
                   Image& target) {
  const float* values = source.data<float>() + channel;
  const Index channels = source.channels();
  float* result = target.data<float>();
  for_each_lane(
      context, axis.new_size, target.geometry().voxel_count() / axis.new_size,
      TUBULA_AT_LANE(Index x, Index row) {
        const Lane from = MulAdd(columns_from(x), Splat(axis.step), Splat(axis.start()));
        Lane column = Floor(from);
        Lane sum = Splat(0);
        for (int tap = 0; static_cast<float>(tap) < axis.footprint() + 1; ++tap) {
          const Lane next = column + Splat(1);
          const Lane share = Max(Min(next, from + Splat(axis.footprint())) - Max(column, from), Splat(0));
          const Lane inside = Min(Max(column, Splat(0)), Splat(static_cast<float>(axis.old_size - 1)));
          sum = MulAdd(gather(values + row * axis.old_size * channels, inside, static_cast<int>(channels)),
                       share, sum);
          column = next;
        }
        store_values(sum * Splat(1 / axis.footprint()), result + row * axis.new_size + x, axis.new_size - x);
      });
}

TUBULA_LANES_END
