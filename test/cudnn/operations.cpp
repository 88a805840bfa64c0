// cuDNN on a GPU: softmax, the handle's life, and a convolution by raw calls.

#include <cudaxx/framework.hpp>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cudnn.h>
#include <catch2/catch_template_test_macros.hpp>

#include <cmath>

#include "support/reference.hpp"

namespace cudnn = cudaxx::cudnn;

namespace {

cudnn::Context open_cudnn(const cudaxx::Stream& stream) {
  skip_on_emulator("needs cuDNN");
  auto context = cudnn::Context::create(stream);
  if (!context && context.error().code() == Errc::unavailable) SKIP(context.error());
  return REQUIRE_OK(std::move(context));
}

struct Dnn : Gpu {
  cudnn::Context dnn = open_cudnn(stream);
};

template <class T>
std::vector<T> random_values(reference::Draw& draw, std::int64_t count, double spread = 1) {
  std::vector<T> values(static_cast<std::size_t>(count));
  for (T& value : values) value = static_cast<T>(spread * draw.value<double>());
  return values;
}

template <class T>
std::vector<long double> widened(const std::vector<T>& values) {
  std::vector<long double> wide;
  wide.reserve(values.size());
  for (const T value : values) wide.push_back(static_cast<std::conditional_t<sizeof(T) == 2, float, T>>(value));
  return wide;
}

/// The offsets of the elements of each softmax.
std::vector<std::vector<std::size_t>> softmax_groups(cudnn::Shape s, cudnn::Layout layout, cudnn::SoftmaxOver over) {
  const std::int64_t positions = s.h * s.w;
  std::vector<std::vector<std::size_t>> groups;
  for (std::int64_t n = 0; n < s.n; ++n) {
    for (std::int64_t p = 0; p < positions; ++p) {
      if (p == 0 || over == cudnn::SoftmaxOver::channels) groups.emplace_back();
      for (std::int64_t c = 0; c < s.c; ++c) {
        const std::int64_t offset =
            layout == cudnn::Layout::nchw ? (n * s.c + c) * positions + p : (n * positions + p) * s.c + c;
        groups.back().push_back(static_cast<std::size_t>(offset));
      }
    }
  }
  return groups;
}

/// Owns a descriptor of a raw call.
template <class Descriptor>
auto make_descriptor(cudnnStatus_t (*create)(Descriptor**), cudnnStatus_t (*destroy)(Descriptor*)) {
  Descriptor* descriptor = nullptr;
  REQUIRE(create(&descriptor) == CUDNN_STATUS_SUCCESS);
  return std::unique_ptr<Descriptor, decltype(destroy)>(descriptor, destroy);
}

}  // namespace

TEMPLATE_TEST_CASE("softmax and its gradient agree with plain loops", "[cudnn]", float, double, __half, __nv_bfloat16) {
  using T = TestType;
  // 16-bit results are rounded once from float; wider ones carry the error of a short sum.
  constexpr double error = std::is_same_v<T, __half> ? 0x1p-10
                           : sizeof(T) == 2          ? 0x1p-7
                           : sizeof(T) == 4          ? 0x1p-18
                                                     : 0x1p-47;
  Dnn gpu;
  reference::Draw draw(1);
  for (int trial = 0; trial < 24; ++trial) {
    const cudnn::Shape shape{draw.between(1, 4), draw.between(1, 40), draw.between(1, 3), draw.between(1, 3)};
    const auto layout = draw.coin() ? cudnn::Layout::nchw : cudnn::Layout::nhwc;
    const cudnn::SoftmaxOptions options{draw.coin() ? cudnn::SoftmaxOver::channels : cudnn::SoftmaxOver::instance,
                                        draw.coin()};
    const bool in_place = draw.coin();
    CAPTURE(trial, shape, layout, options.over, options.logarithm, in_place);
    const std::int64_t size = shape.n * shape.c * shape.h * shape.w;
    const auto x = gpu.upload(random_values<T>(draw, size, 3));
    auto dy = gpu.upload(random_values<T>(draw, size));
    auto y = gpu.upload(std::vector(x.size(), T(NAN)));
    auto separate = gpu.upload(std::vector(x.size(), T(NAN)));
    auto& dx = in_place ? dy : separate;
    const auto view = [&](auto& memory) { return cudnn::as_tensor(memory, shape, layout).value(); };
    const auto inputs = widened(x.to_vector().value());
    const auto gradients = widened(dy.to_vector().value());

    REQUIRE_OK(cudnn::softmax_forward(gpu.dnn, view(x), view(y), options));
    REQUIRE_OK(cudnn::softmax_backward(gpu.dnn, view(y), view(dy), view(dx), options));

    const auto outputs = widened(y.to_vector().value());
    std::vector<long double> expected_y(x.size());
    std::vector<long double> expected_dx(x.size());
    for (const auto& group : softmax_groups(shape, layout, options.over)) {
      long double total = 0;
      long double pull = 0;
      for (const std::size_t i : group) {
        total += std::exp(inputs[i]);
        pull += options.logarithm ? gradients[i] : gradients[i] * outputs[i];
      }
      for (const std::size_t i : group) {
        expected_y[i] = options.logarithm ? inputs[i] - std::log(total) : std::exp(inputs[i]) / total;
        expected_dx[i] =
            options.logarithm ? gradients[i] - std::exp(outputs[i]) * pull : outputs[i] * (gradients[i] - pull);
      }
    }
    CHECK_THAT(y, holds(expected_y, {.absolute = error / 16, .relative = error}));
    CHECK_THAT(dx, holds(expected_dx, {.absolute = error / 16, .relative = error}));
  }
}

TEST_CASE_METHOD(Dnn, "softmax takes large inputs and empty tensors", "[cudnn]") {
  const auto x = upload<float>({1000, 1000, -INFINITY, 0});
  auto y = upload<float>({5, 5, 5, 5});
  REQUIRE_OK(cudnn::softmax_forward(dnn, cudnn::as_tensor(x, {0, 4}).value(), cudnn::as_tensor(y, {0, 4}).value()));
  CHECK_THAT(y, holds({5, 5, 5, 5}));
  REQUIRE_OK(cudnn::softmax_forward(dnn, cudnn::as_tensor(x, {1, 4}).value(), cudnn::as_tensor(y, {1, 4}).value()));
  CHECK_THAT(y, holds({0.5, 0.5, 0., 0.}, {.relative = 1e-6}));
}

TEST_CASE_METHOD(Dnn, "softmax refuses what does not fit, and changes nothing", "[cudnn]") {
  auto memory = upload<float>({1, 2, 3, 4, 5, 6});
  const auto tensor = [&](std::size_t offset, cudnn::Shape shape, cudnn::Layout layout = cudnn::Layout::nchw) {
    return cudnn::as_tensor(memory.span().subspan(offset, 2).value(), shape, layout).value();
  };
  const auto vast = [&](std::size_t offset) {
    constexpr std::size_t size = std::size_t{1} << 31U;
    return cudnn::as_tensor(cudaxx::DeviceSpan<float>::from_raw_unchecked(memory.data() + offset * size, size, device),
                            {2, size / 2})
        .value();
  };
  const auto x = tensor(0, {1, 2});
  const auto y = tensor(2, {1, 2});

  CHECK_THAT(cudnn::softmax_forward(dnn, x, tensor(2, {2, 1})),
             is_refused("softmax_forward: x is 1 x 2 x 1 x 1 but y is 2 x 1 x 1 x 1"));
  CHECK_THAT(cudnn::softmax_forward(dnn, x, tensor(2, {1, 2}, cudnn::Layout::nhwc)),
             is_refused("x is NCHW but y is NHWC"));
  CHECK_THAT(cudnn::softmax_forward(dnn, x, x), is_refused("y overlaps x"));
  CHECK_THAT(cudnn::softmax_backward(dnn, x, y, tensor(3, {1, 2})), is_refused("dx overlaps dy"));
  CHECK_THAT(cudnn::softmax_backward(dnn, x, y, x), is_refused("dx overlaps y"));
  CHECK_THAT(cudnn::softmax_forward(dnn, vast(0), vast(1)),
             fails_with(Errc::not_supported, "fewer than 2^31 elements"));

  const auto current = REQUIRE_OK(stream.context().make_current());
  REQUIRE(RAW(cudnn, cudnnSetStream)(dnn.native_handle(), nullptr) == CUDNN_STATUS_SUCCESS);
  CHECK_THAT(cudnn::softmax_forward(dnn, x, y), is_refused("another stream"));
  const auto taken = std::move(dnn);
  CHECK_THAT(cudnn::softmax_forward(dnn, x, y), is_refused("the cuDNN context"));  // NOLINT(bugprone-use-after-move)
  CHECK_THAT(memory, holds({1, 2, 3, 4, 5, 6}));
}

TEST_CASE_METHOD(Dnn, "a cuDNN context reports its version, and survives a failed creation", "[cudnn]") {
  CHECK(REQUIRE_OK(dnn.version()).major == 9);
  cudaxx::detail::set_symbol_hidden("cudnnSetStream", true);
  const auto previous = cudaxx::set_destructor_error_handler([](const cudaxx::Error&) {});
  const auto failed = cudnn::Context::create(stream);
  cudaxx::set_destructor_error_handler(previous);
  cudaxx::detail::set_symbol_hidden("cudnnSetStream", false);

  CHECK_THAT(failed, fails_with(Errc::not_supported, "cudnn::Context::create: cudnnSetStream"));
  CHECK_OK(cudnn::Context::create(stream));
}

TEST_CASE_METHOD(Dnn, "a cuDNN context can be made, used and dropped in a capture", "[cudnn]") {
  auto x = upload<float>({0, 0});
  auto y = upload<float>({5, 5});
  const auto graph = REQUIRE_OK(cudaxx::Graph::capture(stream, [&]() -> Result<void> {
    auto brief = CUDAXX_TRY(cudnn::Context::create(stream));
    return cudnn::softmax_forward(brief, cudnn::as_tensor(x, {1, 2}).value(), cudnn::as_tensor(y, {1, 2}).value());
  }));
  CHECK_THAT(y, holds({5, 5}));

  REQUIRE_OK(graph.launch(stream));

  CHECK_THAT(y, holds({0.5, 0.5}, {.relative = 1e-6}));
}

TEST_CASE_METHOD(Dnn, "a convolution through an opened device's native handle agrees with plain loops", "[cudnn]") {
  constexpr int batch = 2, channels = 3, filters = 4, side = 7, window = 3, out = side - window + 1;
  auto gpu = REQUIRE_OK(cudaxx::Framework::create().value().open(device));
  const auto context = REQUIRE_OK(gpu.cudnn());
  REQUIRE(context.get().stream() == gpu.stream());
  reference::Draw draw(2);
  const auto images = random_values<float>(draw, std::int64_t{batch} * channels * side * side);
  const auto weights = random_values<float>(draw, std::int64_t{filters} * channels * window * window);
  const auto x = REQUIRE_OK(cudaxx::to_device(gpu.stream(), images));
  const auto w = REQUIRE_OK(cudaxx::to_device(gpu.stream(), weights));
  auto y = REQUIRE_OK(cudaxx::DeviceBuffer<float>::zeros(gpu.stream(), std::size_t{batch} * filters * out * out));

  const auto current = REQUIRE_OK(gpu.context().make_current());
  const auto tensor = [](int c, int extent) {
    auto descriptor =
        make_descriptor(RAW(cudnn, cudnnCreateTensorDescriptor), RAW(cudnn, cudnnDestroyTensorDescriptor));
    REQUIRE(RAW(cudnn, cudnnSetTensor4dDescriptor)(descriptor.get(), CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, batch, c,
                                                   extent, extent) == 0);
    return descriptor;
  };
  const auto filter =
      make_descriptor(RAW(cudnn, cudnnCreateFilterDescriptor), RAW(cudnn, cudnnDestroyFilterDescriptor));
  const auto convolution =
      make_descriptor(RAW(cudnn, cudnnCreateConvolutionDescriptor), RAW(cudnn, cudnnDestroyConvolutionDescriptor));
  const float one = 1;
  const float zero = 0;
  REQUIRE(RAW(cudnn, cudnnSetFilter4dDescriptor)(filter.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, filters, channels,
                                                 window, window) == 0);
  REQUIRE(RAW(cudnn, cudnnSetConvolution2dDescriptor)(convolution.get(), 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                                      CUDNN_DATA_FLOAT) == 0);
  REQUIRE(RAW(cudnn, cudnnSetConvolutionMathType)(convolution.get(), CUDNN_FMA_MATH) == 0);
  REQUIRE(RAW(cudnn, cudnnConvolutionForward)(context.get().native_handle(), &one, tensor(channels, side).get(),
                                              x.data(), filter.get(), w.data(), convolution.get(),
                                              CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero,
                                              tensor(filters, out).get(), y.data()) == 0);

  std::vector<long double> expected(y.size());
  for (std::size_t at = 0; at < expected.size(); ++at) {
    const std::size_t col = at % out, row = at / out % out, f = at / out / out % filters, n = at / out / out / filters;
    for (std::size_t tap = 0; tap < std::size_t{channels} * window * window; ++tap) {
      const std::size_t j = tap % window, i = tap / window % window, c = tap / window / window;
      expected[at] += static_cast<long double>(images[((n * channels + c) * side + row + i) * side + col + j]) *
                      weights[f * channels * window * window + tap];
    }
  }
  CHECK_THAT(y, holds(expected, {.absolute = 1e-5}));
}
