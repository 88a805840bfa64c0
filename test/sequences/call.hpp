#pragma once

// Draws the operands of one call, and takes the model's word for what the call leaves in them.

#include "sequences/ledger.hpp"

#include <cudaxx/cublas/level3.hpp>
#include <cudaxx/cublas/matmul.hpp>

namespace sequences {

namespace cublas = cudaxx::cublas;
using cublas::Layout;
using cublas::Storage;
using cublas::Structure;

/// Where a batch of matrices lies in its buffer. A vector is one row-major column, and a scalar is a vector of one.
struct Shape {
  /// The place of an element in the buffer, if it is stored.
  [[nodiscard]] std::optional<Index> place(Index i, Index j, Index k) const;

  const Type* type = nullptr;
  Index rows = 1;
  Index cols = 1;
  Index count = 1;
  Layout layout = Layout::column_major;
  Index offset = 0;
  Index pitch = 1;
  Index batch_stride = 1;
  Storage storage = Storage::dense;
  cublas::Bandwidth band{};
  std::optional<Structure> structure{};
  cublas::Triangle triangle = cublas::Triangle::lower;
  cublas::Diagonal diagonal = cublas::Diagonal::stored;
  bool reversed = false;
  bool conjugated = false;  ///< It is passed as the adjoint of its transpose.
  std::optional<Kind> kind{};
};

struct Operand : Shape {
  /// Its value before the call.
  operator Dense() const;

  ImagePtr image{};    ///< Null if the call has no such operand.
  BufferPtr buffer{};  ///< Null for a number on the host.
};

/// Each routine takes some of these. `s` is the triangular, symmetric, Hermitian or band matrix.
struct Operands {
  Operand alpha, beta, a, b, c, s, x, y, result, pivots, info;
  cublas::Side side = cublas::Side::left;
  cublas::Activation activation = cublas::Activation::none;
  cublas::BiasAxis axis = cublas::BiasAxis::per_row;
};

/// The sizes that a call draws.
enum class Scale {
  tiny,
  switches,   ///< On both sides of where cuBLAS changes its method.
  long_sums,  ///< Few results, whose sums are split among blocks and so need scratch memory.
};

struct Setting {
  Scale scale;
  bool reuses_buffers;
  bool may_round_to_tf32;
};

class Call : public Operands {
 public:
  /// Calls that draw alike from `form` differ only in their numbers and addresses.
  Call(const Type& element, Ledger& ledger, Draw& form_draw, Draw& data_draw, Setting setting);

  Index size(Index most = 1024);
  /// The length of a vector of level 1.
  Index length();
  /// The inner size of a product.
  Index terms();
  Layout layout() { return form.coin() ? Layout::column_major : Layout::row_major; }

  /// Unless they are told, these have the call's type.
  Shape matrix(Index rows, Index cols, Layout order, Index count = 1, const Type* of = nullptr);
  Shape vector(Index size, bool may_reverse = true, Index count = 1, const Type* of = nullptr);
  Shape contiguous(Index size, const Type& of);
  Shape band(Index rows, Index cols, Layout order);
  Shape square(Structure structure, Storage storage, Index size, Layout order, Index count = 1);
  /// May conjugate it, if it is then the adjoint of a matrix in the layout `stored`.
  Shape or_adjoint(Shape shape, Layout stored);

  /// Small integers.
  Dense random(const Shape& shape);
  /// An operand that holds small integers. They may be an earlier call's operand or result.
  Operand any(const Shape& shape);
  Operand given(const Shape& shape, const Dense& value);
  Operand on_host(const Type& of) { return {{&of}, random_image(of, 1)}; }
  /// A factor. Those of a call are all on the host, or all on the device except for a 0 or a 1.
  Operand factor(const Type& of);

  /// The call leaves `value` in the operand, give or take a `tolerance` that is relative to the largest element.
  void expect(const Operand& operand, const Dense& value, double tolerance = 0);
  /// The tolerance of a result that takes roots or quotients of well-conditioned data.
  [[nodiscard]] double rounding() const { return 256 * type.epsilon; }
  /// The same, if matrix products may serve.
  [[nodiscard]] double solver_rounding() const;

  /// The uses and the text of the call.
  Work finish(const std::string& name);

  const Type& type;
  Draw& form;
  Draw& data;
  bool is_tidy;  ///< Whether operands are contiguous and aligned, as some kernels need.

 private:
  Index gap() { return is_tidy ? 0 : form.between(0, 2); }
  Shape placed(Shape shape, Index elements);
  std::shared_ptr<Image> random_image(const Type& of, Index size);
  Operand use(const Shape& shape, BufferPtr buffer, ImagePtr image);

  Ledger& ledger_;
  Setting setting_;
  bool factors_on_device_;
  Uses uses_;
  std::vector<std::shared_ptr<Image>> results_;
};

}  // namespace sequences
