// The cache of large blocks of memory. A block that is fresh from the system costs more to touch
// than most operations do, so those of dead results serve later ones. Sessions have their own
// memory.
#pragma once

#include <cstddef>

namespace tenon {

/// Sets the most bytes that the cache keeps, and gives back what is over. The default is 512 MiB,
/// and 0 turns the cache off.
void set_cache_limit(std::size_t bytes);

/// The most bytes that the cache keeps.
std::size_t cache_limit();

/// The bytes that it keeps now. No tensor uses them.
std::size_t cached_bytes();

/// Gives the oldest blocks back to the system, until at most `bytes` are kept.
void trim_cache(std::size_t bytes = 0);

}  // namespace tenon
