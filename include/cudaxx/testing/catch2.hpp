#pragma once

/// @file
/// Everything for tests with Catch2 3: the fixture, skips, assertions, matchers and printers.
///
/// ```cpp
/// cudaxx::testing::Gpu gpu;
/// auto x = gpu.upload<float>({1, 2});
/// REQUIRE_OK(cublas::scal(gpu.blas, 2, x));
/// CHECK_THAT(x, cudaxx::testing::holds({2, 4}));
/// ```

#include <cudaxx/testing/catch2_fixture.hpp>
#include <cudaxx/testing/catch2_matchers.hpp>
