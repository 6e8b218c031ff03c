#pragma once

#include "tubula/phantom/random.hpp"
#include "tubula/phantom/shapes.hpp"

namespace tubula {

/// Adds plates inside `room` that pass close to the scene's vessels without touching any.
void add_bones(Scene& scene, const Box& room, Random random);

/// Adds balls inside `room`, clear of the bones and of each other. The first and the sixth touch a vessel.
void add_lesions(Scene& scene, const Box& room, int count, Random random);

}  // namespace tubula
