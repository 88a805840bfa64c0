#pragma once

// Everything over the driver: errors, devices, streams, memory, kernels and graphs.

#include <cudaxx/buffer.hpp>
#include <cudaxx/device.hpp>
#include <cudaxx/device_context.hpp>
#include <cudaxx/device_scalar.hpp>
#include <cudaxx/error.hpp>
#include <cudaxx/event.hpp>
#include <cudaxx/graph.hpp>
#include <cudaxx/launch.hpp>
#include <cudaxx/library.hpp>
#include <cudaxx/managed.hpp>
#include <cudaxx/module.hpp>
#include <cudaxx/pinned.hpp>
#include <cudaxx/span.hpp>
#include <cudaxx/staged_copier.hpp>
#include <cudaxx/stream.hpp>
