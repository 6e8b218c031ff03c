#include "tubula/navigate/cholesky.hpp"

// Its vector kernels gain nothing at these sizes, and are slow to compile.
#define EIGEN_DONT_VECTORIZE 1
#include <Eigen/Cholesky>

namespace tubula {

void cholesky_solve(const double* matrix, int size, int stride, double* vectors, int count, Factors factors) {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::LLT<Matrix> cholesky(Eigen::Map<const Matrix>(matrix, size, stride).leftCols(size));
  for (int i = 0; i < count; ++i) {
    Eigen::Map<Eigen::VectorXd> vector(vectors + i * stride, size);
    if (factors == Factors::both) cholesky.matrixL().solveInPlace(vector);
    cholesky.matrixU().solveInPlace(vector);
  }
}

}  // namespace tubula
