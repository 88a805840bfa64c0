#pragma once

// Everything for tests with Catch2 3: the fixture, skips, assertions, matchers and printers.

#include <cudaxx/testing/catch2_fixture.hpp>
#include <cudaxx/testing/catch2_matchers.hpp>
