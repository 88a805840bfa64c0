#include "sequences/memory.hpp"

#include <cudaxx/buffer.hpp>
#include <cudaxx/cublas/element.hpp>
#include <cudaxx/exported_buffer.hpp>
#include <cudaxx/growable_buffer.hpp>
#include <cudaxx/managed.hpp>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstring>
#include <optional>
#include <sstream>

namespace sequences {
namespace {

template <class T>
class Owner final : public Spans<T> {
 public:
  Owner(const Stream& stream, Kind kind, std::size_t size) {
    if (kind == Kind::device) {
      this->device = on_device_.emplace(cudaxx::DeviceBuffer<T>::allocate(stream, size).value()).span();
    } else if (kind == Kind::managed) {
      this->device = managed_.emplace(cudaxx::ManagedBuffer<T>::allocate(stream.context(), size).value()).span();
    } else if (kind == Kind::growable) {
      growable_.emplace(cudaxx::GrowableBuffer<T>::reserve(stream, size + growth).value()).resize(size).value();
      this->device = growable_->span();
    } else if (kind == Kind::exported) {
      this->device = exported_.emplace(cudaxx::ExportedBuffer<T>::allocate(stream, size).value()).span();
    } else {
      this->pinned = on_host_.emplace(cudaxx::PinnedBuffer<T>::allocate(stream.context(), size).value()).span();
      this->host = reinterpret_cast<std::byte*>(this->pinned.data());
    }
  }

  Result<void> upload(const Stream& stream, const std::byte* from) override {
    if (!on_host_) return this->device.copy_from(stream, {reinterpret_cast<const T*>(from), this->device.size()});
    CUDAXX_TRY(stream.synchronize());
    std::memcpy(this->host, from, this->pinned.size_bytes());
    return {};
  }
  Result<void> download(const Stream& stream, std::byte* to) const override {
    if (!on_host_) return this->device.copy_to(stream, {reinterpret_cast<T*>(to), this->device.size()});
    CUDAXX_TRY(stream.synchronize());
    std::memcpy(to, this->host, this->pinned.size_bytes());
    return {};
  }
  Result<void> copy_from(const Stream& stream, const Memory& source) override {
    const auto& from = static_cast<const Owner&>(source);
    if (on_host_) return from.device.copy_to_async(stream, this->pinned);
    if (from.on_host_) return this->device.copy_from_async(stream, from.pinned);
    return this->device.copy_from(stream, cudaxx::DeviceSpan<const T>(from.device));
  }
  Result<void> move_pages(const Stream& stream) override {
    is_moved_ = !is_moved_;
    if (managed_) return is_moved_ ? managed_->prefetch_to_host(stream) : managed_->prefetch_to_device(stream);
    return growable_ ? growable_->resize(this->device.size() + (is_moved_ ? growth : 0)) : Result<void>();
  }

 private:
  /// More than a buffer keeps when it shrinks.
  static constexpr std::size_t growth = (std::size_t{70} << 20U) / sizeof(T);

  bool is_moved_ = false;
  std::optional<cudaxx::DeviceBuffer<T>> on_device_;
  std::optional<cudaxx::ManagedBuffer<T>> managed_;
  std::optional<cudaxx::PinnedBuffer<T>> on_host_;
  std::optional<cudaxx::GrowableBuffer<T>> growable_;
  std::optional<cudaxx::ExportedBuffer<T>> exported_;
};

template <class T>
Number load(const std::byte* from) {
  const T& value = *reinterpret_cast<const T*>(from);
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<double>(value);
  } else if constexpr (cudaxx::cublas::ComplexElement<T>) {
    return value;
  } else {
    return static_cast<float>(value);
  }
}

template <class T>
void store(std::byte* to, Number value) {
  if constexpr (cudaxx::cublas::ComplexElement<T>) {
    *reinterpret_cast<T*>(to) = T(value);
  } else {
    *reinterpret_cast<T*>(to) = static_cast<T>(value.real());
  }
}

template <class T>
std::unique_ptr<Memory> allocate(const Stream& stream, Kind kind, std::size_t size) {
  return std::make_unique<Owner<T>>(stream, kind, size);
}

template <class T>
constexpr Type describe(const char* name, double epsilon = 0, const Type* part = nullptr) {
  return {name, sizeof(T), epsilon, part, load<T>, store<T>, allocate<T>};
}

}  // namespace

constinit const Type f32 = describe<float>("float", 0x1p-23);
constinit const Type f64 = describe<double>("double", 0x1p-52);
constinit const Type c32 = describe<std::complex<float>>("complex float", 0x1p-23, &f32);
constinit const Type c64 = describe<std::complex<double>>("complex double", 0x1p-52, &f64);
constinit const Type f16 = describe<__half>("half", 0x1p-10);
constinit const Type bf16 = describe<__nv_bfloat16>("bfloat16", 0x1p-7);
constinit const Type e4m3 = describe<__nv_fp8_e4m3>("FP8", 0x1p-3);
constinit const Type i8 = describe<std::int8_t>("int8");
constinit const Type i32 = describe<int>("int");
constinit const Type i64 = describe<std::int64_t>("int64");

void Image::set(Index i, Number value) {
  const auto place = static_cast<std::size_t>(i);
  is_unspecified[place] = std::isnan(value.real());
  if (!is_unspecified[place]) type.store(&bytes[place * type.size], value);
}

bool Image::is_tame() const {
  const auto is_small = [](double part) { return part == std::trunc(part) && std::abs(part) <= 8; };
  if (tolerance > 0 || size > most_dense) return false;
  for (Index i = 0; i < size; ++i) {
    if (is_unspecified[static_cast<std::size_t>(i)] || !is_small(at(i).real()) || !is_small(at(i).imag())) return false;
  }
  return true;
}

std::string Image::mismatch(const Image& actual) const {
  if (actual.bytes == bytes) return {};
  for (Index i = 0; i < size; ++i) {
    if (is_unspecified[static_cast<std::size_t>(i)] || actual.at(i) == at(i)) continue;
    if (std::abs(actual.at(i) - at(i)) <= tolerance) continue;
    std::ostringstream text;
    text.precision(10);
    text << "element " << i << " of " << size << " is " << actual.at(i) << ", not " << at(i) << " within " << tolerance
         << ". It should hold " << origin;
    return text.str();
  }
  return {};
}

}  // namespace sequences
