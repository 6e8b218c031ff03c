#pragma once

#include "support/tubes.hpp"

namespace tubula::test {

/// A drawn photograph of the fundus: an orange disc that dims toward its rim, with darker vessels.
struct Fundus {
  Index width = 420;
  Index height = 400;
  Vec3 centre{208, 201, 0};
  double radius = 190;
  double surround = 0;
  double noise = 1.5;
  Tubes vessels;
  /// Adds a tab on the rim, lines of text in a corner and a solid label in another.
  bool marked = false;

  /// uint8 RGB.
  Image draw() const;
};

}  // namespace tubula::test
