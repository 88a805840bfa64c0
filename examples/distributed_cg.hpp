#pragma once

// Conjugate gradients with the rows of the matrix spread over the ranks. A process may drive one rank or several.

#include <cudaxx/cublas.hpp>
#include <cudaxx/nccl.hpp>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <vector>

namespace distributed_cg {

namespace cublas = cudaxx::cublas;
namespace nccl = cudaxx::nccl;
using cudaxx::Result;
using Vector = cudaxx::DeviceBuffer<double>;

constexpr int least_order = 200;

/// The system's order. It is a multiple of the number of ranks.
inline int order_for(int ranks) { return (least_order + ranks - 1) / ranks * ranks; }

/// One rank's rows of the system and of each vector, and room for a whole vector.
struct Share {
  static Result<Share> create(nccl::Communicator& world, int order) {
    const int rows = order / world.size();
    std::vector<double> a;
    std::vector<double> b;
    for (int i = world.rank() * rows; i < (world.rank() + 1) * rows; ++i) {
      for (int j = 0; j < order; ++j) a.push_back(1. / (1 + std::abs(i - j)));
      b.push_back(std::sin(i));
    }
    const cudaxx::Stream stream = world.stream();
    const auto zeros = [&](int size) { return Vector::zeros(stream, static_cast<std::size_t>(size)); };
    auto context = CUDAXX_TRY(cublas::Context::create(stream));
    auto matrix = CUDAXX_TRY(cudaxx::to_device(stream, a));
    auto r = CUDAXX_TRY(cudaxx::to_device(stream, b));
    auto p = CUDAXX_TRY(cudaxx::to_device(stream, b));
    auto q = CUDAXX_TRY(zeros(rows));
    auto x = CUDAXX_TRY(zeros(rows));
    auto whole = CUDAXX_TRY(zeros(order));
    auto sum = CUDAXX_TRY(cudaxx::DeviceScalar<double>::create(stream));
    return Share{&world,       std::move(context), std::move(matrix), std::move(r),  std::move(p),
                 std::move(q), std::move(x),       std::move(whole),  std::move(sum)};
  }

  nccl::Communicator* world;
  cublas::Context blas;
  Vector a, r, p, q, x, whole;
  cudaxx::DeviceScalar<double> sum;
};

/// Runs `step` on each share. One thread's calls for several ranks must start together.
template <class Step>
Result<void> on_each(std::vector<Share>& shares, Step step) {
  return nccl::group([&]() -> Result<void> {
    for (Share& share : shares) CUDAXX_TRY(step(share));
    return {};
  });
}

inline Result<double> dot(std::vector<Share>& shares, Vector Share::* u, Vector Share::* v) {
  CUDAXX_TRY(on_each(shares, [&](Share& s) { return cublas::dot_into(s.blas, s.*u, s.*v, s.sum); }));
  CUDAXX_TRY(on_each(shares, [](Share& s) { return nccl::all_reduce(*s.world, s.sum, s.sum); }));
  return shares.front().sum.read();
}

/// The whole solution, from this process's ranks.
inline Result<std::vector<double>> solve(std::span<nccl::Communicator> ranks, int order) {
  std::vector<Share> shares;
  shares.reserve(ranks.size());
  for (nccl::Communicator& world : ranks) shares.push_back(CUDAXX_TRY(Share::create(world, order)));

  double rr = CUDAXX_TRY(dot(shares, &Share::r, &Share::r));
  for (int step = 0; step < order && rr > 1e-24; ++step) {
    CUDAXX_TRY(on_each(shares, [](Share& s) { return nccl::all_gather(*s.world, s.p, s.whole); }));
    CUDAXX_TRY(on_each(shares, [&](Share& s) {
      return cublas::gemv(s.blas, 1, cublas::as_matrix(s.a, std::ssize(s.q), order, cublas::Layout::row_major), s.whole,
                          0, s.q);
    }));
    const double alpha = rr / CUDAXX_TRY(dot(shares, &Share::p, &Share::q));
    CUDAXX_TRY(on_each(shares, [&](Share& s) { return cublas::axpy(s.blas, alpha, s.p, s.x); }));
    CUDAXX_TRY(on_each(shares, [&](Share& s) { return cublas::axpy(s.blas, -alpha, s.q, s.r); }));
    const double previous = std::exchange(rr, CUDAXX_TRY(dot(shares, &Share::r, &Share::r)));
    CUDAXX_TRY(on_each(shares, [&](Share& s) { return cublas::scal(s.blas, rr / previous, s.p); }));
    CUDAXX_TRY(on_each(shares, [](Share& s) { return cublas::axpy(s.blas, 1, s.r, s.p); }));
  }
  if (!(rr <= 1e-24))
    return cudaxx::unexpected(cudaxx::Error(cudaxx::Errc::invalid_argument, "the solver did not converge"));
  CUDAXX_TRY(on_each(shares, [](Share& s) { return nccl::all_gather(*s.world, s.x, s.whole); }));
  return shares.front().whole.to_vector();
}

/// Solves with all the ranks and with one alone. Gives whether the answers agree.
inline Result<bool> matches_one_rank(std::span<nccl::Communicator> ranks) {
  const int order = order_for(ranks.front().size());
  const std::vector<double> spread = CUDAXX_TRY(solve(ranks, order));
  auto alone = CUDAXX_TRY(nccl::Communicator::create_all(std::array{ranks.front().stream()}));
  const bool agree = std::ranges::equal(spread, CUDAXX_TRY(solve(alone, order)),
                                        [](double a, double b) { return std::abs(a - b) < 1e-10; });
  std::cout << "rank " << ranks.front().rank() << " of " << ranks.front().size() << ": the solution "
            << (agree ? "matches" : "differs from") << " that of one rank\n";
  return agree;
}

}  // namespace distributed_cg
