#include <cudaxx/interop/eigen.hpp>

#include "support/common.hpp"

using cublas::Layout;

namespace {

using ByRows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Matrix>
Matrix counted(int rows, int cols) {
  return Matrix::NullaryExpr(rows, cols,
                             [](Eigen::Index i, Eigen::Index j) { return static_cast<double>(10 * i + j); });
}

}  // namespace

TEST_CASE_METHOD(Gpu, "any dense Eigen expression goes to the device and back", "[interop]") {
  const auto columns = counted<Eigen::MatrixXd>(4, 5);
  const auto rows = counted<ByRows>(4, 5);
  const auto check = [&](const auto& host, Layout layout) {
    const auto matrix = REQUIRE_OK(cudaxx::from_eigen(stream, host));
    CHECK(matrix.layout() == layout);
    CHECK((cudaxx::to_eigen(stream, matrix.view()).value() == host.matrix()));
  };

  check(columns, Layout::column_major);
  check(rows.block(1, 2, 3, 2), Layout::row_major);
  check(columns.row(2), Layout::row_major);
  check(columns.array().reverse() + 1, Layout::column_major);
  check(Eigen::VectorXd(columns.diagonal()), Layout::column_major);
  check(Eigen::MatrixXd(0, 3), Layout::column_major);
  const auto corner = REQUIRE_OK(cudaxx::from_eigen(stream, rows.bottomRightCorner(2, 2)));
  CHECK_THAT(corner.elements(), holds(stream, {23, 24, 33, 34}));
}

TEST_CASE_METHOD(Gpu, "a block goes into a block of either layout, and leaves the rest alone", "[interop]") {
  const auto source = counted<Eigen::MatrixXd>(4, 5);
  for (const Layout layout : {Layout::column_major, Layout::row_major}) {
    auto matrix = REQUIRE_OK(cublas::Matrix<double>::zeros(stream, 4, 4, layout));
    const auto part = matrix.view().block(1, 1, 2, 3).value();
    ByRows target = ByRows::Zero(4, 4);

    REQUIRE_OK(cudaxx::from_eigen(stream, source.block(2, 1, 2, 3), part));
    REQUIRE_OK(cudaxx::to_eigen(stream, part, target.block(1, 1, 2, 3)));

    CHECK((target.block(1, 1, 2, 3) == source.block(2, 1, 2, 3)));
    CHECK((target == cudaxx::to_eigen(stream, matrix.view()).value()));
    CHECK_THAT(cudaxx::from_eigen(stream, source, part), is_refused("the view is 2 x 3 but Eigen's matrix is 4 x 5"));
    CHECK_THAT(cudaxx::to_eigen(stream, part, target), is_refused("to_eigen: the view is 2 x 3"));
  }
}

TEST_CASE_METHOD(Gpu, "a slice, an index list or another view of Eigen's is read and written in place", "[interop]") {
  using Eigen::all, Eigen::last, Eigen::seq;
  const std::vector<int> picked{3, 0, 1};
  const auto check = [&](auto part_of) {
    const auto before = counted<Eigen::MatrixXd>(5, 4);
    auto expected = before;
    auto host = before;
    const Eigen::MatrixXd values = part_of(host);
    part_of(expected) = -values;

    auto matrix = REQUIRE_OK(cudaxx::from_eigen(stream, part_of(host)));
    CHECK((cudaxx::to_eigen(stream, matrix.view()).value() == values));
    REQUIRE_OK(cudaxx::from_eigen(stream, -values, matrix.view()));
    REQUIRE_OK(cudaxx::to_eigen(stream, matrix.view(), part_of(host)));
    CHECK((host == expected));
  };

  check([](auto& a) { return a(seq(0, 4, 2), all); });
  check([](auto& a) { return a(seq(last, 0, -1), seq(1, 3, 2)); });
  check([](auto& a) { return a(1, seq(0, last, 2)); });
  check([&](auto& a) { return a(all, picked); });
  check([](auto& a) { return a(seq(0, 4, 2), all).transpose(); });
  check([](auto& a) { return a.transpose(); });
  check([](auto& a) { return a.diagonal(); });
  check([](auto& a) { return a.reshaped(2, 10); });
  check([](auto& a) { return a.topRows(2).reshaped(4, 2); });
}

TEST_CASE_METHOD(Gpu, "Eigen's copies take the result of a view, and give its error", "[interop]") {
  auto matrix = REQUIRE_OK(cublas::Matrix<double>::zeros(stream, 3, 3));
  const auto a = matrix.view();
  Eigen::MatrixXd host = counted<Eigen::MatrixXd>(2, 2);

  REQUIRE_OK(cudaxx::from_eigen(stream, host, a.block(1, 1, 2, 2)));

  CHECK((cudaxx::to_eigen(stream, a.block(1, 1, 2, 2)).value() == host));
  CHECK_THAT(cudaxx::from_eigen(stream, host, a.block(2, 2, 2, 2)), is_refused("block: "));
  CHECK_THAT(cudaxx::to_eigen(stream, a.block(2, 2, 2, 2), host), is_refused("block: "));
}
