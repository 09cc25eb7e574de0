#include "onnx/format/tensor_proto.hpp"

#include <array>

#include "core/tensor_access.hpp"
#include "onnx/format/wire.hpp"
#include "onnx/graph/element_type.hpp"
#include "tenon/onnx/value.hpp"

namespace tenon::onnx {
namespace {

using namespace detail;

namespace field {
constexpr std::uint64_t dims = 1;
constexpr std::uint64_t data_type = 2;
constexpr std::uint64_t float_data = 4;
constexpr std::uint64_t int32_data = 5;
constexpr std::uint64_t int64_data = 7;
constexpr std::uint64_t name = 8;
constexpr std::uint64_t raw_data = 9;
constexpr std::uint64_t double_data = 10;
constexpr std::uint64_t uint64_data = 11;
constexpr std::uint64_t external_data = 13;
constexpr std::uint64_t data_location = 14;
}  // namespace field

/// The bytes of the elements, from the fields that list them by type.
SharedBytes decode_listed(std::string_view message, DType dtype) {
  auto bytes = std::make_shared<std::string>();
  std::vector<std::int64_t> integers;
  for (const Field& entry : Message(message)) {
    switch (entry.number()) {
      case field::float_data: *bytes += entry.fixed_bytes(sizeof(float)); break;
      case field::double_data: *bytes += entry.fixed_bytes(sizeof(double)); break;
      case field::int32_data:
      case field::int64_data:
      case field::uint64_data: entry.append_integers(integers); break;
      default: break;
    }
  }
  // An integer holds the bits of one element, or one byte of packed elements.
  const std::size_t size = std::min(itemsize(dtype), sizeof(std::int64_t));
  for (const std::int64_t& bits : integers)
    bytes->append(reinterpret_cast<const char*>(&bits), size);
  return {*bytes, bytes};
}

void check_size(std::size_t size, const Layout& layout) {
  const std::size_t needed = dense_bytes(layout.dtype, layout.shape);
  if (size != needed) {
    malformed("{} takes {} bytes, but its data has {}", describe(layout.dtype, layout.shape),
              needed, size);
  }
}

void read_external_entry(std::string_view message, ExternalReference& reference) {
  std::array<std::string_view, 2> key_and_value;
  for (const Field& entry : Message(message)) {
    if (entry.number() <= 2) key_and_value[entry.number() - 1] = entry.bytes();
  }
  reference.set(key_and_value[0], key_and_value[1]);
}

}  // namespace

TensorProto parse_tensor_proto(const SharedBytes& message,
                               const std::shared_ptr<ExternalData>& external) {
  TensorProto proto;
  std::vector<std::int64_t> sizes;
  std::optional<std::string_view> raw;
  std::vector<std::string_view> external_entries;
  bool is_external = false;
  for (const Field& entry : Message(message.view)) {
    switch (entry.number()) {
      case field::dims: entry.append_integers(sizes); break;
      case field::data_type: proto.element_type = entry.integer(); break;
      case field::name: proto.name = entry.text(); break;
      case field::raw_data: raw = entry.bytes(); break;
      case field::external_data: external_entries.push_back(entry.bytes()); break;
      case field::data_location: is_external = entry.integer() == 1; break;
      default: break;
    }
  }
  if (proto.element_type == 0) malformed("a tensor has no element type");
  proto.tensor.dtype = dtype_from_code(proto.element_type);
  proto.tensor.shape = sizes;
  if (!proto.tensor.dtype) return proto;

  const auto context = [name = proto.name] { return "tensor " + detail::quoted(name); };
  ExternalReference reference;
  const Layout layout = explained(context, [&] {
    for (const std::string_view entry : external_entries) read_external_entry(entry, reference);
    Layout dense = Layout::contiguous(*proto.tensor.dtype, proto.tensor.shape);
    if (raw && !is_external) check_size(raw->size(), dense);
    return dense;
  });
  proto.tensor.read = [=] {
    return explained(context, [&] {
      SharedBytes bytes = message.part(raw.value_or(""));
      if (is_external) {
        bytes = external->read(reference, dense_bytes(layout.dtype, layout.shape));
      } else if (!raw) {
        bytes = decode_listed(message.view, layout.dtype);
      }
      check_size(bytes.view.size(), layout);
      return tensor_on(bytes, layout);
    });
  };
  return proto;
}

NamedValue load_tensor(const std::filesystem::path& path) {
  return parse_file(path, [&](const SharedBytes& bytes) -> NamedValue {
    const TensorProto proto =
        parse_tensor_proto(bytes, std::make_shared<ExternalData>(path.parent_path()));
    if (!proto.tensor.dtype) {
      fail(ErrorCode::Unsupported, "it holds {}, which tenon does not support",
           foreign_tensor_type(proto.element_type));
    }
    return {proto.name, aligned(proto.tensor.read())};
  });
}

void save_tensor(const std::filesystem::path& path, const NamedValue& named) {
  const Tensor tensor = named.value.tensor().contiguous();
  std::string header;
  for (const std::int64_t size : tensor.shape()) write_integer(header, field::dims, size);
  write_integer(header, field::data_type, code_of(tensor.dtype()));
  begin_bytes(header, field::name, named.name.size());
  header += named.name;
  begin_bytes(header, field::raw_data, tensor.nbytes());
  write_file(path, std::array<std::string_view, 2>{header, bytes_of(tensor)});
}

}  // namespace tenon::onnx
