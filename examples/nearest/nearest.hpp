#pragma once

#include <vector>

/// The numbers of the rows of the row-major `points`, from the one nearest in angle to `query` to the farthest. Throws
/// if CUDA fails.
std::vector<int> by_angle(const std::vector<float>& points, const std::vector<float>& query);
