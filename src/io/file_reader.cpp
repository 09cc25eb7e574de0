#include "io/file_reader.hpp"

#include <algorithm>

#include "core/tensor/tensor_access.hpp"

namespace tenon::detail {
namespace {

/// Each text form of an ONNX model names its IR version first.
void refuse_text_form(std::string_view text) {
  if (text.find("ir_version") == std::string_view::npos &&
      text.find("irVersion") == std::string_view::npos)
    return;
  const auto refuse = [](std::string_view name, std::string_view format) {
    malformed(
        "it is an ONNX model as {}, not a binary one: convert it with "
        "onnx.save(onnx.load(path, format=\"{}\"), \"model.onnx\")",
        name, format);
  };
  if (text.starts_with('{')) refuse("JSON", "json");
  if (text.starts_with('<')) refuse("text", "onnxtxt");
  if (text.starts_with("ir_version") || text.starts_with('#')) refuse("protobuf text", "textproto");
}

}  // namespace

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

void refuse_if_mistaken(std::string_view bytes, Format expected) {
  using namespace std::string_view_literals;
  const auto refuse_unless = [&](Format actual, std::string_view name) {
    constexpr std::array names{"an ONNX", "a .npy", "a .npz", "a safetensors"};
    if (actual != expected)
      malformed("it is {}, not {} file", name, names[static_cast<std::size_t>(expected)]);
  };
  const std::string_view head = bytes.substr(0, telling_bytes);
  // This comes first, since it begins with a length, which may look like anything.
  if (head.find("\0\0\0\0{"sv) == 4)
    return refuse_unless(Format::Safetensors, "a safetensors file");
  if (head.starts_with("\x93NUMPY")) return refuse_unless(Format::Npy, "a NumPy .npy file");
  const bool is_zip = head.starts_with("PK\3\4");
  if ((is_zip && head.find("/data.pkl") != std::string_view::npos) || head.starts_with("\x80\2"))
    malformed(
        "it is a PyTorch checkpoint: export the model with torch.onnx.export, or save tensors as "
        "safetensors");
  if (is_zip) return refuse_unless(Format::Npz, "a zip archive or a NumPy .npz file");
  if (head.starts_with("\x1f\x8b")) malformed("it is compressed with gzip: unpack it first");
  if (head.starts_with("GGUF")) malformed("it is a GGUF model, which tenon does not read");
  if (head.find("ORTM") == 4)
    malformed(
        "it is in ONNX Runtime's own .ort format, which tenon does not read: use the .onnx file "
        "that it was converted from");
  if (head.starts_with("version https://git-lfs"))
    malformed("it is a Git LFS pointer, not the file itself: fetch that with git lfs pull");
  const std::string_view text =
      head.substr(std::min(head.find_first_not_of("\xef\xbb\xbf \t\r\n"), head.size()));
  if (text.starts_with("<!") || text.starts_with("<html") || text.starts_with("<HTML") ||
      text.starts_with("<?xml"))
    malformed("it is an HTML or XML page, not the file itself: download it from its raw link");
  if (expected == Format::Protobuf) refuse_text_form(text);
}

}  // namespace tenon::detail
