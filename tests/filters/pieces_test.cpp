#include "tubula/filters/regions/pieces.hpp"

#include <map>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "support/masks.hpp"

namespace tubula::test::pieces_test {

TUBULA_BACKEND_SUITE(Pieces, both_devices());

TEST_P(Pieces, AgreeWithAFloodFill) {
  for (const Index3& size : {Index3{131, 47, 1}, Index3{64, 9, 1}, Index3{1, 30, 1}}) {
    const Image mask = random_mask({.size = size}, 0.38, 1);
    const Image marks = random_mask({.size = size}, 0.1, 2);
    const Image unset = make_image<std::uint8_t>({.size = size}, [&](Index x, Index y, Index) {
      return mask.data<std::uint8_t>()[y * size.x + x] == 0;
    });
    const std::vector<std::uint32_t> pieces = flood_labels(mask, Connectivity::full);
    const std::vector<std::uint32_t> holes = flood_labels(unset, Connectivity::faces);
    std::map<std::uint32_t, int> piece_size;
    std::map<std::uint32_t, int> piece_marks;
    std::map<std::uint32_t, int> hole_size;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      ++piece_size[pieces[i]];
      ++hole_size[holes[i]];
      piece_marks[pieces[i]] += marks.data<std::uint8_t>()[i];
    }
    std::vector<std::uint8_t> kept;
    std::vector<std::uint8_t> filled;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      kept.push_back(pieces[i] != 0 && piece_size[pieces[i]] >= 4 && piece_marks[pieces[i]] > 0);
      filled.push_back(holes[i] == 0 || hole_size[holes[i]] < 4);
    }
    EXPECT_EQ(values_of<std::uint8_t>(context(), keep_marked_pieces(context(), mask, marks, 4)), kept);
    EXPECT_EQ(values_of<std::uint8_t>(context(), fill_small_holes(context(), mask, 4)), filled);
  }
}

}  // namespace tubula::test::pieces_test
