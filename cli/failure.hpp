#pragma once

#include "tubula/core/error.hpp"

namespace tubula::cli {

/// The exception that is being handled, as the user is told of it.
Error current_error();

}  // namespace tubula::cli
