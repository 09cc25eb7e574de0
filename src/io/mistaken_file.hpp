// The files that people give in place of the one they mean.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::detail {

enum class Format : std::uint8_t { Protobuf, Npy, Npz, Safetensors };

/// For bytes that failed to parse: if they are plainly something else than `expected`, throws an
/// error that says what.
void refuse_if_mistaken(std::string_view bytes, Format expected);

}  // namespace tenon::detail
