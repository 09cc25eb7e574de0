// Finding out what a build must have in order to run a model.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "tenon/capabilities/selection.hpp"

namespace tenon::onnx {

/// While it lives, planning on this thread notes in it all that it relies on.
class Needs {
 public:
  Needs();
  Needs(const Needs&) = delete;
  Needs& operator=(const Needs&) = delete;
  ~Needs();

  // These do nothing on a thread that has none.
  static void note(const Selection& more);
  static void note(const Capability& row);
  static void note(DType dtype);
  /// With its domain, unless that is the default one.
  static void note_operator(std::string_view type);

  /// "-Dtenon:dtypes=bool,i64,f32 -Dtenon:families=... -Dtenon:operators=..."
  std::string meson_options() const;

 private:
  Selection selection_{.dtypes = {}, .families = {}};
  /// An empty list would select every operator.
  std::set<std::string_view> operators_{"Constant"};
  Needs* outer_;
};

}  // namespace tenon::onnx
