#include "tubula/compute/overflow.hpp"

#include <algorithm>
#include <utility>

#include "tubula/compute/context_state.hpp"
#include "tubula/compute/memory/spill_files.hpp"
#include "tubula/core/error.hpp"

namespace tubula {

Context overflow_context(const Context& context) {
  const Context::State& original = *context.state();
  std::function<std::size_t()> allowance;
  if (const std::size_t budget = original.options.max_memory; budget != 0) {
    // Tiles on the host draw on the same budget.
    allowance = [budget, tiles = original.gpu ? nullptr : original.memory] {
      return budget - std::min<std::size_t>(tiles ? tiles->held.load() : 0, budget);
    };
  }
  Context::State state{.options = original.options, .pool = original.pool};
  state.options.device = Device::cpu;
  state.options.max_memory = 0;
  state.overflow =
      std::make_shared<Overflow>(Overflow{context, std::make_shared<SpillFiles>(std::move(allowance))});
  return Context::State::adopt(context, std::move(state));
}

Context host_context(const Context& context) {
  return is_overflow(context) ? context : overflow_context(context);
}

bool is_overflow(const Context& context) {
  return context.state()->overflow != nullptr;
}

const Context& computing_context(const Context& context) {
  return is_overflow(context) ? context.state()->overflow->computing : context;
}

void trim_overflow(const Context& context) {
  context.state()->overflow->files->trim();
}

void run_chain(const Context& context, std::size_t whole_bytes, const TileNeeds& needs,
               const std::function<void(const Context&)>& chain) {
  if (is_overflow(context)) return chain(context);
  if (has_room(context, whole_bytes)) {
    try {
      return chain(context);
    } catch (const Error& error) {
      // How much the lists of vessel points take is not known beforehand.
      if (error.kind() != ErrorKind::resource) throw;
    }
  }
  require_room_for_tiles(context, needs, sizeof(float));
  chain(overflow_context(context));
}

Image chain_pass(const Context& context, const Image& floats, const TileNeeds& needs,
                 const ProgressSpan& span, const std::function<Image(const Tile&)>& work) {
  if (is_overflow(context)) {
    const auto on_tile = [&](const Tile& tile) { return std::vector{work(tile)}; };
    return Tiling(context, {floats}, needs).stitch({floats}, on_tile, span)[0];
  }
  Image result = work({context, {floats}, {{}, floats.geometry().size}, {}, 0, [](double) {}, true});
  report_progress(context, needs.stage, span.to);
  return result;
}

}  // namespace tubula
