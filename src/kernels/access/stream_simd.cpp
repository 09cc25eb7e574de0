// The copy that writes past the caches.
#include <hwy/cache_control.h>

#include <cstring>

#include "kernels/access/stream.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/access/stream_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/access/bytes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

void stream(const std::byte* source, std::byte* destination, int64_t bytes) {
  constexpr int64_t line = 64;
  int64_t at = std::min<int64_t>(-reinterpret_cast<std::uintptr_t>(destination) % line, bytes);
  if (at != 0) std::memcpy(destination, source, at);
  const int64_t end = at + ((bytes - at) / line * line);
  for (; at < end; at += vector_bytes) {
    hn::Stream(load_bytes(Bytes(), source + at), Bytes(),
               reinterpret_cast<std::uint8_t*>(destination + at));
  }
  if (at != bytes) std::memcpy(destination + at, source + at, bytes - at);
}

auto find_stream() {
  return stream;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_stream);

Streamer::Streamer() : copy_(HWY_DYNAMIC_DISPATCH(find_stream)()) {}

Streamer::~Streamer() {
  hwy::FlushStream();
}

}  // namespace tenon::kernels
#endif
