// Reading files by mapping them, and writing them atomically.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/allowance.hpp"
#include "core/fail.hpp"
#include "core/layout.hpp"
#include "io/mistaken_file.hpp"
#include "tenon/tensor.hpp"

namespace tenon::detail {

/// Read-only bytes, and what keeps them alive.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;

  SharedBytes part(std::string_view inner) const { return {inner, owner}; }
};

SharedBytes map_file(const std::filesystem::path& path);

/// A read-only tensor on the bytes, which the layout must fill. It may not be aligned, and then
/// only `aligned` and kernels that move bytes may read it.
Tensor tensor_on(const SharedBytes& bytes, Layout layout);

/// The tensor if it is aligned to its element, or else a read-only copy that is.
Tensor aligned(const Tensor& tensor);

/// If the tensor lies in a mapped file, lets the system take back its pages until it is read again.
void release_pages(const Tensor& tensor);

/// The bytes of a contiguous tensor.
std::string_view bytes_of(const Tensor& tensor);

/// Throws if what is at `path` is no regular file or link to one, since a rename would destroy it.
void check_replaceable(const std::filesystem::path& path);

/// Writes the pieces to a new file, and renames that over `path`, whose permissions it keeps.
void write_file(const std::filesystem::path& path, std::span<const std::string_view> pieces);

/// The path, quoted for a message.
std::string quoted_path(const std::filesystem::path& path);

/// Calls `parse` on the bytes, within the limits, and names any other format that they turn out to
/// have.
template <class Parse>
auto parse_bytes(const SharedBytes& bytes, Format format, const Parse& parse) {
  try {
    return within(nullptr, [&] { return parse(bytes); });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::InvalidFile) refuse_if_mistaken(bytes.view, format);
    throw;
  }
}

/// The same for a file, which it maps, and names in its errors.
template <class Parse>
auto parse_file(const std::filesystem::path& path, Format format, const Parse& parse) {
  return within_memory([&] {
    const SharedBytes bytes = map_file(path);
    return explained([&] { return quoted_path(path); },
                     [&] { return parse_bytes(bytes, format, parse); });
  });
}

}  // namespace tenon::detail
