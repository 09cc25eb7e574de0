// The bytes of files, and writing them atomically.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/fail.hpp"
#include "core/layout.hpp"
#include "core/memory/budget.hpp"
#include "tenon/tensor.hpp"

namespace tenon::detail {

/// Read-only bytes, and what keeps them alive.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;

  SharedBytes part(std::string_view inner) const { return {inner, owner}; }
};

/// What tells one state of a file from another.
struct FileVersion {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::size_t size = 0;
  std::int64_t seconds = 0;
  std::int64_t nanoseconds = 0;

  friend bool operator==(const FileVersion&, const FileVersion&) = default;
};

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }

 private:
  int number_;
};

/// A regular file, open for reading.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  int descriptor() const { return descriptor_.get(); }
  /// As it was when it was opened.
  const FileVersion& version() const { return version_; }
  std::size_t size() const { return version_.size; }
  /// Throws unless the file is still that version.
  void expect(const FileVersion& version) const;

  /// Fills `bytes` from an offset. Throws if the file has changed since it was opened.
  void read(std::size_t offset, std::span<std::byte> bytes) const;
  SharedBytes map() const;

 private:
  FileVersion current_version() const;

  std::filesystem::path path_;
  Descriptor descriptor_;
  FileVersion version_;
};

/// A read-only tensor on the bytes, which the layout must fill. It may not be aligned, and then
/// only `aligned` and kernels that move bytes may read it.
Tensor tensor_on(const SharedBytes& bytes, Layout layout);

/// The tensor if it is aligned to its element, or else a read-only copy that is.
Tensor aligned(const Tensor& tensor);

/// If the tensor lies in a mapped file, lets the system take back its pages until it is read again.
void release_pages(const Tensor& tensor);

/// The bytes of a contiguous tensor.
std::string_view bytes_of(const Tensor& tensor);

/// Throws unless what is at `path`, if anything, is a regular file that may be written. A rename
/// would ask neither.
void check_replaceable(const std::filesystem::path& path);

/// Writes the pieces to a new file, and renames that over `path`, whose permissions it keeps.
void write_file(const std::filesystem::path& path, std::span<const std::string_view> pieces);

/// The path, quoted for a message.
std::string quoted_path(const std::filesystem::path& path);

}  // namespace tenon::detail
