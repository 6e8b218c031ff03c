#pragma once

// Symmetric positive definite matrices with a row for each term of the fit.

#include <algorithm>
#include <array>
#include <cmath>

#include "tubula/navigate/register/match_backend.hpp"

namespace tubula {

using Terms = std::array<double, term::count>;
using TermMatrix = std::array<Terms, term::count>;

/// A matrix as L times its transpose, with L a lower triangle. Only its first `size` rows and columns count.
class Cholesky {
 public:
  explicit Cholesky(const TermMatrix& matrix, int size = term::count) : size_(size) {
    for (int row = 0; row < size; ++row) {
      for (int column = 0; column <= row; ++column) {
        double rest = matrix[row][column];
        for (int i = 0; i < column; ++i) rest -= lower_[row][i] * lower_[column][i];
        // The diagonal is kept as its inverse.
        lower_[row][column] = column < row ? rest * lower_[column][column]
                                           : 1 / std::sqrt(std::max(rest, 1e-9 * matrix[row][row] + 1e-30));
      }
    }
  }

  /// The x that the transpose of L takes to `terms`.
  Terms back(Terms terms) const {
    for (int row = size_ - 1; row >= 0; --row) {
      terms[row] *= lower_[row][row];
      for (int i = 0; i < row; ++i) terms[i] -= lower_[row][i] * terms[row];
    }
    return terms;
  }

  Terms solve(Terms terms) const {
    for (int row = 0; row < size_; ++row) {
      for (int i = 0; i < row; ++i) terms[row] -= lower_[row][i] * terms[i];
      terms[row] *= lower_[row][row];
    }
    return back(terms);
  }

  TermMatrix inverse() const {
    TermMatrix result{};
    for (int row = 0; row < size_; ++row) {
      result[row][row] = 1;
      result[row] = solve(result[row]);
    }
    return result;
  }

 private:
  TermMatrix lower_{};
  int size_;
};

inline double inner(const Terms& a, const Terms& b) {
  double sum = 0;
  for (int i = 0; i < term::count; ++i) sum += a[i] * b[i];
  return sum;
}

inline Terms times(const TermMatrix& matrix, const Terms& terms) {
  Terms product;
  for (int i = 0; i < term::count; ++i) product[i] = inner(matrix[i], terms);
  return product;
}

}  // namespace tubula
