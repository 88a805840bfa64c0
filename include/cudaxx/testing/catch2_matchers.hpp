#pragma once

/// @file
/// Catch2 assertions, matchers and printers for results and device memory.
///
/// ```cpp
/// CHECK_THAT(x.at(x.size()), cudaxx::testing::fails_with(cudaxx::Errc::invalid_argument));
/// ```

#include <cudaxx/buffer.hpp>
#include <cudaxx/cublas/matrix_view.hpp>
#include <cudaxx/error.hpp>
#include <cudaxx/testing/compare.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_templated.hpp>

#include <optional>
#include <string>
#include <vector>

/// Ends the test with the error's message if the `Result` holds one, and otherwise yields the value.
#define REQUIRE_OK(...) \
  ::cudaxx::testing::detail::require_ok({"REQUIRE_OK", {__FILE__, __LINE__}, #__VA_ARGS__}, (__VA_ARGS__))
/// Fails the test, which goes on, if the `Result` holds an error.
#define CHECK_OK(...) \
  ::cudaxx::testing::detail::check_ok({"CHECK_OK", {__FILE__, __LINE__}, #__VA_ARGS__}, (__VA_ARGS__))

namespace cudaxx::testing {
namespace detail {

struct Assertion {
  const char* macro;
  Catch::SourceLineInfo place;
  const char* expression;
};

inline void assert_ok(const Assertion& assertion, const Error* error, Catch::ResultDisposition::Flags disposition) {
  Catch::AssertionHandler handler(assertion.macro, assertion.place, assertion.expression, disposition);
  handler.handleMessage(error != nullptr ? Catch::ResultWas::ExplicitFailure : Catch::ResultWas::Ok,
                        error != nullptr ? error->message() : std::string());
  handler.complete();
}

template <class R>
decltype(auto) require_ok(const Assertion& assertion, R&& result) {
  assert_ok(assertion, result ? nullptr : &result.error(), Catch::ResultDisposition::Normal);
  return *std::forward<R>(result);
}

template <class T>
void check_ok(const Assertion& assertion, const Result<T>& result) {
  assert_ok(assertion, result ? nullptr : &result.error(), Catch::ResultDisposition::ContinueOnFailure);
}

template <class T>
std::vector<Number> widen(const std::vector<T>& values) {
  std::vector<Number> numbers;
  numbers.reserve(values.size());
  for (const T& value : values) {
    if constexpr (std::is_arithmetic_v<T>) {
      numbers.emplace_back(static_cast<long double>(value));
    } else if constexpr (requires { value.imag(); }) {
      numbers.emplace_back(value.real(), value.imag());
    } else {
      numbers.emplace_back(static_cast<float>(value));  // the half types
    }
  }
  return numbers;
}

}  // namespace detail

/// The matcher that `fails_with` makes.
class FailsWith : public Catch::Matchers::MatcherGenericBase {
 public:
  FailsWith(Errc condition, std::string text) : condition_(condition), text_(std::move(text)) {}

  bool match(const Error& error) const {
    return error.code() == condition_ && error.message().find(text_) != std::string::npos;
  }
  template <class T>
  bool match(const Result<T>& result) const {
    return !result && match(result.error());
  }

  std::string describe() const override {
    return "fails with " + make_error_condition(condition_).message() +
           (text_.empty() ? "" : ", saying \"" + text_ + '"');
  }

 private:
  Errc condition_;
  std::string text_;
};

/// Matches an `Error`, or a `Result` that holds one, of that condition and with `text` in its message.
inline FailsWith fails_with(Errc condition, std::string text = {}) { return {condition, std::move(text)}; }

/// The matcher that `holds` makes.
class Holds : public Catch::Matchers::MatcherGenericBase {
 public:
  Holds(std::optional<Stream> stream, std::vector<Number> expected, Tolerance tolerance)
      : stream_(std::move(stream)), expected_(std::move(expected)), tolerance_(tolerance) {}

  template <class Memory>
  bool match(const Memory& memory) const {
    Indexing indexing;
    if constexpr (requires { memory.layout(); }) {
      indexing.column_major = memory.layout() == cublas::Layout::column_major;
      indexing.width = indexing.column_major ? memory.rows() : memory.cols();
    }
    const auto actual = download(memory);
    mismatch_ =
        actual ? find_mismatch(detail::widen(*actual), expected_, tolerance_, indexing) : actual.error().message();
    return !mismatch_;
  }

  std::string describe() const override { return "holds the expected values" + (mismatch_ ? ": " + *mismatch_ : ""); }

 private:
  template <class Memory>
  Result<std::vector<cublas::element_t<Memory>>> download(const Memory& memory) const {
    if constexpr (requires { memory.stream(); }) {
      return memory.span().to_vector(stream_.value_or(memory.stream()));
    } else if (!stream_) {
      return unexpected(Error(Errc::invalid_argument, "a span or view has no stream; use holds(stream, values)"));
    } else if constexpr (DeviceMemory<const Memory&>) {
      return memory.span().to_vector(*stream_);
    } else {
      return memory.to_vector(*stream_);
    }
  }

  std::optional<Stream> stream_;
  std::vector<Number> expected_;
  Tolerance tolerance_;
  mutable std::optional<std::string> mismatch_;
};

/// Matches a `DeviceBuffer` whose elements are within `tolerance` of `expected`, and otherwise names the worst one.
template <class T = Number>
Holds holds(const std::vector<T>& expected, Tolerance tolerance = {}) {
  return {std::nullopt, detail::widen(expected), tolerance};
}

/// The same for a buffer, span or view, read on `stream`. A matrix's values are given packed, in its own layout.
template <class T = Number>
Holds holds(const Stream& stream, const std::vector<T>& expected, Tolerance tolerance = {}) {
  return {stream, detail::widen(expected), tolerance};
}

}  // namespace cudaxx::testing

/// @cond
// Catch2 prints Device, Stream and the enumerations through their operator<<.
template <>
struct Catch::StringMaker<cudaxx::Error> {
  static std::string convert(const cudaxx::Error& error) {
    return error.code().default_error_condition().message() + " (" + error.message() + ")";
  }
};

template <class T>
struct Catch::StringMaker<cudaxx::DeviceBuffer<T>> {
  static std::string convert(const cudaxx::DeviceBuffer<T>& x) { return "a buffer of " + std::to_string(x.size()); }
};

template <class T>
struct Catch::StringMaker<cudaxx::DeviceSpan<T>> {
  static std::string convert(cudaxx::DeviceSpan<T> x) { return "a span of " + std::to_string(x.size()); }
};

template <class T>
struct Catch::StringMaker<cudaxx::cublas::VectorView<T>> {
  static std::string convert(cudaxx::cublas::VectorView<T> x) { return "a vector of " + std::to_string(x.size()); }
};

template <class T>
struct Catch::StringMaker<cudaxx::cublas::MatrixView<T>> {
  static std::string convert(cudaxx::cublas::MatrixView<T> a) {
    return "a " + std::to_string(a.rows()) + " x " + std::to_string(a.cols()) + " matrix";
  }
};

template <class T>
struct Catch::StringMaker<cudaxx::Result<T>> {
  static std::string convert(const cudaxx::Result<T>& result) {
    if (!result) return StringMaker<cudaxx::Error>::convert(result.error());
    if constexpr (std::is_void_v<T>) {
      return "ok";
    } else {
      return "ok (" + StringMaker<T>::convert(*result) + ")";
    }
  }
};
/// @endcond
