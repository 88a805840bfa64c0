#include "support/common.hpp"

#include <catch2/matchers/catch_matchers_exception.hpp>

#include <memory>

namespace {

using cudaxx::Error;
using cudaxx::unexpected;

Result<int> halve(int even) {
  if (even % 2 != 0) return unexpected(Error(Errc::invalid_argument, std::to_string(even) + " is odd"));
  return even / 2;
}

}  // namespace

static_assert(!std::is_copy_constructible_v<Result<std::unique_ptr<int>>>);
static_assert(std::is_same_v<decltype(std::declval<Result<std::string>>().value()), std::string>);
static_assert(!std::is_convertible_v<Result<int>, Result<bool>>);

TEST_CASE("a result holds a value or an error", "[core]") {
  CHECK(halve(4).has_value());
  CHECK(*halve(4) == 2);
  CHECK(halve(4).value_or(7) == 2);
  CHECK_FALSE(halve(3));
  CHECK(halve(3).value_or(7) == 7);
  CHECK(halve(3).error().message() == "3 is odd");
  CHECK(Result<bool>(false).has_value());
  CHECK(Result<std::string>("text")->size() == 4);
  CHECK(Result<void>().has_value());
}

TEST_CASE("value() on an error throws its message", "[core]") {
  const Result<void> failed = unexpected(halve(3).error());

  CHECK_THROWS_MATCHES(halve(3).value(), cudaxx::bad_expected_access<Error>, Catch::Matchers::Message("3 is odd"));
  CHECK_THROWS_MATCHES(failed.value(), std::runtime_error, Catch::Matchers::Message("3 is odd"));
}

TEST_CASE("results chain, and the first error ends the chain", "[core]") {
  const auto recover = [](const Error&) { return Result<int>(0); };
  const auto length = [](const Error& error) { return error.message().size(); };

  CHECK(halve(8).and_then(halve).transform([](int n) { return std::to_string(n); }).value() == "2");
  CHECK_THAT(halve(6).and_then(halve).and_then(halve), is_refused("3 is odd"));
  CHECK(halve(2).transform([](int) {}).and_then([] { return halve(10); }).value() == 5);
  CHECK(halve(3).or_else(recover).value() == 0);
  CHECK(halve(4).or_else(recover).value() == 2);
  CHECK(halve(3).transform_error(length).error() == 8);
  CHECK(halve(4).transform_error(length).value() == 2);
}

TEST_CASE("assigning a result destroys what it held", "[core]") {
  const auto shared = std::make_shared<int>();
  Result<std::shared_ptr<int>> first = shared;
  auto second = first;
  CHECK(shared.use_count() == 3);

  first = unexpected(halve(1).error());
  CHECK(shared.use_count() == 2);
  std::swap(first, second);
  CHECK(*first == shared);
  CHECK_THAT(second, is_refused("1 is odd"));
  first = second;
  CHECK(shared.use_count() == 1);
}

TEST_CASE("CUDAXX_TRY yields the value or returns the error, and leaks no other argument", "[core]") {
  const auto shared = std::make_shared<int>(10);
  const auto share = [&] { return Result<std::shared_ptr<int>>(shared); };
  const auto add = [](const std::shared_ptr<int>& a, int b, const std::shared_ptr<int>& c) { return *a + b + *c; };
  const auto run = [&](int n) -> Result<std::unique_ptr<int>> {
    return std::make_unique<int>(
        add(CUDAXX_TRY(share()), CUDAXX_TRY(halve(CUDAXX_TRY(halve(n)))), CUDAXX_TRY(share())));
  };

  CHECK(*run(8).value() == 22);
  CHECK_THAT(run(6), is_refused("3 is odd"));
  CHECK(shared.use_count() == 1);
}

TEST_CASE("CUDAXX_TRY leaks nothing that is named before it goes into braces", "[core]") {
  struct Pair {
    std::shared_ptr<int> first;
    int second;
  };
  const auto shared = std::make_shared<int>(10);
  const auto make = [&](int n) -> Result<Pair> {
    auto first = CUDAXX_TRY(Result<std::shared_ptr<int>>(shared));
    const int second = CUDAXX_TRY(halve(n));
    return Pair{std::move(first), second};
  };

  CHECK(make(4)->second == 2);
  CHECK_THAT(make(3), is_refused("3 is odd"));
  CHECK(shared.use_count() == 1);
}

TEST_CASE("a pointer to a member serves as the function", "[core]") {
  const Result<cudaxx::Version> version = cudaxx::Version{12, 4, 0};
  const Result<std::unique_ptr<cudaxx::Version>> pointer = std::make_unique<cudaxx::Version>(*version);

  CHECK(Result<cudaxx::Device>().transform(&cudaxx::Device::id).value() == 0);
  CHECK(version.transform(&cudaxx::Version::minor).value() == 4);
  CHECK(pointer.transform(&cudaxx::Version::major).value() == 12);
  CHECK(halve(3).transform_error(&Error::code).error() == Errc::invalid_argument);
}

static_assert(std::is_same_v<decltype(std::declval<Result<cudaxx::DeviceBuffer<int>>>().transform([](auto&& buffer) {
                               return std::forward<decltype(buffer)>(buffer);
                             })),
                             Result<cudaxx::DeviceBuffer<int>>>);
