// Reads the loader's own lists, so that an entry added there is checked here.
#include "loader/entry.hpp"

#include "raw.hpp"

namespace {

struct ListedEntry {
  cudaxx::Library library;
  const char* name;
};

std::vector<ListedEntry> listed_entries;

}  // namespace

#undef CUDAXX_ENTRY
#define CUDAXX_ENTRY(library, name) \
  const ListedEntry listed_##name = listed_entries.emplace_back(ListedEntry{Library::library, #name})
#include "loader/cublas_api.hpp"
#include "loader/cublas_lt_api.hpp"
#include "loader/driver_api.hpp"

TEST_CASE_METHOD(raw::Driver, "every entry point that cudaxx calls is exported", "[contract]") {
  REQUIRE(listed_entries.size() > 100);
  for (const auto& [library, name] : listed_entries) {
    INFO(name);
    CHECK(cudaxx::find_symbol(library, name).has_value());
  }
}
