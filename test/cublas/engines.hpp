#pragma once

#include "support/own_kernels.hpp"
#include "support/reference.hpp"

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <optional>

/// The fixture, once with each engine that this backend and build have.
struct EachEngine : Gpu {
  EachEngine() {
    std::vector engines{cublas::Engine::vendor};
    if (own_kernels_must_run()) engines.push_back(cublas::Engine::tuned);
    REQUIRE_OK(blas.set_engine(GENERATE_COPY(from_range(engines))));
    engine_named_.emplace(Catch::MessageBuilder("INFO", CATCH_INTERNAL_LINEINFO, Catch::ResultWas::Info)
                          << "on the " << blas.engine() << " engine");
  }

  [[nodiscard]] bool is_tuned() const { return blas.engine() == cublas::Engine::tuned; }
  /// Checks that the chosen engine served every call.
  void check_served() const {
    const cublas::EngineCounts counts = blas.engine_counts();
    CHECK((is_tuned() ? counts.tuned : counts.vendor) > 0);
    CHECK((is_tuned() ? counts.vendor : counts.tuned) == 0);
  }
  template <class T>
  cudaxx::DeviceScalar<T> scalar(T value = {}) const {
    return REQUIRE_OK(cudaxx::DeviceScalar<T>::create(stream, value));
  }

 private:
  std::optional<Catch::ScopedMessage> engine_named_;
};

template <class T>
inline constexpr cublas::Real<T> nan_of = std::numeric_limits<cublas::Real<T>>::quiet_NaN();
template <class T>
inline constexpr cublas::Real<T> infinity_of = std::numeric_limits<cublas::Real<T>>::infinity();
