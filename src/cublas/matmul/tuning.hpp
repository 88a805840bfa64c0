#pragma once

#include "cublas/matmul/problem.hpp"
#include "cublas/matmul/tournament.hpp"

namespace cudaxx::cublas::detail {

/// Times that many candidates on the stream, and waits. `run(i)` enqueues one of them; 0 is the default.
Result<Verdict> race(const Stream& stream, std::size_t candidates, FunctionRef<Result<void>(std::size_t)> run);

/// Points `d`, which has that form, at zeros that are aligned as it is. Gives their owner.
Result<DeviceBuffer<std::byte>> move_to_scratch(const Call& call, const MatrixForm& form, Strided& d);

}  // namespace cudaxx::cublas::detail
