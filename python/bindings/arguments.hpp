// How Python's objects become the arguments of tenon's functions.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <initializer_list>

#include "tenon/operand.hpp"

namespace tenon::python {

namespace nb = nanobind;

/// What `accumulate_into` gives in Python.
struct Accumulator {
  Tensor tensor;
};

/// The array API's `device`, which can only be the CPU.
struct Device {};

[[noreturn]] void refuse_type(std::string_view wanted, nb::handle given);

/// A view of a tensor, a NumPy array or whatever has `__dlpack__`; nothing for anything else.
std::optional<Tensor> view_of(nb::handle source);

// Each throws an error that says what is wrong with the object.
Tensor read_tensor(nb::handle source);
std::vector<Tensor> read_tensors(nb::handle source);
Scalar read_scalar(nb::handle source);
OwnedOperand read_operand(nb::handle source);
Output read_output(nb::handle source);
DType read_dtype(nb::handle source);
std::int64_t read_integer(nb::handle source);
IntList read_integers(nb::handle source);
Shape read_shape(nb::handle source);
Axes read_axes(nb::handle source);
Device read_device(nb::handle source);

template <auto read>
auto read_optional(nb::handle source) {
  return source.is_none() ? std::nullopt : std::optional(read(source));
}

nb::tuple tuple_of(const IntList& list);

using TensorTuple = nb::typed<nb::tuple, Tensor, nb::ellipsis>;
TensorTuple tuple_of(const std::vector<Tensor>& tensors);

std::size_t position_among(std::string_view kind, std::string_view name,
                           std::initializer_list<std::string_view> names);

/// `names` are in the order of the enum.
template <class Enum>
Enum choose(std::string_view kind, std::string_view name,
            std::initializer_list<std::string_view> names) {
  return static_cast<Enum>(position_among(kind, name, names));
}

/// nanobind allows no exception while it matches arguments, and then says only that they do not
/// match. So this takes any object, and reads it just before the call.
template <auto read>
class Reader {
 public:
  using Value = decltype(read({}));
  template <class T>
  using Cast = nb::detail::movable_cast_t<T>;

  template <class T>
  static constexpr bool can_cast() {
    return true;
  }
  bool from_python(nb::handle source, std::uint8_t, nb::detail::cleanup_list*) noexcept {
    source_ = source;
    return true;
  }
  explicit operator Value&() { return value_.emplace(read(source_)); }
  explicit operator Value&&() { return std::move(value_.emplace(read(source_))); }

 private:
  nb::handle source_;
  std::optional<Value> value_;
};

}  // namespace tenon::python

// NOLINTBEGIN(readability-identifier-naming)
namespace nanobind::detail {

template <>
struct type_caster<tenon::Tensor> : type_caster_base<tenon::Tensor> {
  static constexpr auto Name = io_name("TensorLike", "tenon.Tensor");

  bool from_python(handle source, std::uint8_t, cleanup_list* cleanup) noexcept {
    is_tensor_ = !source.is_none() && type_caster_base::from_python(source, 0, cleanup);
    return is_tensor_ || other_.from_python(source, 0, cleanup);
  }
  operator tenon::Tensor&() {
    return is_tensor_ ? type_caster_base::operator Type&() : other_.operator Type&();
  }

 private:
  bool is_tensor_ = false;
  tenon::python::Reader<tenon::python::read_tensor> other_;
};

template <>
struct type_caster<std::optional<tenon::Tensor>>
    : tenon::python::Reader<tenon::python::read_optional<tenon::python::read_tensor>> {
  static constexpr auto Name = io_name("TensorLike | None", "tenon.Tensor | None");

  static handle from_cpp(const Value& tensor, rv_policy, cleanup_list*) {
    return (tensor ? cast(*tensor) : none()).release();
  }
};

template <>
struct type_caster<std::vector<tenon::Tensor>>
    : tenon::python::Reader<tenon::python::read_tensors> {
  static constexpr auto Name =
      io_name("collections.abc.Iterable[TensorLike]", "list[tenon.Tensor]");

  static handle from_cpp(const Value& tensors, rv_policy, cleanup_list*) {
    list items;
    for (const tenon::Tensor& tensor : tensors) items.append(tensor);
    return items.release();
  }
};

template <>
struct type_caster<tenon::Scalar> : tenon::python::Reader<tenon::python::read_scalar> {
  static constexpr auto Name = const_name("Number");
};

template <>
struct type_caster<std::optional<tenon::Scalar>>
    : tenon::python::Reader<tenon::python::read_optional<tenon::python::read_scalar>> {
  static constexpr auto Name = const_name("Number | None");
};

template <>
struct type_caster<tenon::OwnedOperand> : tenon::python::Reader<tenon::python::read_operand> {
  static constexpr auto Name = const_name("TensorLike");
};

template <>
struct type_caster<std::optional<tenon::OwnedOperand>>
    : tenon::python::Reader<tenon::python::read_optional<tenon::python::read_operand>> {
  static constexpr auto Name = const_name("TensorLike | None");
};

template <>
struct type_caster<tenon::Output> : tenon::python::Reader<tenon::python::read_output> {
  static constexpr auto Name = const_name("Output");
};

template <>
struct type_caster<tenon::DType> : tenon::python::Reader<tenon::python::read_dtype> {
  static constexpr auto Name = io_name("DTypeLike", "tenon.DType");

  static handle from_cpp(tenon::DType dtype, rv_policy, cleanup_list*) {
    return cast(&tenon::info(dtype), rv_policy::reference).release();
  }
};

template <>
struct type_caster<std::optional<tenon::DType>>
    : tenon::python::Reader<tenon::python::read_optional<tenon::python::read_dtype>> {
  static constexpr auto Name = io_name("DTypeLike | None", "tenon.DType | None");

  static handle from_cpp(const Value& dtype, rv_policy, cleanup_list*) {
    return (dtype ? cast(*dtype) : none()).release();
  }
};

template <auto read>
struct integers_caster : tenon::python::Reader<read> {
  static constexpr auto Name = io_name("Integers", "tuple[int, ...]");

  static handle from_cpp(const tenon::IntList& list, rv_policy, cleanup_list*) {
    return tenon::python::tuple_of(list).release();
  }
};
template <>
struct type_caster<tenon::IntList> : integers_caster<tenon::python::read_integers> {};
template <>
struct type_caster<tenon::Shape> : integers_caster<tenon::python::read_shape> {};

template <>
struct type_caster<std::optional<tenon::IntList>>
    : tenon::python::Reader<tenon::python::read_optional<tenon::python::read_integers>> {
  static constexpr auto Name = const_name("Integers | None");
};

template <>
struct type_caster<tenon::Axes> : tenon::python::Reader<tenon::python::read_axes> {
  static constexpr auto Name = const_name("Integers");
};

template <>
struct type_caster<tenon::python::Device> : tenon::python::Reader<tenon::python::read_device> {
  static constexpr auto Name = const_name("Device");
};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)
