// The cache of `tenon/memory.hpp`. Its blocks are from `aligned_alloc`.
#pragma once

#include <cstddef>

namespace tenon::detail {

/// The C library reuses smaller blocks well enough.
inline constexpr std::size_t least_cached_block = std::size_t{128} << 10;

/// The size to allocate for `bytes`, so that similar sizes share blocks. It is up to an eighth
/// more.
std::size_t cached_size(std::size_t bytes);

/// The newest block of that size, or null.
std::byte* take_cached(std::size_t size);

/// Keeps the block, or frees it.
void cache_or_free(std::byte* block, std::size_t size);

}  // namespace tenon::detail
