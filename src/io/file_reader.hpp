// What the parsers of files read from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "io/file.hpp"
#include "tenon/files.hpp"

namespace tenon::detail {

enum class Format : std::uint8_t { Protobuf, Npy, Npz, Safetensors };

/// The first so many bytes tell a format.
inline constexpr std::size_t telling_bytes = 512;

/// For bytes that failed to parse: if they are plainly something else than `expected`, throws an
/// error that says what.
void refuse_if_mistaken(std::string_view bytes, Format expected);

/// The contents of a file, which are either in memory or read from it part by part.
class FileReader {
 public:
  explicit FileReader(SharedBytes bytes) : bytes_(std::move(bytes)) {}
  explicit FileReader(const std::filesystem::path& path, const ReadOptions& options = {});

  /// Null if the contents are in memory.
  const std::shared_ptr<const InputFile>& file() const { return file_; }
  std::size_t size() const { return file_ ? file_->size() : bytes_.view.size(); }

  /// Fewer than `count` where the file ends.
  SharedBytes bytes(std::size_t offset, std::size_t count) const;
  /// A dense tensor that lies inside the contents. From a file it is new and writable; from memory
  /// it is read-only, and a view if it is aligned.
  Tensor tensor(std::size_t offset, const Layout& layout) const;

 private:
  std::shared_ptr<const InputFile> file_;
  SharedBytes bytes_;
};

/// Calls `parse` on the contents, within the limits, and names any other format that they turn out
/// to have.
template <class Parse>
auto parse_contents(const FileReader& contents, Format format, const Parse& parse) {
  try {
    return within(nullptr, [&] { return parse(contents); });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::InvalidFile)
      refuse_if_mistaken(contents.bytes(0, telling_bytes).view, format);
    throw;
  }
}

/// The same for a file, which it names in its errors.
template <class Parse>
auto parse_file(const std::filesystem::path& path, const ReadOptions& options, Format format,
                const Parse& parse) {
  return within_memory([&] {
    const FileReader contents(path, options);
    return explained([&] { return quoted_path(path); },
                     [&] { return parse_contents(contents, format, parse); });
  });
}

}  // namespace tenon::detail
