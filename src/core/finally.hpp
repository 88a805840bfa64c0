#pragma once

#include <cudaxx/error.hpp>

#include <type_traits>
#include <utility>

namespace cudaxx::detail {

/// Runs `body` and then `undo`, even if `body` fails or throws. The first failure is the result.
template <class Body, class Undo>
std::invoke_result_t<Body&> finally(Body&& body, Undo&& undo) {
  struct OnThrow {
    std::remove_reference_t<Undo>* undo;
    ~OnThrow() {
      if (undo != nullptr) static_cast<void>((*undo)());
    }
  } on_throw{&undo};
  auto result = body();
  on_throw.undo = nullptr;
  if (Result<void> undone = undo(); !undone && result) [[unlikely]]
    result = unexpected(std::move(undone).error());
  return result;
}

}  // namespace cudaxx::detail
