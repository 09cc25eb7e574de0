// Scalar references for operations that move elements.
#pragma once

#include "reference/source.hpp"

namespace tenon::reference {

void copy(const Source& x, Sink out);

void concat(Sources parts, std::size_t axis, Sink out);

/// Throws for an index that is out of range, before it gives any element.
void take(const Source& x, const Source& indices, std::size_t axis, Sink out);

}  // namespace tenon::reference
