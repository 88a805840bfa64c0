// Formulas over matrices, beside the driver's copy of as many bytes. Each call takes another part of 1 GiB, so none
// finds its operands in the cache.

#include "harness.hpp"

#include <cuda_bf16.h>
#include <cudaxx/cublas.hpp>
#include <cudaxx/formula.hpp>

#include <cmath>
#include <numeric>

namespace rows {
namespace {

namespace cublas = cudaxx::cublas;
using namespace cudaxx::formula;
using cublas::Layout;
using cublas::per_column;
using cublas::per_row;
using cudaxx::DeviceBuffer;
using Line = std::vector<double>;

constexpr std::size_t pool = std::size_t{1} << 28U;
constexpr std::size_t page = std::size_t{1} << 14U;

struct Shape {
  std::int64_t rows;
  std::int64_t cols;
  Layout of_x = Layout::row_major;
  Layout of_y = Layout::row_major;
};

double mean(const Line& line, const std::function<double(double)>& term) {
  return std::transform_reduce(line.begin(), line.end(), 0., std::plus(), term) / static_cast<double>(line.size());
}

template <class In, class Out>
class Formulas {
 public:
  explicit Formulas(const bench::Run& run) : run_(run) {
    bench::randomize(stream_, xs_.span());
    gains_.fill(Out(2)).value();
  }

  void layer_norm(Shape s, double target) {
    const auto call = [&](auto x, auto y) {
      return evaluate(blas_, "float d = x - row_sum(x) / n; y = d * rsqrtf(row_sum(d * d) / n + 1e-5f) * g + b;",
                      in("x", x), in("n", static_cast<float>(s.cols)), in("g", per_column(gains(s.cols))),
                      in("b", per_column(gains(s.cols))), out("y", y));
    };
    race("layer norm", s, target, sizeof(Out), s.cols * std::int64_t{sizeof(Out)}, call, [&](const Line& x) {
      const double middle = mean(x, std::identity());
      return (x.back() - middle) / std::sqrt(mean(x, [&](double v) { return (v - middle) * (v - middle); }) + 1e-5) *
                 2 +
             2;
    });
  }
  void rms_norm(Shape s, double target) {
    const auto call = [&](auto x, auto y) {
      return evaluate(blas_, "y = x * rsqrtf(row_sum(x * x) / n + 1e-5f) * g;", in("x", x),
                      in("n", static_cast<float>(s.cols)), in("g", per_column(gains(s.cols))), out("y", y));
    };
    race("RMS norm", s, target, sizeof(Out), 0, call,
         [&](const Line& x) { return 2 * x.back() / std::sqrt(mean(x, [](double v) { return v * v; }) + 1e-5); });
  }
  void softmax(Shape s, double target) {
    const auto call = [&](auto x, auto y) {
      return evaluate(blas_, "float e = expf(x - row_max(x)); y = e * (1 / row_sum(e));", in("x", x), out("y", y));
    };
    race("softmax", s, target, sizeof(Out), 0, call, last_share);
  }
  void cross_entropy(Shape s, double target) {
    const auto call = [&](auto x, auto y) {
      return evaluate(blas_,
                      "float d = x - row_max(x), e = expf(d), total = row_sum(e); y = e * (1 / total) - (c == label);"
                      "float z = logf(total); if (c == label) loss += z - d;",
                      in("x", x), in("label", per_row(cublas::as_vector(labels_, s.rows))), position("r", "c"),
                      out("y", y), sum("loss", loss_));
    };
    race("cross-entropy", s, target, sizeof(Out), 0, call, last_share);
  }
  void spread(Shape s, double target) {
    const auto call = [&](auto x, auto y) {
      return evaluate(blas_, "y = x * r + c;", in("x", x), in("r", per_row(gains(s.rows))),
                      in("c", per_column(gains(s.cols))), out("y", y));
    };
    race("spread vectors", s, target, sizeof(Out), (s.rows + s.cols) * std::int64_t{sizeof(Out)}, call,
         [](const Line& x) { return 2 * x.back() + 2; });
  }
  /// Row sums of the transpose are checked as the others are.
  void column_sums(Shape s, double target) {
    const auto call = [&](auto x, auto y) {
      return evaluate(blas_, "s += x;", in("x", x.transposed()), sum("s", per_column(last_of(y))));
    };
    race(
        "column sums", {s.cols, s.rows, cublas::flipped(s.of_x), Layout::column_major}, target, 0,
        s.cols * std::int64_t{sizeof(Out)}, call, [](const Line& x) { return std::reduce(x.begin(), x.end()); }, s);
  }
  void row_maxima(Shape s, double target) {
    const auto call = [&](auto x, auto y) {
      return evaluate(blas_, "m = x;", in("x", x), largest("m", per_row(last_of(y))));
    };
    race(
        "row maxima", {s.rows, s.cols, s.of_x, Layout::column_major}, target, 0, s.rows * std::int64_t{sizeof(Out)},
        call, [](const Line& x) { return std::ranges::max(x); }, s);
  }

 private:
  static double last_share(const Line& x) {
    return std::exp(x.back()) / mean(x, [](double v) { return std::exp(v); }) / static_cast<double>(x.size());
  }
  static auto last_of(cublas::MatrixView<Out> y) { return y.column(y.cols() - 1); }
  auto gains(std::int64_t size) { return cublas::as_vector(gains_, size); }

  /// `expected` gives the last element of y from the last row of x. The call writes that many bytes for each element,
  /// and moves `more` beside the matrices.
  template <class Call>
  void race(const std::string& job, Shape s, double target, std::size_t written, std::int64_t more, const Call& call,
            const std::function<double(const Line&)>& expected, std::optional<Shape> named = {}) {
    const auto size = static_cast<std::size_t>(s.rows * s.cols);
    const std::size_t bytes = size * (sizeof(In) + written) + static_cast<std::size_t>(more);
    std::size_t turn = 0;
    const auto part = [&](auto& memory, Layout layout) {
      return cublas::as_matrix(memory.subspan(turn % (pool / size) * size, size), s.rows, s.cols, layout).value();
    };
    const auto word = [](Layout layout) { return layout == Layout::row_major ? " rows" : " columns"; };
    const Shape shown = named.value_or(s);
    const std::string name =
        job + ' ' + std::to_string(shown.rows) + " x " + std::to_string(shown.cols) + word(shown.of_x) +
        (shown.of_x != shown.of_y ? std::string(" to") + word(shown.of_y) : "") +
        (sizeof(In) == 4 ? " float" : " bfloat16") + (sizeof(In) != sizeof(Out) ? " to bfloat16" : "");
    call(part(xs_, s.of_x), part(ys_, s.of_y)).value();
    const auto line = part(xs_, s.of_x).row(s.rows - 1)->to_vector(stream_).value();
    Line wide(line.size());
    std::ranges::transform(line, wide.begin(), [](float value) { return value; });
    const float found = part(ys_, s.of_y).at(s.rows - 1, s.cols - 1)->read(stream_).value();
    const double wanted = expected(wide);
    bench::require(std::abs(found - wanted) <= (sizeof(Out) == 4 ? 1e-3 : 1e-2) * std::abs(wanted), name + " is wrong");

    const auto ours = [&] {
      ++turn;
      call(part(xs_, s.of_x), part(ys_, s.of_y)).value();
    };
    const auto copy = [&] {
      // The copy is fastest in whole pages.
      const std::size_t count = bytes / 2 / sizeof(float) / page * page;
      const std::size_t first = ++turn % (spare_.size() / 2 / count) * 2 * count;
      spare_.subspan(first, count)->copy_from(stream_, spare_.subspan(first + count, count).value()).value();
    };
    run_.report({.group = "rows",
                 .name = name,
                 .timings = bench::take_turns(stream_, {{"cudaxx", ours}, {"copy", copy}}, {.turns = 3}),
                 .target = target,
                 .size = size,
                 .bytes = bytes});
  }

  const bench::Run& run_;
  const cudaxx::Stream stream_ = run_.stream();
  cublas::Context blas_ = cublas::Context::create(stream_).value();
  DeviceBuffer<In> xs_ = DeviceBuffer<In>::allocate(stream_, pool).value();
  DeviceBuffer<Out> ys_ = DeviceBuffer<Out>::allocate(stream_, pool).value();
  DeviceBuffer<Out> gains_ = DeviceBuffer<Out>::allocate(stream_, pool).value();
  DeviceBuffer<float> spare_ = DeviceBuffer<float>::zeros(stream_, 4 * pool).value();
  DeviceBuffer<int> labels_ = DeviceBuffer<int>::zeros(stream_, 8192).value();
  cudaxx::DeviceScalar<float> loss_ = cudaxx::DeviceScalar<float>::create(stream_).value();
};

template <class In, class Out>
void of_a_model(const bench::Run& run) {
  Formulas<In, Out> formulas(run);
  for (const std::int64_t cols : {1024, 4096}) {
    formulas.layer_norm({8192, cols}, 0.8);
    formulas.rms_norm({8192, cols}, 0.8);
    formulas.softmax({8192, cols}, 0.8);
    formulas.cross_entropy({8192, cols}, 0.8);
    if (sizeof(In) != sizeof(Out)) continue;
    formulas.column_sums({8192, cols}, 0.9);
    formulas.spread({8192, cols}, 0.9);
  }
}

void of_any_shape(const bench::Run& run) {
  Formulas<float, float> formulas(run);
  for (const std::int64_t cols : {1, 3, 33, 1000, 5001, 50257, 1 << 24, 1 << 28}) {
    const bool is_line = cols == 1 || cols == 1 << 28;
    const std::int64_t rows = (is_line ? 1 << 28 : 1 << 26) / cols;
    for (const Layout layout : {Layout::row_major, Layout::column_major}) {
      formulas.layer_norm({rows, cols, layout, layout}, 0.25);
      formulas.column_sums({rows, cols, layout, layout}, 0.25);
      formulas.row_maxima({rows, cols, layout, layout}, 0.25);
      formulas.spread({rows, cols, layout, layout}, 0.25);
      if (is_line) break;
      formulas.layer_norm({rows, cols, layout, cublas::flipped(layout)}, 0.25);
    }
  }
}

}  // namespace
}  // namespace rows

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  if (run.wants("rows")) {
    rows::of_a_model<float, __nv_bfloat16>(run);
    rows::of_a_model<float, float>(run);
    rows::of_a_model<__nv_bfloat16, __nv_bfloat16>(run);
  }
  if (run.wants("layouts")) rows::of_any_shape(run);
}
