#include "model_builder.hpp"

#include "onnx/format/wire.hpp"
#include "onnx/graph/element_type.hpp"

namespace tenon::test {
namespace {

std::string bytes_field(std::uint64_t number, std::string_view bytes) {
  std::string field;
  onnx::begin_bytes(field, number, bytes.size());
  return field.append(bytes);
}

std::string integer_field(std::uint64_t number, std::int64_t value) {
  std::string field;
  onnx::write_integer(field, number, value);
  return field;
}

}  // namespace

ModelBuilder& ModelBuilder::input(const std::string& name, DType dtype) {
  const std::string type = bytes_field(1, integer_field(1, onnx::code_of(dtype)));
  graph_ += bytes_field(11, bytes_field(1, name) + bytes_field(2, type));
  return *this;
}

ModelBuilder& ModelBuilder::constant(const std::string& name, const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  std::string message = bytes_field(8, name) + integer_field(2, onnx::code_of(dense.dtype()));
  for (const std::int64_t size : dense.shape()) message += integer_field(1, size);
  message += bytes_field(9, {static_cast<const char*>(dense.raw_data()), dense.nbytes()});
  graph_ += bytes_field(5, message);
  return *this;
}

ModelBuilder& ModelBuilder::node(const std::string& op, const std::vector<std::string>& inputs,
                                 const std::string& output) {
  std::string message = bytes_field(4, op) + bytes_field(2, output);
  for (const std::string& input : inputs) message += bytes_field(1, input);
  graph_ += bytes_field(1, message);
  return *this;
}

ModelBuilder& ModelBuilder::output(const std::string& name) {
  graph_ += bytes_field(12, bytes_field(1, name));
  return *this;
}

onnx::Model ModelBuilder::build() const {
  const std::string model = bytes_field(7, graph_) + bytes_field(8, integer_field(2, 21));
  return onnx::Model::from_bytes(std::as_bytes(std::span(model)));
}

}  // namespace tenon::test
