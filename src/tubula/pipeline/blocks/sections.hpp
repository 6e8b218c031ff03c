#pragma once

#include "tubula/filters/section.hpp"
#include "tubula/pipeline/blocks/tasks.hpp"

namespace tubula::blocks {

/// What `prepare_sections` makes of the given mask, except that its cuts are sent to the workers. `job` must
/// outlive it.
SectionImage remote_sections(Job& job);

}  // namespace tubula::blocks
