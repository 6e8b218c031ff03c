#pragma once

#include "tubula/phantom/random.hpp"
#include "tubula/phantom/shapes.hpp"

namespace tubula {

/// Adds plates inside `room` that pass close to the anatomy's vessels without touching any.
void add_bones(Anatomy& anatomy, const Box& room, Random random);

/// Adds balls inside `room`, clear of the bones and of each other. The first and the sixth touch a vessel.
void add_lesions(Anatomy& anatomy, const Box& room, int count, Random random);

}  // namespace tubula
