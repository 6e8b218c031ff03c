#pragma once

// Small symmetric positive definite systems. Only the lower triangle of a matrix is read. Eigen stays in
// the source file, so that it is compiled once.

#include <array>

namespace tubula {

template <std::size_t kSize>
using SquareMatrix = std::array<std::array<double, kSize>, kSize>;

/// With the matrix as L L^T, what a solution is taken for: all of it, or L^T alone.
enum class Factors { both, upper };

/// Solves in place for `count` vectors, with the first `size` rows. Rows and vectors lie `stride` apart.
void cholesky_solve(const double* matrix, int size, int stride, double* vectors, int count, Factors factors);

template <std::size_t kSize>
std::array<double, kSize> solve(const SquareMatrix<kSize>& matrix, std::array<double, kSize> values) {
  cholesky_solve(matrix[0].data(), kSize, kSize, values.data(), 1, Factors::both);
  return values;
}

/// Of the first `size` rows and columns. With `Factors::upper`, the rows of the result whiten the matrix.
template <std::size_t kSize>
SquareMatrix<kSize> inverse(const SquareMatrix<kSize>& matrix, int size = kSize,
                            Factors factors = Factors::both) {
  SquareMatrix<kSize> result{};
  for (int i = 0; i < size; ++i) result[i][i] = 1;
  cholesky_solve(matrix[0].data(), size, kSize, result[0].data(), size, factors);
  return result;
}

}  // namespace tubula
