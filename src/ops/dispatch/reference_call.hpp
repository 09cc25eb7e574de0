// Running a call of the tensor API by its scalar reference.
#pragma once

#include "ops/dispatch/dispatch.hpp"

namespace tenon::detail {

/// `output` has the result's shape, and has been checked.
void run_reference(const Request& request, const Output& output, bool overlaps_input,
                   const std::optional<Reference>& routine);

reference::Number number_of(const Scalar& scalar);

}  // namespace tenon::detail
