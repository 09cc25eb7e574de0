// The extension module tenon._core.
#include "define.hpp"
#include "tenon/memory.hpp"
#include "tenon/threads.hpp"
#include "tools/cli/commands.hpp"

namespace tenon::python {
namespace {

void raise_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // What a signal handler raised says more than that the work was cancelled.
    if (PyErr_Occurred() != nullptr) return;
    constexpr std::array names{"InvalidArgument", "Unsupported", "CopyForbidden", "InvalidFile",
                               "IoError",         "OutOfMemory", "LimitExceeded", "Cancelled"};
    const nb::object type =
        nb::module_::import_("tenon.errors").attr(names.at(static_cast<std::size_t>(error.code())));
    PyErr_SetString(type.ptr(), error.what());
  }
}

int run_program(const std::vector<nb::bytes>& arguments) {
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (const nb::bytes& argument : arguments) words.push_back(const_cast<char*>(argument.c_str()));
  words.push_back(nullptr);
  return cli::execute(static_cast<int>(arguments.size()), words.data());
}

void bind_all(nb::module_& module) {
  // A daemon thread or a traceback may well hold a tensor at exit.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_error);
  Computing::set_up();
  module.attr("__version__") = TENON_VERSION;
  for (const auto bind :
       {bind_dtypes, bind_table, bind_tensor, bind_creation, bind_elementwise, bind_reductions,
        bind_statistics, bind_signals, bind_movement, bind_algebra, bind_linear_algebra,
        bind_compile, bind_layers, bind_files, bind_models})
    bind(module);
  module.def("set_threads", set_threads, "count"_a, WithoutGil(),
             "Sets the threads of tensor functions; 0 is one for each CPU.");
  module.def("threads", threads);
  module.def("set_cache_limit", set_cache_limit, "bytes"_a);
  module.def("trim_cache", trim_cache, "bytes"_a = 0,
             "Gives the memory of dead tensors back to the system.");
  module.def("_run_program", run_program, "arguments"_a);
  module.def(
      "_bind",
      [bound = nb::handle(nb::object(nb::module_::import_("types").attr("MethodType")).release())](
          nb::handle function, nb::handle instance, nb::handle /*owner*/) {
        return instance.is_none() ? nb::borrow(function) : bound(function, instance);
      },
      "function"_a, "instance"_a.none(), "owner"_a.none());
  nb::module_::import_("tenon.functions").attr("complete")(module);
}

}  // namespace
}  // namespace tenon::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  tenon::python::bind_all(module);
}
