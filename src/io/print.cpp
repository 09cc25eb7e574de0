// Tensors as text.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>
#include <vector>

#include "tenon/format.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon {
namespace {

constexpr std::int64_t most_in_full = 1000;
/// How many entries stay at each end of a shortened axis.
constexpr std::int64_t edge = 3;

/// The fewest digits that read back as the same value of the dtype.
std::string real_text(double value, DType dtype) {
  // The sign of a NaN means nothing, and depends on the CPU that made it.
  if (std::isnan(value)) return "nan";
  if (dtype == DType::F64) return fmt::format("{}", value);
  for (int digits = 1; itemsize(dtype) == 2 && std::isfinite(value); ++digits) {
    const std::string text = fmt::format("{:.{}g}", value, digits);
    double rounded = 0;
    std::from_chars(text.data(), text.data() + text.size(), rounded);
    const float back = dtype == DType::F16 ? float(Float16(rounded)) : float(BFloat16(rounded));
    if (back == value) return fmt::format("{}", rounded);
  }
  return fmt::format("{}", static_cast<float>(value));
}

template <class T, class Text>
std::vector<std::string> texts_as(const Tensor& tensor, const Text& text) {
  std::vector<std::string> texts;
  for (const T value : tensor.to_vector<T>()) texts.push_back(text(value));
  return texts;
}

std::vector<std::string> element_texts(const Tensor& tensor) {
  const DType part = real_dtype(tensor.dtype());
  const auto plain = [](auto value) { return fmt::format("{}", value); };
  switch (info(tensor.dtype()).kind) {
    case DTypeKind::Bool: return texts_as<bool>(tensor, plain);
    case DTypeKind::Unsigned: return texts_as<std::uint64_t>(tensor, plain);
    case DTypeKind::Signed: return texts_as<std::int64_t>(tensor, plain);
    case DTypeKind::Float:
      return texts_as<double>(tensor, [&](double value) { return real_text(value, part); });
    default:
      return texts_as<std::complex<double>>(tensor, [&](std::complex<double> value) {
        const std::string imaginary = real_text(value.imag(), part);
        return fmt::format("{}{}{}j", real_text(value.real(), part),
                           imaginary.starts_with('-') ? "" : "+", imaginary);
      });
  }
}

class Printer {
 public:
  explicit Printer(const Tensor& tensor) : full_shape_(tensor.shape()) {
    const DType readable = arithmetic_dtype(tensor.dtype());
    Tensor shown = is_packed(tensor.dtype()) ? tensor.to(readable) : tensor;
    const Tensor ends = Tensor::from<std::int64_t>({0, 1, 2, -3, -2, -1});
    for (std::int64_t axis = 0; axis < tensor.rank() && tensor.numel() > most_in_full; ++axis) {
      if (tensor.size(axis) > 2 * edge) shown = take(shown, ends, axis);
    }
    shape_ = shown.shape();
    texts_ = element_texts(shown.to(readable));
    for (const std::string& text : texts_) width_ = std::max(width_, text.size());
  }

  std::string print() {
    append(0);
    return std::move(out_);
  }

 private:
  void append(std::size_t axis) {
    if (axis == shape_.size()) {
      out_ += fmt::format("{:>{}}", texts_[next_++], axis > 1 ? width_ : 0);
      return;
    }
    const std::size_t inner_axes = shape_.size() - axis - 1;
    const std::string separator =
        inner_axes == 0 ? ", " : "," + std::string(inner_axes, '\n') + std::string(axis + 1, ' ');
    out_ += '[';
    for (std::int64_t index = 0; index < shape_[axis]; ++index) {
      if (index > 0) out_ += separator;
      if (index == edge && shape_[axis] != full_shape_[axis]) out_ += "..." + separator;
      append(axis + 1);
    }
    out_ += ']';
  }

  Shape full_shape_;
  Shape shape_;
  std::vector<std::string> texts_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
  std::string out_;
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  return tensor.numel() == 0 ? "[]" : Printer(tensor).print();
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

std::ostream& operator<<(std::ostream& stream, const IntList& list) {
  return stream << to_string(list);
}

std::ostream& operator<<(std::ostream& stream, DType dtype) {
  return stream << to_string(dtype);
}

}  // namespace tenon
