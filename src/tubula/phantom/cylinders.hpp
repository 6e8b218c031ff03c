#pragma once

#include "tubula/core/image.hpp"

namespace tubula {

/// The phantom of Ribeiro's dissertation (UFRN, 2011): four tubes along z whose values fall linearly from the
/// axis, on a background of -1000. It is 80x80x30 int16 at 1 mm, on the host.
Image cylinders_phantom();

}  // namespace tubula
