#pragma once

#include <string>
#include <vector>

/// Runs part of a test in a process of its own: `if (in_child_process({"NAME=value"})) { ... }`.
///
/// It starts this program again on the current test, with these variables added, and returns false. That process must
/// exit with 0 and write only `expected_errors` to stderr. There, the same call returns true.
bool in_child_process(const std::vector<std::string>& environment = {}, const std::string& expected_errors = {});

/// The same, but skips as `skip_without_gpu` does. The child is still the first to touch the driver in its process.
bool in_child_with_gpu(const std::vector<std::string>& environment = {});
