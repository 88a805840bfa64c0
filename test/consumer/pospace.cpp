// A user's program that links cudaxx-pospace.

#include <cudaxx/pospace.hpp>

int main() {
  const auto encoded = cudaxx::pospace::encode_on_host({}, {}, {});
  return !encoded && encoded.error().code() == cudaxx::Errc::invalid_argument ? 0 : 1;
}
