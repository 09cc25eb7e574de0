// Letting go of the pages of mapped files, once what they hold has been packed or copied.
#pragma once

#include <cstddef>

namespace tenon::detail {

/// Says that a file is mapped there. Only such pages can be dropped without losing what they hold.
void add_mapping(const void* start, std::size_t size);
void remove_mapping(const void* start);

/// If the bytes lie in a mapped file, lets the system take back their pages until they are read
/// again.
void release_pages(const std::byte* first, std::size_t size);

}  // namespace tenon::detail
