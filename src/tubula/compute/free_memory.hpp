#pragma once

#include <cstddef>

namespace tubula {

/// The bytes that this process could still take on the host without swapping, or being ended for passing its
/// container's limit. Where the system does not tell, there is no bound.
std::size_t free_host_memory();

bool host_has_room(std::size_t bytes);

}  // namespace tubula
