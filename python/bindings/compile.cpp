// The half of tenon.compile that fuses.
#include "tenon/compile.hpp"

#include "define.hpp"

namespace tenon::python {
namespace {

/// Calls a function, and lets go of the GIL for the work that is left when it returns.
struct Caller {
  void operator()(nb::handle function, bool has_foreign_access, nb::object& result,
                  std::optional<Computing>& computing) const {
    if (has_foreign_access) detail::expect_foreign_access();
    result = function();
    computing.emplace();
  }
};

}  // namespace

void bind_compile(nb::module_& module) {
  using Fuser = Compiled<Caller>;
  nb::class_<Fuser>(module, "_Fuser")
      .def("__init__", [](Fuser* self) { new (self) Fuser(Caller()); })
      .def(
          "call",
          [](const Fuser& self, nb::handle function, bool has_foreign_access) {
            nb::object result;
            {
              std::optional<Computing> computing;
              self(function, has_foreign_access, result, computing);
            }
            return result;
          },
          "function"_a, "has_foreign_access"_a);
}

}  // namespace tenon::python
