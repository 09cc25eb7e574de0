#include "strings.hpp"

#include <array>
#include <cmath>

#include "buffer.hpp"
#include "numpy.hpp"

namespace tenon::python {
namespace {

/// Valid while the object lives. Nothing unless it is bytes, or a str without surrogates.
std::optional<std::string_view> text_in(nb::handle source) {
  if (PyUnicode_Check(source.ptr())) {
    Py_ssize_t size = 0;
    if (const char* text = PyUnicode_AsUTF8AndSize(source.ptr(), &size))
      return std::string_view(text, size);
    PyErr_Clear();
    return std::nullopt;
  }
  if (!nb::isinstance<nb::bytes>(source)) refuse_type("a str", source);
  const auto bytes = nb::borrow<nb::bytes>(source);
  return std::string_view(bytes.c_str(), bytes.size());
}

/// pandas puts these in the gaps of a column of text.
bool is_missing(nb::handle source) {
  return source.is_none() || (PyFloat_Check(source.ptr()) && std::isnan(nb::cast<double>(source)));
}

void append_text(const nb::object& source, std::vector<std::string>& texts) {
  if (!PyUnicode_Check(source.ptr()) && is_missing(source)) {
    texts.emplace_back(nb::str(source).c_str());
    return;
  }
  if (const std::optional<std::string_view> text = text_in(source)) {
    texts.emplace_back(*text);
    return;
  }
  const nb::object encoded =
      nb::steal(PyUnicode_AsEncodedString(source.ptr(), nullptr, "surrogateescape"));
  if (!encoded) throw nb::python_error();
  append_text(encoded, texts);
}

nb::object decode_anew(std::string_view text) {
  nb::object object =
      nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
  if (!object) throw nb::python_error();
  return object;
}

/// Makes `str` objects, and shares those of equal texts through a direct-mapped cache. The texts
/// and the objects must outlive it.
class Decoder {
 public:
  nb::object decode(const std::string& text) {
    if (credit_ == 0) return decode_anew(text);
    Decoded& known = cache_[place_of(text)];
    if (known.text != nullptr && *known.text == text) {
      credit_ += 2;
      return nb::borrow(known.object);
    }
    --credit_;
    nb::object object = decode_anew(text);
    known = {&text, object};
    return object;
  }

 private:
  struct Decoded {
    const std::string* text = nullptr;
    nb::handle object;
  };

  /// A few letters tell most texts apart.
  static std::size_t place_of(std::string_view text) {
    if (text.empty()) return 0;
    std::size_t hash = text.size();
    for (const std::size_t index : {std::size_t{0}, text.size() / 2, text.size() - 1})
      hash = (hash * 37) + static_cast<unsigned char>(text[index]);
    return hash % places;
  }

  static constexpr std::size_t places = 256;

  std::array<Decoded, places> cache_;
  /// The misses that it may yet have. Where most texts are distinct, looking only costs.
  std::size_t credit_ = places / 2;
};

nb::handle object_dtype() {
  static const nb::handle dtype = numpy().attr("dtype")("O").release();
  return dtype;
}

/// Those of a row-major array of objects.
std::span<PyObject*> items_of(const Buffer& buffer) {
  return {static_cast<PyObject**>(buffer.view().buf), buffer.view().len / sizeof(PyObject*)};
}

}  // namespace

onnx::Strings read_strings(nb::handle source) {
  static const nb::handle as_array = nb::object(numpy().attr("asarray")).release();
  const Buffer buffer(as_array(source, object_dtype(), "C"));
  onnx::Strings strings;
  for (int axis = 0; axis < buffer.view().ndim; ++axis)
    strings.shape.push_back(buffer.view().shape[axis]);
  strings.values.reserve(strings.shape.numel());
  // NumPy reads a null item as None.
  for (PyObject* item : items_of(buffer))
    append_text(nb::borrow(item != nullptr ? item : Py_None), strings.values);
  return strings;
}

nb::str text_to_python(std::string_view text) {
  return nb::borrow<nb::str>(decode_anew(text));
}

nb::object strings_to_python(const onnx::Strings& strings) {
  static const nb::handle empty = nb::object(numpy().attr("empty")).release();
  nb::object array = empty(strings.shape, object_dtype());
  const Buffer buffer(array);
  Decoder decoder;
  auto text = strings.values.begin();
  for (PyObject*& item : items_of(buffer))
    Py_XDECREF(std::exchange(item, decoder.decode(*text++).release().ptr()));
  return array;
}

}  // namespace tenon::python
