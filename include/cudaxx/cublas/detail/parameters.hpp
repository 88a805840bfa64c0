#pragma once

// Matches an operand with a view whose element type may be left open, as `void`.

#include <cudaxx/cublas/batch_view.hpp>

namespace cudaxx::cublas::detail {

template <class View, class T>
struct Filled {
  using type = View;
};
template <class T>
struct Filled<MatrixView<void>, T> {
  using type = MatrixView<T>;
};
template <class T>
struct Filled<VectorView<void>, T> {
  using type = VectorView<T>;
};
template <Structure structure, Storage storage, class T>
struct Filled<StructuredView<void, structure, storage>, T> {
  using type = StructuredView<T, structure, storage>;
};
template <class Member, class T>
struct Filled<Batch<Member>, T> {
  using type = Batch<typename Filled<Member, T>::type>;
};

template <class Operand, class View>
concept IsView = std::is_same_v<Plain<Operand>, typename Filled<View, element_t<Operand>>::type>;

}  // namespace cudaxx::cublas::detail
