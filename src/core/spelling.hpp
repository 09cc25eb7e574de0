// Finding the name that a misspelt one was meant to be.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon::detail {

/// Without case and underscores, so that ReduceSum finds reduce_sum.
std::string letters_of(std::string_view name);

/// The few known names with the least edit distance from `name`, or none if all are far from it.
std::vector<std::string_view> nearest_names(std::string_view name,
                                            const std::vector<std::string_view>& known);

}  // namespace tenon::detail
