#pragma once

/// @file
/// Everything over the driver: errors, devices, streams, memory, kernels and graphs.
///
/// Besides the failures that it lists, any call is `Errc::invalid_argument` on a moved-from object, `Errc::unavailable`
/// if it lacks a library, and `Errc::context_lost` once a kernel has faulted.
///
/// ```cpp
/// auto stream = CUDAXX_TRY(cudaxx::Stream::create(cudaxx::Device()));
/// auto x = CUDAXX_TRY(cudaxx::to_device(stream, {1.f, 2.f, 3.f}));
/// ```

#include <cudaxx/buffer.hpp>
#include <cudaxx/device.hpp>
#include <cudaxx/device_context.hpp>
#include <cudaxx/device_scalar.hpp>
#include <cudaxx/error.hpp>
#include <cudaxx/event.hpp>
#include <cudaxx/exported_buffer.hpp>
#include <cudaxx/graph.hpp>
#include <cudaxx/growable_buffer.hpp>
#include <cudaxx/launch.hpp>
#include <cudaxx/library.hpp>
#include <cudaxx/managed.hpp>
#include <cudaxx/module.hpp>
#include <cudaxx/pinned.hpp>
#include <cudaxx/span.hpp>
#include <cudaxx/staged_copier.hpp>
#include <cudaxx/stream.hpp>
#include <cudaxx/version.hpp>
