// Python's buffer protocol.
#pragma once

#include "arguments.hpp"

namespace tenon::python {

/// An array's memory, which stays where it is while this lives.
class Buffer {
 public:
  /// NumPy has no format for the dtypes of ml_dtypes, so none is asked for.
  explicit Buffer(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_STRIDES) != 0) throw nb::python_error();
  }
  ~Buffer() {
    // A tensor may outlive the interpreter.
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire lock;
    PyBuffer_Release(&view_);
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  const Py_buffer& view() const { return view_; }

 private:
  Py_buffer view_{};
};

}  // namespace tenon::python
