#include "nearest.hpp"

#include <cublas_v2.h>
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include "normalize.hpp"

#include <memory>
#include <stdexcept>

namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

}  // namespace

std::vector<int> by_angle(const std::vector<float>& points, const std::vector<float>& query) {
  const int cols = static_cast<int>(query.size());
  const int rows = static_cast<int>(points.size()) / cols;
  thrust::device_vector<float> matrix(points);
  const thrust::device_vector<float> direction(query);
  normalize_rows(matrix.data().get(), rows, cols);

  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  const std::unique_ptr<cublasContext, decltype(&cublasDestroy)> owner(handle, cublasDestroy);
  thrust::device_vector<float> scores(rows);
  const float minus_one = -1;
  const float zero = 0;
  check(cublasSgemv(handle, CUBLAS_OP_T, cols, rows, &minus_one, matrix.data().get(), cols, direction.data().get(), 1,
                    &zero, scores.data().get(), 1));

  thrust::device_vector<int> order(rows);
  thrust::sequence(order.begin(), order.end());
  thrust::sort_by_key(scores.begin(), scores.end(), order.begin());
  std::vector<int> result(rows);
  thrust::copy(order.begin(), order.end(), result.begin());
  return result;
}
