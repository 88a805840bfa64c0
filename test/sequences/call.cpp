#include "sequences/call.hpp"

#include <algorithm>
#include <ranges>
#include <sstream>

namespace sequences {
namespace {

/// The elements after an operand, which no call may change. Up to as many come before it.
constexpr Index guard = 16;

Index buffer_size(const Shape& shape) { return shape.offset + shape.count * shape.batch_stride + guard; }

void write(Image& image, const Shape& shape, const Dense& value) {
  for_each_place(shape, [&](Index i, Index j, Index k) {
    Number number = shape.conjugated ? std::conj(value(i, j, k)) : value(i, j, k);
    if (shape.structure == Structure::hermitian && i == j) number.imag(0);
    if (const auto place = shape.place(i, j, k)) image.set(*place, number);
  });
}

void describe(std::ostream& out, const char* name, const Operand& x) {
  if (!x.image) return;
  out << ' ' << name << '=';
  if (x.buffer) out << x.buffer->name;
  if (x.rows * x.cols * x.count == 1) {
    out << x.image->at(x.offset);
    return;
  }
  out << '[' << x.rows << 'x' << x.cols << (x.layout == Layout::row_major ? " rows " : " columns ") << x.pitch
      << " apart from " << x.offset;
  if (x.count > 1) out << ", " << x.count << " members";
  if (x.storage == Storage::band) out << ", band " << x.band.lower << '+' << x.band.upper;
  if (x.structure) out << (x.triangle == cublas::Triangle::lower ? ", lower" : ", upper");
  if (x.diagonal == cublas::Diagonal::unit) out << ", unit";
  out << (x.reversed ? ", reversed" : "") << (x.conjugated ? ", conjugated]" : "]");
}

}  // namespace

std::optional<Index> Shape::place(Index i, Index j, Index k) const {
  if (reversed) i = rows - 1 - i;
  const bool lower = triangle == cublas::Triangle::lower;
  if (structure && (i == j ? diagonal == cublas::Diagonal::unit : (i > j) != lower)) return {};
  const bool by_columns = layout == Layout::column_major;
  const Index along = by_columns ? i : j;
  const Index line = by_columns ? j : i;
  const Index first = offset + k * batch_stride;
  if (storage == Storage::dense) return first + along + line * pitch;
  if (storage == Storage::packed)
    return first + along + line * (lower == by_columns ? 2 * rows - line - 1 : line + 1) / 2;
  if (i - j > band.lower || j - i > band.upper) return {};
  return first + (by_columns ? band.upper : band.lower) + along - line + line * pitch;
}

Operand::operator Dense() const {
  Dense value(rows, cols, count);
  const bool is_mirrored = structure && structure != Structure::triangular;
  for_each_place(value, [&](Index i, Index j, Index k) {
    if (i == j && diagonal == cublas::Diagonal::unit) value(i, j, k) = 1;
    const auto at = place(i, j, k);
    if (!at) return;
    const Number number = conjugated ? std::conj(image->at(*at)) : image->at(*at);
    value(i, j, k) = number;
    if (is_mirrored) value(j, i, k) = structure == Structure::symmetric ? number : std::conj(number);
    if (i == j && structure == Structure::hermitian) value(i, j, k).imag(0);
  });
  return value;
}

Call::Call(const Type& element, Ledger& ledger, Draw& form_draw, Draw& data_draw, Setting setting)
    : type(element),
      form(form_draw),
      data(data_draw),
      is_tidy(form.one_in(3)),
      ledger_(ledger),
      setting_(setting),
      factors_on_device_(form.coin()) {}

Index Call::size(Index most) {
  if (setting_.scale == Scale::tiny || form.one_in(5)) return form.between(1, 5);
  if (setting_.scale == Scale::long_sums) return std::min(most, form.pick<Index>({16, 32, 64, 64}));
  const Index near = form.one_in(16) ? 1024 : form.pick<Index>({16, 32, 32, 64, 64, 128, 128, 256, 512});
  return std::min(near, most) + form.between(-1, 1);
}

Index Call::length() {
  if (setting_.scale == Scale::tiny) return form.between(1, 9);
  return setting_.scale == Scale::long_sums ? (1 << 20) + form.between(-1, 1) : form.between(1, 1 << 14);
}

Index Call::terms() { return setting_.scale == Scale::long_sums ? form.pick<Index>({4096, 65536}) : size(); }

Shape Call::placed(Shape shape, Index elements) {
  shape.offset = is_tidy ? guard * form.between(0, 1) : form.between(0, guard);
  shape.batch_stride = elements + gap();
  return shape;
}

Shape Call::matrix(Index rows, Index cols, Layout order, Index count, const Type* of) {
  const bool by_columns = order == Layout::column_major;
  Shape shape{of != nullptr ? of : &type, rows, cols, count, order};
  shape.pitch = (by_columns ? rows : cols) + gap();
  return placed(shape, shape.pitch * (by_columns ? cols : rows));
}

Shape Call::vector(Index size, bool may_reverse, Index count, const Type* of) {
  Shape shape = matrix(size, 1, Layout::row_major, count, of);
  shape.reversed = may_reverse && !is_tidy && form.one_in(3);
  return shape;
}

Shape Call::contiguous(Index size, const Type& of) { return placed({&of, size, 1, 1, Layout::row_major}, size); }

Shape Call::band(Index rows, Index cols, Layout order) {
  Shape shape{&type, rows, cols, 1, order};
  shape.storage = Storage::band;
  shape.band = {form.below(std::min<Index>(rows, 40)), form.below(std::min<Index>(cols, 40))};
  shape.pitch = shape.band.lower + shape.band.upper + 1 + gap();
  return placed(shape, shape.pitch * (order == Layout::column_major ? cols : rows));
}

Shape Call::square(Structure structure, Storage storage, Index size, Layout order, Index count) {
  Shape shape = storage == Storage::band ? band(size, size, order) : matrix(size, size, order, count);
  if (storage == Storage::packed) shape = placed(shape, size * (size + 1) / 2);
  shape.storage = storage;
  shape.structure = structure;
  shape.triangle = form.coin() ? cublas::Triangle::lower : cublas::Triangle::upper;
  if (structure == Structure::triangular && form.one_in(3)) shape.diagonal = cublas::Diagonal::unit;
  return shape;
}

Shape Call::or_adjoint(Shape shape, Layout stored) {
  shape.conjugated = type.is_complex() && shape.layout != stored && form.coin();
  return shape;
}

std::shared_ptr<Image> Call::random_image(const Type& of, Index size) {
  const auto image = std::make_shared<Image>(of, size);
  const auto set = [&](Index i) {
    image->set(i, Number{static_cast<double>(data.between(-2, 2)), static_cast<double>(data.between(-2, 2))});
  };
  for (Index i = 0; i < std::min(size, most_dense); ++i) set(i < most_dense / 2 ? i : size - 1 - i % (most_dense / 2));
  const auto scattered = size > most_dense ? static_cast<Index>(64 * std::sqrt(size)) : 0;
  for (Index i = 0; i < scattered; ++i) set(data.below(size));
  return image;
}

Dense Call::random(const Shape& shape) { return Operand{shape, random_image(*shape.type, buffer_size(shape))}; }

Operand Call::use(const Shape& shape, BufferPtr buffer, ImagePtr image) {
  buffer->is_operand = true;
  buffer->planned = image;
  uses_.push_back({buffer, image, image});
  return {shape, std::move(image), std::move(buffer)};
}

Operand Call::any(const Shape& shape) {
  // A routine may or may not clear the imaginary parts of a Hermitian diagonal, so they start as 0.
  if (shape.structure == Structure::hermitian) return given(shape, random(shape));
  const Index size = buffer_size(shape);
  if (setting_.reuses_buffers && !shape.kind && data.coin()) {
    for (const BufferPtr& latest : std::views::reverse(ledger_.buffers())) {
      const Buffer& buffer = *latest;
      if (!buffer.is_operand || &buffer.type != shape.type || buffer.kind == Kind::pinned || !buffer.planned) continue;
      if (buffer.size < size - guard || std::ranges::count(uses_, latest, &Use::buffer) > 0) continue;
      if (data.coin() && buffer.planned->is_tame()) return use(shape, latest, buffer.planned);
    }
  }
  return use(shape, ledger_.allocate(*shape.type, size, shape.kind), random_image(*shape.type, size));
}

Operand Call::given(const Shape& shape, const Dense& value) {
  const auto image = random_image(*shape.type, buffer_size(shape));
  write(*image, shape, value);
  return use(shape, ledger_.allocate(*shape.type, image->size, shape.kind), image);
}

Operand Call::factor(const Type& of) {
  if (!factors_on_device_) return on_host(of);
  if (!form.one_in(5)) return any(contiguous(1, of));
  const auto image = std::make_shared<Image>(of, 1);
  image->set(0, data.coin() ? 1 : 0);
  return {{&of}, image};
}

void Call::expect(const Operand& operand, const Dense& value, double tolerance) {
  const auto& image = results_.emplace_back(std::make_shared<Image>(*operand.image));
  write(*image, operand, value);
  if (tolerance > 0) {
    double largest = 1;
    for (const Number& number : value.values) largest = std::max(largest, std::abs(number));
    image->tolerance = tolerance * largest;
  }
  operand.buffer->planned = image;
  std::ranges::find(uses_, operand.buffer, &Use::buffer)->after = image;
}

double Call::solver_rounding() const {
  return setting_.may_round_to_tf32 && &type.real() == &f32 ? 0x1p-6 : rounding();
}

Work Call::finish(const std::string& name) {
  std::ostringstream text;
  text << name;
  if (activation != cublas::Activation::none)
    text << (activation == cublas::Activation::relu ? " with ReLU" : " with GELU");
  text << (side == cublas::Side::right ? " on the right:" : ":");
  const std::pair<const char*, const Operand&> all[]{{"alpha", alpha},   {"beta", beta},     {"a", a},      {"b", b},
                                                     {"c", c},           {"s", s},           {"x", x},      {"y", y},
                                                     {"result", result}, {"pivots", pivots}, {"info", info}};
  for (const auto& [label, operand] : all) describe(text, label, operand);
  for (const auto& image : results_) image->origin = "a result of " + text.str();
  return {.uses = uses_, .text = text.str(), .reaches = {name}};
}

}  // namespace sequences
