// Letting go of the pages of weights, once what they hold has been packed or copied.
#pragma once

#include <cstddef>

namespace tenon::detail {

/// Says that the pages of a range may be dropped once they have been read: it is a mapped file,
/// which gives them again, or nothing will read them twice.
void add_expendable(const void* start, std::size_t size);
void remove_expendable(const void* start);

/// If the bytes lie in such a range, lets the system take back the pages that they fill.
void release_pages(const std::byte* first, std::size_t size);

}  // namespace tenon::detail
