#pragma once

/// Enqueues scaling each row of a row-major matrix on the device to a length of 1. A row of zeros stays as it is.
void normalize_rows(float* matrix, int rows, int cols);
