#include "io/file_reader.hpp"

#include <algorithm>

#include "core/tensor/tensor_access.hpp"

namespace tenon::detail {

FileReader::FileReader(const std::filesystem::path& path, const ReadOptions& options) {
  if (options.mmap) {
    bytes_ = InputFile(path).map();
  } else {
    file_ = std::make_shared<InputFile>(path);
  }
}

SharedBytes FileReader::bytes(std::size_t offset, std::size_t count) const {
  offset = std::min(offset, size());
  count = std::min(count, size() - offset);
  if (!file_) return bytes_.part(bytes_.view.substr(offset, count));
  const auto buffer = std::make_shared<Buffer>(count);
  file_->read(offset, {buffer->data(), count});
  return {{reinterpret_cast<const char*>(buffer->data()), count}, buffer};
}

Tensor FileReader::tensor(std::size_t offset, const Layout& layout) const {
  const std::size_t count = dense_bytes(layout.dtype, layout.shape);
  if (!file_) return aligned(tensor_on(bytes(offset, count), layout));
  check_rank(layout.rank());
  Tensor tensor = heap_tensor(layout, Reuse::Yes);
  file_->read(offset, {TensorAccess::data(tensor), count});
  return tensor;
}

}  // namespace tenon::detail
