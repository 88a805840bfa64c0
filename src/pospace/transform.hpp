// The steps of erasure coding. With w of order 65536, the chunks are P(w^2i) and the parity is P(w^(2i+1)).
//
// `split` at spans 16384, 8192 ... 1 turns the chunks into P's coefficients, times 32768 and in bit-reversed order.
// Multiplying by `Twiddles::shifts` gives those of P(wX), and `merge` at spans 1, 2 ... 16384 evaluates that.
#pragma once

#include "field.hpp"

namespace cudaxx::pospace::detail {

struct Twiddles {
  std::array<Factor, bucket_count> powers;  ///< w^i
  std::array<Factor, chunk_count> shifts;   ///< w^i / 32768, at the bit reversal of i
};

/// The exponent of w that joins elements `index` and `index + span`.
CUDAXX_SHARED Word twiddle_exponent(Word index, Word span) { return index % span * (chunk_count / span); }

CUDAXX_SHARED void split(Scalar& low, Scalar& high, Word index, Word span, const Twiddles& twiddles) {
  const Scalar difference = low - high;
  low = low + high;
  high = difference * twiddles.powers[(bucket_count - twiddle_exponent(index, span)) % bucket_count];
}

CUDAXX_SHARED void merge(Scalar& low, Scalar& high, Word index, Word span, const Twiddles& twiddles) {
  const Scalar product = high * twiddles.powers[twiddle_exponent(index, span)];
  high = low - product;
  low = low + product;
}

}  // namespace cudaxx::pospace::detail
