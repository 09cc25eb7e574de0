#include "values.hpp"

#include <fmt/format.h>

#include "numpy.hpp"
#include "strings.hpp"

namespace tenon::python {
namespace {

using onnx::Value, onnx::ValueInfo, onnx::ValueKind;

ValueInfo part_of(const ValueInfo& whole, std::size_t index) {
  return index < whole.parts.size() ? whole.parts[index] : ValueInfo();
}

nb::object list_of(const Value& vector) {
  return to_python(vector).attr("tolist")();
}

nb::list dicts_of(const Value& table) {
  std::vector<nb::object> keys;
  for (const nb::handle key : list_of(table.keys())) keys.push_back(nb::borrow(key));
  const std::vector<float> values = table.values().tensor().to_vector<float>();
  auto value = values.begin();
  nb::list dicts;
  for (std::int64_t row = 0; row < table.values().shape()[0]; ++row) {
    nb::dict entries;
    for (const nb::object& key : keys) entries[key] = *value++;
    dicts.append(entries);
  }
  return dicts;
}

std::string element_name(const ValueInfo& value) {
  if (value.kind == ValueKind::Strings) return "string";
  if (!value.dtype) return "undefined";
  switch (*value.dtype) {
    case DType::F32: return "float";
    case DType::F64: return "double";
    case DType::F8E8M0: return "float8e8m0";
    case DType::F4E2M1: return "float4e2m1";
    case DType::F6E2M3: return "float6e2m3";
    case DType::F6E3M2: return "float6e3m2";
    default: break;
  }
  std::string name(info(*value.dtype).numpy_name);
  std::erase(name, '_');
  return name;
}

}  // namespace

Value read_value(nb::handle source, const ValueInfo& declared) {
  switch (declared.kind) {
    case ValueKind::Optional:
      return source.is_none() ? Value() : read_value(source, part_of(declared, 0));
    case ValueKind::Strings: return read_strings(source);
    case ValueKind::Sequence: {
      std::vector<Value> items;
      for (const nb::handle item : source) items.push_back(read_value(item, part_of(declared, 0)));
      return Value::sequence(std::move(items));
    }
    case ValueKind::Map: {
      if (!nb::isinstance<nb::dict>(source)) refuse_type("a dict", source);
      const auto entries = nb::borrow<nb::dict>(source);
      return Value::map(read_value(entries.keys(), part_of(declared, 0)),
                        read_value(entries.values(), part_of(declared, 1)));
    }
    default: break;
  }
  if (std::optional<Tensor> view = view_of(source)) return std::move(*view);
  if (source.is_none()) refuse_type("an array", source);
  if (!declared.dtype || nb::hasattr(source, "dtype")) return read_tensor(source);
  return from_array(numpy().attr("asarray")(source, to_numpy_dtype(*declared.dtype)));
}

nb::object to_python(const Value& value) {
  switch (value.kind()) {
    case ValueKind::Tensor: return to_array(value.tensor());
    case ValueKind::Strings: return strings_to_python(value.strings());
    case ValueKind::Sequence: {
      if (value.is_table()) return dicts_of(value);
      nb::list items;
      for (const Value& item : value.items()) items.append(to_python(item));
      return items;
    }
    case ValueKind::Map: {
      const nb::object keys = list_of(value.keys());
      const nb::object values = list_of(value.values());
      nb::dict entries;
      for (std::size_t index = 0; index < nb::len(keys); ++index)
        entries[keys[index]] = values[index];
      return entries;
    }
    default: return nb::none();
  }
}

std::string type_name(const ValueInfo& value) {
  switch (value.kind) {
    case ValueKind::Sequence: return fmt::format("seq({})", type_name(part_of(value, 0)));
    case ValueKind::Optional: return fmt::format("optional({})", type_name(part_of(value, 0)));
    case ValueKind::Map:
      return fmt::format("map({},{})", element_name(part_of(value, 0)),
                         type_name(part_of(value, 1)));
    default: return fmt::format("tensor({})", element_name(value));
  }
}

}  // namespace tenon::python
