// NumPy's .npz format: a zip archive of .npy files. NumPy does not align the members, and they have
// checksums, so each is read into memory.
#include "core/fail.hpp"
#include "tenon/archives.hpp"

#ifdef TENON_WITHOUT_ZIP

namespace tenon {
namespace {

[[noreturn]] void refuse_without_zip() {
  detail::fail(ErrorCode::Unsupported,
               "this build of tenon has no .npz files; enable the option zip");
}

}  // namespace

TensorMap load_npz(const std::filesystem::path& /*path*/) {
  refuse_without_zip();
}
void save_npz(const std::filesystem::path& /*path*/, const TensorMap& /*tensors*/,
              const NpzOptions& /*options*/) {
  refuse_without_zip();
}

}  // namespace tenon

#else

#include <fcntl.h>
#include <unistd.h>
#include <zip.h>

#include <list>

#include "core/memory/allocator.hpp"
#include "core/parallel/stop.hpp"
#include "core/tensor/tensor_access.hpp"
#include "io/npy.hpp"

namespace tenon {
namespace {

using namespace detail;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

constexpr std::string_view extension = ".npy";

std::string error_text(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string text = zip_error_strerror(&error);
  zip_error_fini(&error);
  return text;
}

Archive open_archive(const InputFile& file) {
  if (file.size() == 0) malformed("it is empty");
  // libzip closes the descriptor that it is given, unless it fails.
  const int descriptor = fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
  int code = 0;
  Archive archive(zip_fdopen(descriptor, 0, &code), zip_discard);
  if (archive) return archive;
  close(descriptor);
  malformed("it is cut off, or is not a .npz file: {}", error_text(code));
}

SharedBytes read_member(zip_t* archive, const zip_stat_t& member) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive, member.index, 0), zip_fclose);
  if (!file) malformed("{}", zip_strerror(archive));
  if (member.size >= std::uint64_t{1} << 62)
    malformed("its size, {} bytes, is not valid", member.size);
  // Asking for a byte past the end is what has the checksum checked.
  const auto buffer = std::make_shared<Buffer>(member.size + 1);
  const zip_int64_t count = zip_fread(file.get(), buffer->data(), member.size + 1);
  if (count < 0 || zip_fread(file.get(), buffer->data() + member.size, 1) < 0) {
    malformed("it is damaged: {}", zip_file_strerror(file.get()));
  }
  if (static_cast<zip_uint64_t>(count) != member.size)
    malformed("it has {} bytes, not {}", count, member.size);
  return {{reinterpret_cast<const char*>(buffer->data()), member.size}, buffer};
}

/// Nothing else sees the memory of a member, so its tensor may be written.
Tensor parse_member(zip_t* archive, const zip_stat_t& member) {
  const Tensor tensor = parse_npy(FileReader(read_member(archive, member)));
  const auto keep = [tensor](void* /*data*/) {};
  return Tensor::borrow(tensor.dtype(), static_cast<void*>(TensorAccess::data(tensor)),
                        tensor.shape(), tensor.strides(), keep);
}

TensorMap parse_npz(const FileReader& contents) {
  const InputFile& file = *contents.file();
  const Archive archive = open_archive(file);
  TensorMap tensors;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    check_stop();
    zip_stat_t member;
    if (zip_stat_index(archive.get(), index, 0, &member) != 0)
      malformed("{}", zip_strerror(archive.get()));
    std::string_view name = member.name;
    // Archivers add these to a folder of arrays.
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    if (name.ends_with(extension)) name.remove_suffix(extension.size());
    const Tensor tensor = explained([&] { return "array " + detail::quoted(name); },
                                    [&] { return parse_member(archive.get(), member); });
    if (!tensors.emplace(name, tensor).second)
      malformed("two arrays are named {}", detail::quoted(name));
  }
  file.expect(file.version());
  return tensors;
}

/// libzip reads the bytes of a member only when the archive is closed.
struct Member {
  std::string header;
  Tensor elements;

  bool add_to(zip_t* archive, const std::string& name, const NpzOptions& options) const {
    const auto fragment = [](std::string_view bytes) {
      return zip_buffer_fragment_t{reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())),
                                   bytes.size()};
    };
    const std::array fragments{fragment(header), fragment(bytes_of(elements))};
    zip_source_t* source =
        zip_source_buffer_fragment(archive, fragments.data(), elements.numel() == 0 ? 1 : 2, 0);
    const zip_int64_t index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) zip_source_free(source);
    return index >= 0 && zip_set_file_compression(archive, index,
                                                  options.compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                                  options.compress ? 6 : 0) == 0;
  }
};

}  // namespace

TensorMap load_npz(const std::filesystem::path& path) {
  return parse_file(path, {}, Format::Npz, parse_npz);
}

void save_npz(const std::filesystem::path& path, const TensorMap& tensors,
              const NpzOptions& options) {
  // libzip would remove the file in place of writing an archive with no member.
  if (tensors.empty()) {
    const std::string end_record = std::string("PK\5\6").append(18, '\0');
    write_file(path, std::array<std::string_view, 1>{end_record});
    return;
  }
  const auto refuse = [&](std::string_view reason) {
    fail(ErrorCode::Io, "cannot write {}: {}", quoted_path(path), reason);
  };
  check_replaceable(path);
  int code = 0;
  Archive archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, &code), zip_discard);
  if (!archive) refuse(error_text(code));
  std::list<Member> members;
  for (const auto& [name, tensor] : tensors) {
    explained(
        [&] { return "array " + detail::quoted(name); },
        [&] {
          if (name.find('\0') != std::string::npos || name.size() > 65000)
            reject("a zip archive cannot hold that name");
          members.push_back({npy_header(tensor.dtype(), tensor.shape()), tensor.contiguous()});
          if (!members.back().add_to(archive.get(), name + std::string(extension), options))
            refuse(zip_strerror(archive.get()));
        });
  }
  // Closing writes a temporary file, and renames that over the target.
  if (zip_close(archive.get()) != 0) refuse(zip_strerror(archive.get()));
  std::ignore = archive.release();
}

}  // namespace tenon

#endif
