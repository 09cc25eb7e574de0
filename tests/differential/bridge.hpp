// Lets the Python tests call the library on NumPy's own memory. A file of bindings names its
// functions in a constant `Bindings`; their parameters and results convert by type.
#pragma once

#include <functional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "tenon/operand.hpp"

namespace tenon::test {

/// An argument from Python.
struct Value {
  using List = std::vector<Value>;
  std::variant<std::monostate, Scalar, std::string, Tensor, List> content;

  template <Element T>
  T as(std::type_identity<T> /*type*/) const {
    return std::get<Scalar>(content).to<T>();
  }
  template <class T>
  std::optional<T> as(std::type_identity<std::optional<T>> /*type*/) const {
    if (std::holds_alternative<std::monostate>(content)) return std::nullopt;
    return as(std::type_identity<T>());
  }
  template <class T>
  std::vector<T> as(std::type_identity<std::vector<T>> /*type*/) const {
    std::vector<T> items;
    for (const Value& item : std::get<List>(content))
      items.push_back(item.as(std::type_identity<T>()));
    return items;
  }
  Tensor as(std::type_identity<Tensor> type) const;
  Operand as(std::type_identity<Operand> type) const;
  Scalar as(std::type_identity<Scalar> type) const;
  std::string as(std::type_identity<std::string> type) const;
  DType as(std::type_identity<DType> type) const;
  IntList as(std::type_identity<IntList> type) const;
  Shape as(std::type_identity<Shape> type) const;
  /// None is all axes.
  Axes as(std::type_identity<Axes> type) const;
  /// None is a new tensor.
  Output as(std::type_identity<Output> type) const;
};

/// A function whose missing arguments are None, and whose result is a tensor or a vector of them.
struct Binding {
  template <class Result, class... Parameters>
  Binding(std::string name, Result (*function)(Parameters...), std::monostate /*any form*/ = {})
      : name(std::move(name)), call([function](Value::List& arguments) {
          arguments.resize(sizeof...(Parameters));
          auto next = arguments.begin();
          const std::tuple<std::decay_t<Parameters>...> converted{
              (next++)->as(std::type_identity<std::decay_t<Parameters>>())...};
          return std::vector<Tensor>{std::apply(function, converted)};
        }) {}
  // Of a public function's two forms, the one with an output is bound.
  template <class A>
  Binding(std::string name, Tensor (*function)(A, const Output&))
      : Binding(std::move(name), function, {}) {}
  template <class A, class B>
  Binding(std::string name, Tensor (*function)(A, B, const Output&))
      : Binding(std::move(name), function, {}) {}
  template <class A, class B, class C>
  Binding(std::string name, Tensor (*function)(A, B, C, const Output&))
      : Binding(std::move(name), function, {}) {}

  std::string name;
  std::function<std::vector<Tensor>(Value::List&)> call;
};

struct Bindings {
  explicit Bindings(const std::vector<Binding>& list);
};

}  // namespace tenon::test
