#include "io/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "core/memory/expendable_pages.hpp"
#include "core/parallel/stop.hpp"
#include "core/tensor/tensor_access.hpp"

namespace tenon::detail {
namespace {

[[noreturn]] void fail_io(std::string_view action, const std::filesystem::path& path, int code) {
  fail(ErrorCode::Io, "cannot {} {}: {}", action, quoted_path(path),
       std::generic_category().message(code));
}

void check_regular(std::string_view action, const std::filesystem::path& path,
                   const struct stat& status) {
  if (S_ISREG(status.st_mode)) return;
  fail(ErrorCode::Io, "cannot {} {}: it is {}", action, quoted_path(path),
       S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
}

bool write_all(int descriptor, std::span<const std::string_view> pieces) {
  for (std::string_view piece : pieces) {
    while (!piece.empty()) {
      const ssize_t written = write(descriptor, piece.data(), piece.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) piece.remove_prefix(written);
    }
  }
  return fsync(descriptor) == 0;
}

}  // namespace

std::string quoted_path(const std::filesystem::path& path) {
  return detail::quoted(path.native());
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

InputFile::InputFile(std::filesystem::path path)
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor() < 0) fail_io("open", path_, errno);
  version_ = current_version();
}

FileVersion InputFile::current_version() const {
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) fail_io("read", path_, errno);
  check_regular("read", path_, status);
  return {status.st_dev, status.st_ino, static_cast<std::size_t>(status.st_size),
          status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

void InputFile::expect(const FileVersion& version) const {
  if (current_version() != version)
    fail(ErrorCode::Io, "{} changed before all of it was read; load it again", quoted_path(path_));
}

void InputFile::read(std::size_t offset, std::span<std::byte> bytes) const {
  constexpr std::size_t between_stops = std::size_t{64} << 20;
  while (!bytes.empty()) {
    check_stop();
    const ssize_t count = pread(descriptor(), bytes.data(), std::min(bytes.size(), between_stops),
                                static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_io("read", path_, errno);
    expect(version_);
    if (count == 0) fail(ErrorCode::Io, "{} is shorter than it says", quoted_path(path_));
    offset += count;
    bytes = bytes.subspan(count);
  }
}

SharedBytes InputFile::map() const {
  if (size() == 0) return {};
  void* start = mmap(nullptr, size(), PROT_READ, MAP_PRIVATE, descriptor(), 0);
  if (start == MAP_FAILED) fail_io("map", path_, errno);
  std::shared_ptr<void> owner(start, [size = size()](void* mapped) {
    remove_expendable(mapped);
    munmap(mapped, size);
  });
  add_expendable(start, size());
  return {.view = {static_cast<const char*>(start), size()}, .owner = std::move(owner)};
}

Tensor tensor_on(const SharedBytes& bytes, Layout layout) {
  check_rank(layout.rank());
  auto* start = reinterpret_cast<std::byte*>(const_cast<char*>(bytes.view.data()));
  auto storage = std::make_shared<Storage>(start, [owner = bytes.owner] {});
  return TensorAccess::read_only(TensorAccess::make(std::move(storage), std::move(layout)));
}

Tensor aligned(const Tensor& tensor) {
  const auto address = reinterpret_cast<std::uintptr_t>(TensorAccess::data(tensor));
  if (address % itemsize(real_dtype(tensor.dtype())) == 0) return tensor;
  const Tensor copy = tensor.clone();
  release_pages(tensor);
  return TensorAccess::read_only(copy);
}

void release_pages(const Tensor& tensor) {
  const Extent extent = layout_of(tensor).extent();
  release_pages(TensorAccess::data(tensor) + extent.begin, extent.end - extent.begin);
}

std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.raw_data()), tensor.nbytes()};
}

void check_replaceable(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return;
  check_regular("write", path, status);
  if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) fail_io("write", path, errno);
}

void write_file(const std::filesystem::path& path, std::span<const std::string_view> pieces) {
  check_replaceable(path);
  const std::filesystem::path temporary =
      path.parent_path() / fmt::format(".tenon-{:08x}.tmp", std::random_device()());
  struct stat old{};
  const bool replaces = stat(path.c_str(), &old) == 0;
  const mode_t mode = replaces ? old.st_mode & 0777 : 0666;
  const Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file.get() < 0) fail_io("write", path, errno);
  // This gives back what the umask took. A file system without permissions may refuse.
  if (replaces) fchmod(file.get(), mode);
  if (!write_all(file.get(), pieces) || rename(temporary.c_str(), path.c_str()) != 0) {
    const int code = errno;
    unlink(temporary.c_str());
    fail_io("write", path, code);
  }
}

}  // namespace tenon::detail
