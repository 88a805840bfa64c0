// Matrix products against raw cuBLAS: gemm, odd sizes, chains of gemv, `MathMode::split` on easy and hard data, tuned
// plans, the fused epilogue, and products that add to their result.

#include <cudaxx/cublas.hpp>
#include <cudaxx/nvrtc.hpp>

#include "harness.hpp"

#include <cublas_v2.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace {

namespace cublas = cudaxx::cublas;
using cudaxx::DeviceBuffer;

struct Shape {
  int m;
  int n;
  int k;
};

constexpr std::array<Shape, 12> shapes{{
    {16, 16, 16},
    {64, 64, 64},  // tiny
    {256, 256, 256},
    {1024, 1024, 1024},
    {4096, 4096, 4096},  // square
    {4096, 16, 4096},
    {32, 8192, 1024},
    {128, 128, 32768},
    {8192, 8192, 64},  // skinny
    {127, 255, 511},
    {1000, 1500, 700},
    {2049, 1023, 1025},  // odd
}};

constexpr bench::Effort effort{.turns = 21, .turn_seconds = 2e-3};

template <class T>
constexpr const char* type_name = std::is_same_v<T, float>    ? "float"
                                  : std::is_same_v<T, double> ? "double"
                                                              : "bfloat16";

template <class T>
std::string label(Shape shape) {
  return std::string(type_name<T>) + ' ' + std::to_string(shape.m) + " x " + std::to_string(shape.n) + " x " +
         std::to_string(shape.k);
}

template <class T>
DeviceBuffer<T> random_buffer(const cudaxx::Stream& stream, int rows, int cols) {
  auto buffer =
      DeviceBuffer<T>::allocate(stream, static_cast<std::size_t>(rows) * static_cast<std::size_t>(cols)).value();
  bench::randomize(stream, buffer.span());
  return buffer;
}

/// Raw cuBLAS has handles of its own.
struct Handles {
  explicit Handles(const cudaxx::Stream& stream)
      : blas(cublas::Context::create(stream).value()),
        strict(cublas::Context::create(stream).value()),
        lax(cublas::Context::create(stream).value()) {
    const auto status =
        RAW(cublas, cublasSetMathMode)(strict.native_handle(), CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    bench::require(status == CUBLAS_STATUS_SUCCESS, "cuBLAS failed");
  }

  cublas::Context blas;
  cublas::Context strict;  ///< It sums bfloat16 in float throughout, as cudaxx does. Shown beside the baseline.
  cublas::Context lax;     ///< The baseline: cuBLAS's default, which may add the parts of a split sum in bfloat16.
};

/// Random operands, column-major but for `a`. All contenders write the same `c`, so that none is luckier with its
/// addresses.
template <class T>
struct Product {
  Product(Handles& handles, Shape size, cublas::Layout of_a = cublas::Layout::column_major)
      : blas(handles.blas),
        shape(size),
        layout(of_a),
        strict(handles.strict.native_handle()),
        lax(handles.lax.native_handle()) {}

  void raw_gemm(cublasHandle_t handle, cublas::Accumulator<T> beta = 0) {
    const cublas::Accumulator<T> one = 1;
    const auto [m, n, k] = shape;
    const auto [op, lda] =
        layout == cublas::Layout::column_major ? std::pair{CUBLAS_OP_N, m} : std::pair{CUBLAS_OP_T, k};
    cublasStatus_t status{};
    if constexpr (std::is_same_v<T, float>) {
      static const auto sgemm = RAW(cublas, cublasSgemm_v2);
      status = sgemm(handle, op, CUBLAS_OP_N, m, n, k, &one, a.data(), lda, b.data(), k, &beta, c.data(), m);
    } else if constexpr (std::is_same_v<T, double>) {
      static const auto dgemm = RAW(cublas, cublasDgemm_v2);
      status = dgemm(handle, op, CUBLAS_OP_N, m, n, k, &one, a.data(), lda, b.data(), k, &beta, c.data(), m);
    } else {
      static const auto gemm_ex = RAW(cublas, cublasGemmEx_64);
      status = gemm_ex(handle, op, CUBLAS_OP_N, m, n, k, &one, a.data(), CUDA_R_16BF, lda, b.data(), CUDA_R_16BF, k,
                       &beta, c.data(), CUDA_R_16BF, m, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    }
    bench::require(status == CUBLAS_STATUS_SUCCESS, "cuBLAS failed");
  }

  /// Times the contenders, once each has been seen to give the second's result at the end of `c`.
  std::vector<bench::Timing> race(const std::vector<bench::Contender>& contenders) {
    const auto result_of = [&](const bench::Contender& contender) {
      const std::size_t count = std::min<std::size_t>(c_memory.size(), 16384);
      const auto tail = c_memory.span().subspan(c_memory.size() - count, count).value();
      tail.fill(stream, T(NAN)).value();
      contender.run();
      return tail.to_vector(stream).value();
    };
    const std::vector<T> expected = result_of(contenders[1]);
    for (const bench::Contender& contender : contenders) {
      double error = 0;
      double norm = 0;
      for (auto wanted = expected.begin(); const T value : result_of(contender)) {
        error += std::pow(widen(value) - widen(*wanted), 2);
        norm += std::pow(widen(*wanted++), 2);
      }
      constexpr double allowed = sizeof(T) == 2 ? 1e-2 : sizeof(T) == 4 ? 1e-5 : 1e-13;
      bench::require(std::sqrt(error / norm) <= allowed, contender.name + " is wrong for " + label<T>(shape));
    }
    return bench::take_turns(stream, contenders, effort);
  }

  /// Races `ours` against raw cuBLAS, with the first of them as the one to judge.
  std::vector<bench::Timing> race_cublas(std::vector<bench::Contender> ours) {
    ours.insert(ours.begin() + 1, {"cuBLAS", [this] { raw_gemm(lax); }});
    if (sizeof(T) == 2) ours.push_back({"with float sums", [this] { raw_gemm(strict); }});
    return race(ours);
  }

  static double widen(T value) { return static_cast<cublas::Accumulator<T>>(value); }

  cublas::Context& blas;
  Shape shape;
  cublas::Layout layout;
  cublasHandle_t strict;
  cublasHandle_t lax;
  cudaxx::Stream stream = blas.stream();
  DeviceBuffer<T> a_memory = random_buffer<T>(stream, shape.m, shape.k);
  DeviceBuffer<T> b_memory = random_buffer<T>(stream, shape.k, shape.n);
  DeviceBuffer<T> c_memory = random_buffer<T>(stream, shape.m, shape.n);
  cublas::MatrixView<T> a = cublas::as_matrix(a_memory, shape.m, shape.k, layout).value();
  cublas::MatrixView<T> b = cublas::as_matrix(b_memory, shape.k, shape.n).value();
  cublas::MatrixView<T> c = cublas::as_matrix(c_memory, shape.m, shape.n).value();
};

template <class T>
void plain(const bench::Run& run, Handles& handles) {
  for (const Shape shape : shapes) {
    Product<T> p(handles, shape);
    const auto timings = p.race_cublas({{"cudaxx", [&] { cublas::gemm(p.blas, 1, p.a, p.b, 0, p.c).value(); }}});
    run.report({.group = "gemm", .name = label<T>(shape), .timings = timings, .target = 0.98});
  }
}

/// 16-bit products whose lines are not aligned.
void odd_sizes(const bench::Run& run, Handles& handles) {
  using T = __nv_bfloat16;
  for (const auto& [shape, target] : {std::pair{Shape{4097, 4097, 4097}, 3.5},
                                      {{50257, 4096, 768}, 3.5},
                                      {{4100, 4100, 4100}, 2},
                                      {{1001, 1001, 1001}, 0.98}}) {
    for (const auto layout : {cublas::Layout::column_major, cublas::Layout::row_major}) {
      Product<T> p(handles, shape, layout);
      const std::string name = label<T>(p.shape) + (layout == cublas::Layout::row_major ? ", a in rows" : "");
      const auto report = [&, wanted = target](const std::string& routine, const std::function<void()>& multiply) {
        run.report({"cliffs", routine + name, p.race_cublas({{"cudaxx", multiply}}), wanted});
      };
      report("gemm ", [&] { cublas::gemm(p.blas, 1, p.a, p.b, 0, p.c).value(); });
      report("matmul ", [&] { cublas::matmul(p.blas, p.a, p.b, p.c).value(); });
    }
  }
}

/// A replayed chain of 16-bit gemv, as in a language model. The weights are in rows, and far too many for the cache.
void chain(const bench::Run& run, Handles& handles, int rows, int cols, double target) {
  using T = __nv_bfloat16;
  const int links = std::max((128 << 20) / (rows * cols), 4);
  const auto weights = random_buffer<T>(run.stream(), rows * cols, links);
  const auto x = random_buffer<T>(run.stream(), cols, 1);
  auto y = random_buffer<T>(run.stream(), rows, 1);
  const auto all = cublas::as_matrix_batch(weights, links, rows, cols, cublas::Layout::row_major).value();
  const auto recorded = [&](const std::function<cudaxx::Result<void>(cublas::MatrixView<const T>)>& multiply) {
    return cudaxx::Graph::capture(run.stream(),
                                  [&]() -> cudaxx::Result<void> {
                                    for (int link = 0; link < links; ++link) CUDAXX_TRY(multiply(all.at(link).value()));
                                    return {};
                                  })
        .value();
  };
  const auto ours = recorded([&](auto a) { return cublas::gemv(handles.blas, 1, a, x, 0, y); });
  const auto theirs = recorded([&, gemm_ex = RAW(cublas, cublasGemmEx_64)](auto a) {
    const float one = 1;
    const float zero = 0;
    return cudaxx::status_to_result(gemm_ex(handles.lax.native_handle(), CUBLAS_OP_T, CUBLAS_OP_N, rows, 1, cols, &one,
                                            a.data(), CUDA_R_16BF, cols, x.data(), CUDA_R_16BF, cols, &zero, y.data(),
                                            CUDA_R_16BF, rows, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
                                    "cublasGemmEx");
  });
  const auto result_of = [&](const cudaxx::Graph& graph) {
    y.fill(T(NAN)).and_then([&] { return graph.launch(run.stream()); }).value();
    return y.to_vector().value();
  };
  const std::string name = "gemv bfloat16 " + std::to_string(rows) + " x " + std::to_string(cols) + " in a chain";
  const auto is_close = [&](float a, float b) { return std::abs(a - b) <= std::sqrt(static_cast<float>(cols)) / 64; };
  bench::require(std::ranges::equal(result_of(ours), result_of(theirs), is_close), name + " is wrong");

  auto timings = bench::take_turns(run.stream(),
                                   {{"cudaxx", [&] { ours.launch(run.stream()).value(); }},
                                    {"cuBLAS", [&] { theirs.launch(run.stream()).value(); }}},
                                   {.turns = 7});
  for (bench::Timing& timing : timings) {
    for (double& seconds : timing.turns) seconds /= links;
  }
  run.report({"chains", name, timings, target});
}

/// Data for a split product, as a function of an element's place and of its random value.
struct SplitData {
  const char* name;
  float (*element)(int row, int col, float random);
  double target;
};

constexpr std::array<SplitData, 5> split_data{{
    {"uniform", [](int, int, float random) { return random; }, 1.5},
    // Each line has numbers that are too small for a half, but few sums are in doubt.
    {"seventh powers", [](int, int, float random) { return static_cast<float>(std::pow(random, 7)); }, 1},
    {"0.9^|i - j|", [](int i, int j, float) { return static_cast<float>(std::pow(0.9, std::abs(i - j))); }, 1 / 1.5},
    // In the last two every tile is computed twice, and no term can be left out.
    {"a tiny rest beside the diagonal", [](int i, int j, float random) { return i == j ? 1 : random * 0x1p-40F; },
     1 / 1.5},
    {"huge", [](int, int, float random) { return random * 0x1p58F; }, 1 / 1.5},
}};

/// Requires a sample of the square of `a` to be right element by element, since a norm would hide the small ones.
void require_square(const std::vector<float>& a, const std::vector<float>& square, std::size_t order,
                    const std::string& name) {
  for (std::size_t i = 0; i < square.size(); i += square.size() / 4096 + 7) {
    double sum = 0;
    double size = 0;
    for (std::size_t k = 0; k < order; ++k) {
      const double term = double{a[i % order + k * order]} * a[k + i / order * order];
      sum += term;
      size += std::abs(term);
    }
    const double allowed = static_cast<double>(order) * (0x1p-24 * size + 0x1p-150);
    bench::require(std::abs(square[i] - sum) <= allowed, "the split product is wrong for " + name);
  }
}

void split(const bench::Run& run, Handles& handles, int order, const SplitData& data) {
  Product<float> p(handles, {order, order, order});
  std::vector<float> values = p.a_memory.to_vector().value();
  for (int i = 0; float& value : values) {
    value = data.element(i % order, i / order, value);
    ++i;
  }
  p.a_memory.copy_from(values).value();
  p.b_memory.copy_from(values).value();
  const std::string name = label<float>(p.shape) + ", " + data.name;
  const auto multiply = [&] { cublas::gemm(p.blas, 1, p.a, p.b, 0, p.c).value(); };

  p.blas.set_math_mode(cublas::MathMode::split).value();
  multiply();
  require_square(values, p.c_memory.to_vector().value(), static_cast<std::size_t>(order), name);
  const auto timings =
      bench::take_turns(p.stream, {{"split", multiply}, {"cuBLAS", [&] { p.raw_gemm(p.lax); }}}, effort);
  p.blas.set_math_mode(cublas::MathMode::full_precision).value();
  run.report({.group = "split", .name = name, .timings = timings, .target = data.target});
}

template <class T>
void tuned(const bench::Run& run, Handles& handles) {
  std::vector<bench::Timing> means;
  for (const Shape shape : shapes) {
    Product<T> p(handles, shape);
    auto plan = cublas::MatmulPlan::create(p.blas, p.a, p.b, p.c).value();
    const cublas::Tuning tuning = plan.tune(p.blas, p.a, p.b, p.c).value();
    const auto timings = p.race_cublas({{"tuned", [&] { plan.run(p.blas, p.a, p.b, p.c).value(); }},
                                        {"untuned", [&] { cublas::matmul(p.blas, p.a, p.b, p.c).value(); }}});
    const std::string note =
        (tuning.kept_default ? "the default of " : "another of ") + std::to_string(tuning.candidates);
    run.report({.group = "tuned", .name = label<T>(shape), .timings = timings, .target = 0.98, .note = note});
    for (std::size_t i = 0; i < timings.size(); ++i) {
      if (means.size() == i) means.push_back({timings[i].name, {1}});
      means[i].turns[0] *= std::pow(timings[i].median(), 1. / shapes.size());
    }
  }
  run.report(
      {.group = "tuned", .name = std::string(type_name<T>) + ", geometric mean", .timings = means, .target = 1.03});
  run.report({.group = "tuned",
              .name = std::string(type_name<T>) + ", geometric mean, untuned",
              .timings = {means[2], means[1]}});
}

/// The baseline's second pass. A thread keeps its 16 bytes of bias, and has the loads of several columns in flight.
constexpr const char* bias_relu_source = R"(
constexpr int columns_per_thread = 4;

__device__ unsigned bias_relu_pair(unsigned pair, unsigned bias) {
  asm("fma.rn.relu.bf16x2 %0, %0, %1, %2;" : "+r"(pair) : "r"(0x3f803f80), "r"(bias));
  return pair;
}

extern "C" __global__ void bias_relu(uint4* __restrict__ c, const uint4* __restrict__ bias) {
  const unsigned packs = gridDim.x * blockDim.x, row = blockIdx.x * blockDim.x + threadIdx.x;
  c += blockIdx.y * columns_per_thread * packs + row;
  const uint4 b = bias[row];
  uint4 v[columns_per_thread];
  for (int j = 0; j < columns_per_thread; ++j) v[j] = c[j * packs];
  for (int j = 0; j < columns_per_thread; ++j) {
    c[j * packs] = {bias_relu_pair(v[j].x, b.x), bias_relu_pair(v[j].y, b.y), bias_relu_pair(v[j].z, b.z), bias_relu_pair(v[j].w, b.w)};
  }
})";

/// The pass needs an m that is a multiple of 1024, and an n that is a multiple of 4.
constexpr std::array<Shape, 5> fused_shapes{
    {{3072, 8192, 768}, {4096, 4096, 4096}, {8192, 8192, 64}, {1024, 1024, 1024}, {4096, 16, 4096}}};

void fused(const bench::Run& run, Handles& handles, Shape shape) {
  using T = __nv_bfloat16;
  const cudaxx::LaunchConfig pass_shape{
      .grid = {static_cast<unsigned>(shape.m / 8 / 128), static_cast<unsigned>(shape.n / 4)}, .block = {128}};
  Product<T> p(handles, shape);
  const auto bias = random_buffer<T>(p.stream, shape.m, 1);
  const auto image = cudaxx::nvrtc::compile(p.stream.device(), bias_relu_source).value();
  const auto pass = cudaxx::Module::load(p.stream.context(), image.bytes()).value().kernel("bias_relu").value();
  const cublas::MatmulOptions<T> options{.bias = cublas::per_row(bias), .activation = cublas::Activation::relu};
  auto plan = cublas::MatmulPlan::create(p.blas, p.a, p.b, p.c, options).value();
  plan.tune(p.blas, p.a, p.b, p.c, options).value();

  const auto separate_pass = [&] { cudaxx::launch(p.stream, pass, pass_shape, p.c_memory, bias).value(); };
  const auto timings = p.race({{"matmul", [&] { cublas::matmul(p.blas, p.a, p.b, p.c, options).value(); }},
                               {"cuBLAS and a pass", [&] { p.raw_gemm(p.lax), separate_pass(); }},
                               {"tuned", [&] { plan.run(p.blas, p.a, p.b, p.c, options).value(); }}});
  run.report({.group = "fused", .name = label<T>(shape) + ", bias and ReLU", .timings = timings});
  run.report({.group = "fused",
              .name = label<T>(shape) + ", the pass alone",
              .timings = bench::take_turns(p.stream, {{"pass", separate_pass}}, effort),
              .bytes = 2 * p.c_memory.size_bytes()});

  const auto across = random_buffer<T>(p.stream, shape.n, 1);
  const auto two_passes = [&] {
    cublas::matmul(p.blas, p.a, p.b, p.c, {.bias = cublas::per_column(across), .activation = cublas::Activation::relu})
        .value();
  };
  run.report({.group = "fused",
              .name = label<T>(shape) + ", bias across the lines",
              .timings = bench::take_turns(p.stream, {{"matmul", two_passes}}, effort)});
}

/// What it costs to round a 16-bit result only once, where `beta` is 1.
void adding(const bench::Run& run, Handles& handles, Shape shape) {
  using T = __nv_bfloat16;
  Product<T> p(handles, shape);
  const auto report = [&](const char* what, const std::vector<bench::Contender>& contenders) {
    bench::randomize(p.stream, p.c_memory.span());
    run.report({.group = "adding",
                .name = label<T>(shape) + what,
                .timings = bench::take_turns(p.stream, contenders, effort)});
  };
  report(", beta 1", {{"gemm", [&] { cublas::gemm(p.blas, 1, p.a, p.b, 1, p.c).value(); }},
                      {"cuBLAS", [&] { p.raw_gemm(p.lax, 1); }}});

  const auto along = random_buffer<T>(p.stream, shape.m, 1);
  const auto across = random_buffer<T>(p.stream, shape.n, 1);
  const auto with = [&](const cublas::Bias<T>& bias) {
    cublas::matmul(p.blas, p.a, p.b, p.c, {.beta = 1, .bias = bias}).value();
  };
  report(", beta 1 and a bias", {{"across the lines", [&] { with(cublas::per_column(across)); }},
                                 {"fused", [&] { with(cublas::per_row(along)); }}});
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  Handles handles(run.stream());
  if (run.wants("fused")) {
    for (const Shape shape : fused_shapes) fused(run, handles, shape);
  }
  if (run.wants("adding")) {
    for (const Shape shape : fused_shapes) adding(run, handles, shape);
  }
  if (run.wants("gemm")) {
    plain<float>(run, handles);
    plain<double>(run, handles);
    plain<__nv_bfloat16>(run, handles);
  }
  if (run.wants("cliffs")) odd_sizes(run, handles);
  if (run.wants("chains")) {
    chain(run, handles, 576, 576, 1.7);
    chain(run, handles, 576, 1536, 1.7);
    chain(run, handles, 768, 3072, 2.3);
    chain(run, handles, 4096, 4096, 1.2);
    for (const auto& [rows, cols] : {std::pair{64, 8192}, {2048, 2048}, {2048, 8192}, {14336, 4096}, {49152, 576}})
      chain(run, handles, rows, cols, 1);
  }
  if (run.wants("split")) {
    for (const int order : {2048, 4096}) {
      for (const SplitData& data : split_data) split(run, handles, order, data);
    }
  }
  if (run.wants("tuned")) {
    tuned<float>(run, handles);
    tuned<double>(run, handles);
    tuned<__nv_bfloat16>(run, handles);
  }
}
