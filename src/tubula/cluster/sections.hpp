#pragma once

#include "tubula/cluster/masks.hpp"
#include "tubula/filters/section/section.hpp"

namespace tubula::cluster {

/// What `prepare_sections` makes of a mask, except that its cuts are sent to the workers. `job` must
/// outlive it.
SectionImage remote_sections(Job& job, Mask which);

}  // namespace tubula::cluster
