#include "tubula/navigate/cholesky.hpp"

// Its vector kernels gain little at these sizes, and are slow to compile.
#define EIGEN_DONT_VECTORIZE 1
#include <Eigen/Cholesky>

namespace tubula {

void cholesky_solve(const double* matrix, int size, int stride, double* vectors, int count, Factors factors) {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::LLT<Matrix> cholesky(Eigen::Map<const Matrix>(matrix, size, stride).leftCols(size));
  Eigen::Map<Eigen::MatrixXd, 0, Eigen::OuterStride<>> columns(vectors, size, count,
                                                               Eigen::OuterStride<>(stride));
  if (factors == Factors::both) cholesky.matrixL().solveInPlace(columns);
  cholesky.matrixU().solveInPlace(columns);
}

}  // namespace tubula
