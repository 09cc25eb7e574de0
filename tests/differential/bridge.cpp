#include "differential/bridge.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "tenon/error.hpp"

namespace tenon::test {
namespace {

using Json = nlohmann::json;

std::map<std::string, Binding>& registry() {
  static std::map<std::string, Binding> all;
  return all;
}

Tensor borrowed(const Json& array) {
  return Tensor::borrow(parse_dtype(array["dtype"].get<std::string>()).value(),
                        reinterpret_cast<void*>(array["address"].get<std::uintptr_t>()),
                        array["shape"].get<std::vector<std::int64_t>>(),
                        array["strides"].get<std::vector<std::int64_t>>());
}

Value value_of(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return {Scalar(json.get<bool>())};
  if (json.is_number_integer()) return {Scalar(json.get<std::int64_t>())};
  if (json.is_string()) return {json.get<std::string>()};
  if (json.is_array()) {
    Value::List items;
    for (const Json& item : json) items.push_back(value_of(item));
    return {items};
  }
  // JSON has no NaN and no complex numbers, so a Python float or complex comes as an array.
  const Tensor tensor = borrowed(json);
  if (!json["is_number"].get<bool>()) return {tensor};
  return {is_complex(tensor.dtype()) ? Scalar(tensor.item<std::complex<double>>())
                                     : Scalar(tensor.item<double>())};
}

Json description(const Tensor& tensor) {
  return {{"dtype", info(tensor.dtype()).numpy_name},
          {"address", reinterpret_cast<std::uintptr_t>(tensor.raw_data())},
          {"shape", std::vector(tensor.shape().begin(), tensor.shape().end())}};
}

Json answer(const Json& request, std::vector<Tensor>& results) {
  Value::List arguments = std::get<Value::List>(value_of(request["arguments"]).content);
  results = registry().at(request["function"]).call(arguments);
  Json list = Json::array();
  for (Tensor& result : results) list.push_back(description(result = result.contiguous()));
  return list;
}

}  // namespace

Tensor Value::as(std::type_identity<Tensor> /*type*/) const {
  return std::get<Tensor>(content);
}
Scalar Value::as(std::type_identity<Scalar> /*type*/) const {
  return std::get<Scalar>(content);
}
std::string Value::as(std::type_identity<std::string> /*type*/) const {
  return std::get<std::string>(content);
}

Operand Value::as(std::type_identity<Operand> /*type*/) const {
  const auto* tensor = std::get_if<Tensor>(&content);
  return tensor != nullptr ? Operand(*tensor) : Operand(std::get<Scalar>(content));
}

DType Value::as(std::type_identity<DType> /*type*/) const {
  return parse_dtype(std::get<std::string>(content)).value();
}

IntList Value::as(std::type_identity<IntList> /*type*/) const {
  if (const auto* number = std::get_if<Scalar>(&content)) return {number->to<std::int64_t>()};
  return as(std::type_identity<std::vector<std::int64_t>>());
}

Shape Value::as(std::type_identity<Shape> /*type*/) const {
  const IntList sizes = as(std::type_identity<IntList>());
  return std::span(sizes);
}

Axes Value::as(std::type_identity<Axes> /*type*/) const {
  return std::holds_alternative<std::monostate>(content) ? Axes()
                                                         : Axes(as(std::type_identity<IntList>()));
}

Output Value::as(std::type_identity<Output> /*type*/) const {
  return std::holds_alternative<std::monostate>(content) ? Output()
                                                         : into(std::get<Tensor>(content));
}

Bindings::Bindings(const std::vector<Binding>& list) {
  for (const Binding& binding : list) registry().emplace(binding.name, binding);
}

/// Takes and gives JSON. The reply, and the memory that it points at, last until the next call.
extern "C" const char* tenon_call(const char* request) {
  static std::vector<Tensor> results;
  static std::string reply;
  try {
    reply = Json{{"results", answer(Json::parse(request), results)}}.dump();
  } catch (const Error& error) {
    reply = Json{{"error", error.what()}}.dump();
  } catch (const std::exception& error) {
    reply = Json{{"misuse", error.what()}}.dump();
  }
  return reply.c_str();
}

}  // namespace tenon::test
