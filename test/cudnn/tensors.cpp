// What needs neither cuDNN nor its headers.

#include <cudaxx/cudnn.hpp>

#include "support/common.hpp"

namespace cudnn = cudaxx::cudnn;

namespace {

template <class Memory>
constexpr bool makes_tensor = requires { cudnn::as_tensor(std::declval<Memory>(), {}); };
template <class X, class Y>
constexpr bool has_softmax = requires(cudnn::Context& context, cudnn::TensorView<X> x, cudnn::TensorView<Y> y) {
  cudnn::softmax_forward(context, x, y);
};

static_assert(makes_tensor<cudaxx::DeviceBuffer<float>&> && !makes_tensor<cudaxx::DeviceBuffer<float>>);
static_assert(!makes_tensor<cudaxx::DeviceSpan<int>>);
static_assert(has_softmax<const float, float> && !has_softmax<float, const float> && !has_softmax<double, float>);
static_assert(!std::is_copy_constructible_v<cudnn::Context>);

}  // namespace

TEST_CASE_METHOD(Gpu, "a tensor view is checked when it is made", "[cudnn]") {
  auto memory = upload(std::vector<float>(12));
  const auto misaligned =
      cudaxx::DeviceSpan<double>::from_raw_unchecked(reinterpret_cast<double*>(memory.data() + 1), 2, device);
  constexpr std::int64_t huge = std::int64_t{1} << 62;

  CHECK(cudnn::as_tensor(memory, {2, 5})->span().size() == 10);
  CHECK(cudnn::as_tensor(memory, {huge, huge, 0})->span().empty());
  CHECK_THAT(cudnn::as_tensor(memory, {2, 7}),
             is_refused("as_tensor: the shape is 2 x 7 x 1 x 1 but the memory has 12 elements"));
  CHECK_THAT(cudnn::as_tensor(memory, {4, huge}), is_refused("but the memory has 12 elements"));
  CHECK_THAT(cudnn::as_tensor(memory, {-2, -3}), is_refused("the shape is -2 x -3"));
  CHECK_THAT(cudnn::as_tensor(misaligned, {2}), is_refused("not aligned to 8 bytes"));
  const auto taken = std::move(memory);
  CHECK_THAT(cudnn::as_tensor(memory, {0}), is_refused("the buffer"));  // NOLINT(bugprone-use-after-move)
}
