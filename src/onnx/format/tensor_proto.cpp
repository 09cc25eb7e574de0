#include "onnx/format/tensor_proto.hpp"

#include <algorithm>
#include <cstring>

#include "core/memory/allocator.hpp"
#include "core/tensor/tensor_access.hpp"
#include "io/six_bit_floats.hpp"
#include "onnx/graph/blame.hpp"
#include "onnx/graph/element_type.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::onnx {
namespace {

using namespace detail;

namespace field {
constexpr std::uint64_t dims = 1;
constexpr std::uint64_t data_type = 2;
constexpr std::uint64_t float_data = 4;
constexpr std::uint64_t int32_data = 5;
constexpr std::uint64_t string_data = 6;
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

Strings decode_strings(std::string_view message, const Shape& shape) {
  check_room(count_fields(message, field::string_data), sizeof(std::string));
  Strings strings{shape, {}};
  for (const Field& entry : Message(message)) {
    if (entry.number() == field::string_data) strings.values.push_back(entry.text());
  }
  return strings;
}

/// For raw or external data. 6-bit floats are unpacked as they are read, so they have no parts.
WeightFiles::Read unpacking(WeightFiles::Read stored, const Layout& layout) {
  if (!stored.whole || stored_layout(layout).dtype == layout.dtype) return stored;
  return {[=] { return from_stored(stored().tensor(), layout); }};
}

std::vector<Dimension> dimensions_of(const Shape& shape) {
  check_rank(shape.size());
  shape.numel();  // refuses negative and overflowing sizes
  std::vector<Dimension> dimensions;
  dimensions.reserve(shape.size());
  for (const std::int64_t size : shape) dimensions.push_back({.size = size});
  return dimensions;
}

/// An index is a position in row-major order, or a row of coordinates.
std::vector<std::int64_t> sparse_positions(const Tensor& indices, std::int64_t count,
                                           const Shape& shape) {
  const Shape bounds = indices.rank() == 1 ? Shape{shape.numel()} : shape;
  if (!is_integer(indices.dtype()) || indices.numel() != count * std::ssize(bounds)) {
    malformed("{} cannot index {} values in the shape {}", describe(indices), count, shape);
  }
  const std::vector<std::int64_t> coordinates = indices.to_vector<std::int64_t>();
  std::vector<std::int64_t> positions(count);
  for (std::size_t entry = 0; entry < coordinates.size(); ++entry) {
    const std::int64_t bound = bounds[entry % bounds.size()];
    if (coordinates[entry] < 0 || coordinates[entry] >= bound) {
      malformed("the index {} is out of range for a size of {}", coordinates[entry], bound);
    }
    std::int64_t& position = positions[entry / bounds.size()];
    position = (position * bound) + coordinates[entry];
  }
  return positions;
}

Value densified(const Value& values, const Tensor& indices, const Shape& shape) {
  const std::vector<std::int64_t> positions =
      sparse_positions(indices, values.shape().numel(), shape);
  if (values.kind() == ValueKind::Strings) {
    check_room(shape.numel(), sizeof(std::string));
    Strings dense{shape, std::vector<std::string>(shape.numel())};
    for (std::size_t entry = 0; entry < positions.size(); ++entry)
      dense.values[positions[entry]] = values.strings().values[entry];
    return dense;
  }
  const DType dtype = values.tensor().dtype();
  const Tensor listed = values.tensor().to(is_packed(dtype) ? arithmetic_dtype(dtype) : dtype);
  const std::size_t size = itemsize(listed.dtype());
  const Tensor dense = heap_tensor(Layout::contiguous(listed.dtype(), shape));
  std::fill_n(TensorAccess::data(dense), dense.nbytes(), std::byte{});
  for (std::size_t entry = 0; entry < positions.size(); ++entry) {
    std::memcpy(TensorAccess::data(dense) + (positions[entry] * size),
                TensorAccess::data(listed) + (entry * size), size);
  }
  return dense.to(dtype);
}

}  // namespace

proto::Initializer parse_tensor_proto(const SharedBytes& message, WeightFiles& files) {
  std::string name;
  std::int64_t code = 0;
  std::vector<std::int64_t> sizes;
  std::optional<std::string_view> raw;
  std::vector<std::string_view> external_entries;
  bool is_external = false;
  for (const Field& entry : Message(message.view)) {
    switch (entry.number()) {
      case field::dims: entry.append_integers(sizes); break;
      case field::data_type: code = entry.integer(); break;
      case field::name: name = entry.text(); break;
      case field::raw_data: raw = entry.bytes(); break;
      case field::external_data: external_entries.push_back(entry.bytes()); break;
      case field::data_location: is_external = entry.integer() == 1; break;
      default: break;
    }
  }
  if (code == 0) malformed("a tensor has no element type");
  const auto context = [name] { return "tensor " + detail::quoted(name); };
  const Shape shape = sizes;
  ValueInfo info{.name = name};
  ExternalReference reference;
  WeightFiles::Read read_stored;
  explained(context, [&] {
    set_element_type(info, code);
    info.shape = dimensions_of(shape);
    for (const std::string_view entry : external_entries)
      reference.set(find_field(entry, 1), find_field(entry, 2));
    if (!info.dtype || !(raw || is_external)) return;
    const Layout layout = Layout::contiguous(*info.dtype, shape);
    const Layout stored = stored_layout(layout);
    if (!is_external) check_size(raw->size(), stored);
    read_stored = unpacking(is_external ? files.external(reference, stored)
                                        : files.embedded(message.part(*raw), stored),
                            layout);
  });
  if (read_stored.whole) {
    read_stored.whole = [context, whole = read_stored.whole] { return blaming(context, whole); };
    return {std::move(name), {std::move(info), read_stored}};
  }
  const auto read = [=]() -> Value {
    const ElementType element = element_type_of(code);
    if (element.is_string) return decode_strings(message.view, shape);
    const Layout layout = Layout::contiguous(element.dtype, shape);
    if (raw) return from_stored(tensor_on(message.part(*raw), stored_layout(layout)), layout);
    const SharedBytes bytes = decode_listed(message.view, layout.dtype);
    check_size(bytes.view.size(), layout);
    return tensor_on(bytes, layout);
  };
  return {std::move(name), {std::move(info), [=] { return blaming(context, read); }}};
}

proto::Initializer parse_sparse_tensor_proto(const SharedBytes& message, WeightFiles& files) {
  const proto::Initializer values =
      parse_tensor_proto(message.part(find_field(message.view, 1)), files);
  const std::string_view indices = find_field(message.view, 2);
  std::vector<std::int64_t> sizes;
  for (const Field& entry : Message(message.view)) {
    if (entry.number() == 3) entry.append_integers(sizes);  // dims
  }
  ValueInfo info = values.constant.info();
  const auto context = [name = values.name] { return "sparse tensor " + detail::quoted(name); };
  info.shape = explained(context, [&] { return dimensions_of(sizes); });
  const proto::Constant listed = indices.empty()
                                     ? proto::Constant(empty({0}, DType::I64))
                                     : parse_tensor_proto(message.part(indices), files).constant;
  const auto read = [=] { return densified(values.constant.value(), listed.value(), sizes); };
  return {values.name, {info, [=] { return blaming(context, read); }}};
}

ExternalDataWriter::ExternalDataWriter(const std::filesystem::path& model)
    : path_(model.native() + ".data") {
  std::error_code ignored;
  for (int copy = 2; std::filesystem::exists(path_, ignored); ++copy)
    path_ = fmt::format("{}.{}.data", model.native(), copy);
}

std::map<std::string, std::string> ExternalDataWriter::add(detail::SharedBytes bytes) {
  const std::size_t offset = aligned_size(contents_.size());
  contents_.encoded(std::string(offset - contents_.size(), '\0'));
  contents_.append(std::move(bytes));
  return {{"location", path_.filename()},
          {"offset", std::to_string(offset)},
          {"length", std::to_string(contents_.size() - offset)}};
}

void ExternalDataWriter::save() const {
  if (contents_.size() != 0) contents_.save(path_);
}

MessageWriter write_tensor_proto(std::string_view name, const Value& value,
                                 ExternalDataWriter* external) {
  MessageWriter message;
  for (const std::int64_t size : value.shape()) message.integer(field::dims, size);
  const bool holds_strings = value.kind() == ValueKind::Strings;
  message.integer(field::data_type,
                  code_of(holds_strings ? ElementType::string() : value.tensor().dtype()));
  message.text(field::name, name);
  if (holds_strings) {
    for (const std::string& text : value.strings().values) message.bytes(field::string_data, text);
    return message;
  }
  const auto elements = std::make_shared<Tensor>(to_stored(value.tensor()));
  const SharedBytes bytes{bytes_of(*elements), elements};
  if (external == nullptr || bytes.view.size() < ExternalDataWriter::least_bytes) {
    message.shared(field::raw_data, bytes);
    return message;
  }
  for (const auto& [key, text] : external->add(bytes)) {
    MessageWriter entry;
    entry.bytes(1, key);
    entry.bytes(2, text);
    message.message(field::external_data, std::move(entry));
  }
  message.integer(field::data_location, 1);
  return message;
}

}  // namespace tenon::onnx
