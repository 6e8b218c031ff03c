#pragma once

// How a chain of stages gets through a volume whose intermediate images do not fit. Those then rest on the
// host, in temporary files if need be. Passes with much arithmetic take them through the device in tiles, and
// the others read them where they are.

#include <functional>

#include "tubula/compute/tiling.hpp"

namespace tubula {

/// A CPU context whose large allocations do not count against the budget of `context`: where there is a
/// budget, or the host is short of memory, they rest in temporary files.
Context overflow_context(const Context& context);

/// For work on whole images on the host: the context itself if it is an overflow context, else a new one.
Context host_context(const Context& context);

bool is_overflow(const Context& context);

/// The context that an overflow context was made for. Any other stands for itself.
const Context& computing_context(const Context& context);

/// For a loop that jumps through an image on an overflow context faster than its resident pages are watched.
void trim_overflow(const Context& context);

/// Runs `chain` on `context` if `whole_bytes` fit there, and otherwise on its overflow context. `needs`
/// bounds the chain's tiled passes over floats. If their smallest tiles do not fit, the error names the least
/// that would do.
void run_chain(const Context& context, std::size_t whole_bytes, const TileNeeds& needs,
               const std::function<void(const Context&)>& chain);

/// One of a chain's passes. `work` gets the whole image, and on an overflow context its tiles, several at a
/// time. The image that it returns, if any, ends on the context's device.
Image chain_pass(const Context& context, const Image& floats, const TileNeeds& needs,
                 const ProgressSpan& span, const std::function<Image(const Tile&)>& work);

}  // namespace tubula
