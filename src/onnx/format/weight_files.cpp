#include "onnx/format/weight_files.hpp"

#include <algorithm>
#include <charconv>
#include <mutex>

#include "core/parallel/fork.hpp"
#include "core/parallel/partitioner.hpp"
#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"

namespace tenon::onnx {

using namespace detail;

namespace {

std::uint64_t parse_count(std::string_view key, std::string_view text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end()) {
    malformed("the external {} {} is not a count of bytes", key, detail::quoted(text));
  }
  return count;
}

/// The real path of a file of external data. With all links resolved, it must lie under its folder,
/// or under that of the file which the model is a link to, as in a hub's cache.
std::filesystem::path locate(const ExternalReference& reference,
                             const std::filesystem::path& folder,
                             const std::optional<std::filesystem::path>& model) {
  const auto resolved = [](const std::filesystem::path& path) {
    std::error_code failure;
    std::filesystem::path real = std::filesystem::canonical(path, failure);
    if (failure) {
      detail::fail(ErrorCode::Io, "cannot open {}: {}", detail::quoted_path(path),
                   failure.message());
    }
    return real;
  };
  std::filesystem::path real = resolved(folder / reference.location);
  const auto lies_under = [&](const std::filesystem::path& allowed) {
    return std::ranges::mismatch(allowed, real).in1 == allowed.end();
  };
  if (!lies_under(resolved(folder)) && !(model && lies_under(resolved(*model).parent_path()))) {
    malformed("the external data {} is a link that leads out of the model's folder; copy it there",
              detail::quoted(reference.location));
  }
  return real;
}

}  // namespace

void ExternalReference::set(std::string_view key, std::string_view value) {
  if (key == "offset") offset = parse_count(key, value);
  if (key == "length") length = parse_count(key, value);
  if (key != "location") return;
  const std::filesystem::path path = std::filesystem::path(value).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == ".." ||
      value.find('\0') != std::string_view::npos) {
    malformed("the external data {} is not inside the model's folder", detail::quoted(value));
  }
  location = path.native();
}

/// A tensor that is read anew whenever it is asked for, until it is told to keep itself.
class WeightFiles::StoredTensor {
 public:
  StoredTensor(Opener open, std::size_t offset, Layout layout)
      : open_(std::move(open)), offset_(offset), layout_(std::move(layout)) {}

  /// The heap gives the memory of one tensor that has been packed to the next.
  Tensor get() {
    const std::scoped_lock lock(mutex_);
    if (kept_) return *kept_;
    Tensor tensor = heap_tensor(layout_);
    const ReadBytes read = reader();
    // Each read is a system call, so it takes a long part.
    const Grid grid{
        .columns = Grid::Axis::fixed(static_cast<std::int64_t>(tensor.nbytes()), 1 << 20),
        .element = Cost::of_bytes(1)};
    parallel_tiles(Context::current().threads(), grid, [&](std::int64_t, const Region& part) {
      const auto [first, count] = part.columns;
      read(first, {TensorAccess::data(tensor) + first, static_cast<std::size_t>(count)});
    });
    return tensor;
  }

  std::optional<UnreadTensor> unread() {
    const std::scoped_lock lock(mutex_);
    return kept_ ? std::nullopt : std::optional(UnreadTensor{layout_, reader()});
  }

  /// These pages go back to the system as soon as the tensor dies, as the heap's might not.
  void keep() {
    const std::scoped_lock lock(mutex_);
    if (kept_) return;
    const WeightMemory memory(dense_bytes(layout_.dtype, layout_.shape));
    const Tensor tensor = TensorAccess::make(std::make_shared<Storage>(memory), layout_);
    reader()(0, {TensorAccess::data(tensor), tensor.nbytes()});
    kept_ = tensor;
    open_ = {};
  }

 private:
  ReadBytes reader() const {
    return [file = open_(), start = offset_](std::size_t offset, std::span<std::byte> bytes) {
      file->read(start + offset, bytes);
    };
  }

  Mutex mutex_;
  Opener open_;
  std::size_t offset_;
  Layout layout_;
  std::optional<Tensor> kept_;
};

/// It is not held open, since a model may have more of them than a process has descriptors.
struct WeightFiles::ExternalFile {
  std::filesystem::path path;
  FileVersion version;
  SharedBytes mapping = {};

  std::shared_ptr<const InputFile> open() const {
    auto file = std::make_shared<const InputFile>(path);
    file->expect(version);
    return file;
  }
};

std::optional<UnreadTensor> unread_tensor(const proto::Constant& constant) {
  const auto* read = reader_of(constant).target<WeightFiles::Read>();
  return read != nullptr && read->in_parts ? read->in_parts() : std::nullopt;
}

void check_size(std::size_t size, const Layout& layout) {
  const std::size_t needed = dense_bytes(layout.dtype, layout.shape);
  if (size != needed) {
    malformed("{} takes {} bytes, but its data has {}", describe(layout.dtype, layout.shape),
              needed, size);
  }
}

WeightFiles::WeightFiles(const LoadOptions& options) : access_(options.weights) {
  if (!options.data_folder.empty()) data_folder_ = std::filesystem::absolute(options.data_folder);
}

WeightFiles::WeightFiles(const std::filesystem::path& path, const LoadOptions& options,
                         std::optional<ModelSkeleton> skeleton)
    : WeightFiles(options) {
  path_ = std::filesystem::absolute(path);
  skeleton_ = std::move(skeleton);
  if (data_folder_.empty()) data_folder_ = path_->parent_path();
}

WeightFiles::Read WeightFiles::stored(Opener open, std::size_t offset, const Layout& layout) {
  auto tensor = std::make_shared<StoredTensor>(std::move(open), offset, layout);
  tensors_.push_back(tensor);
  return {[tensor] { return tensor->get(); }, [tensor] { return tensor->unread(); }};
}

WeightFiles::Read WeightFiles::embedded(const SharedBytes& raw, const Layout& layout) {
  const std::optional<std::size_t> gap = skeleton_ ? skeleton_->gap_at(raw.view) : std::nullopt;
  if (!gap) return {};
  return stored([file = skeleton_->file()] { return file; }, *gap, layout);
}

std::shared_ptr<const WeightFiles::ExternalFile> WeightFiles::external_file(
    const ExternalReference& reference) {
  if (data_folder_.empty()) {
    reject("its data is in the file {}: load the model from a path, or name the data's folder",
           detail::quoted(reference.location));
  }
  std::shared_ptr<const ExternalFile>& known = external_files_[reference.location];
  if (known) return known;
  const std::filesystem::path path = locate(reference, data_folder_, path_);
  const InputFile file(path);
  known = std::make_shared<const ExternalFile>(ExternalFile{
      path, file.version(), access_ == WeightAccess::Map ? file.map() : SharedBytes()});
  return known;
}

WeightFiles::Read WeightFiles::external(const ExternalReference& reference, const Layout& layout) {
  try {
    const std::shared_ptr<const ExternalFile> file = external_file(reference);
    const std::size_t size = file->version.size;
    const std::uint64_t length = reference.length.value_or(dense_bytes(layout.dtype, layout.shape));
    if (reference.offset > size || length > size - reference.offset) {
      malformed("{} is cut off: it has {} bytes, and {} are needed from offset {}",
                detail::quoted(reference.location), size, length, reference.offset);
    }
    check_size(length, layout);
    if (access_ != WeightAccess::Map)
      return stored([file] { return file->open(); }, reference.offset, layout);
    const SharedBytes bytes =
        file->mapping.part(file->mapping.view.substr(reference.offset, length));
    return {[bytes, layout] { return tensor_on(bytes, layout); }};
  } catch (const Error& error) {
    return {[error]() -> Value { throw Error(error); }};
  }
}

std::vector<std::filesystem::path> WeightFiles::paths() const {
  std::vector<std::filesystem::path> paths;
  if (path_) paths.push_back(*path_);
  for (const auto& [location, file] : external_files_) {
    if (file) paths.push_back(file->path);
  }
  return paths;
}

void WeightFiles::read_all() const {
  for (const std::weak_ptr<StoredTensor>& tensor : tensors_) {
    if (const std::shared_ptr<StoredTensor> alive = tensor.lock()) alive->keep();
  }
}

}  // namespace tenon::onnx
