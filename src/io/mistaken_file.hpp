// The files that people give in place of the one they mean.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tenon::detail {

enum class Format : std::uint8_t { Protobuf, Npy, Npz, Safetensors };

/// The first so many bytes tell a format.
inline constexpr std::size_t telling_bytes = 512;

/// For bytes that failed to parse: if they are plainly something else than `expected`, throws an
/// error that says what.
void refuse_if_mistaken(std::string_view bytes, Format expected);

}  // namespace tenon::detail
