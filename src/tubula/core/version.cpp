#include "tubula/core/version.hpp"

namespace tubula {

std::string_view version() {
  return TUBULA_VERSION;
}

}  // namespace tubula
