#include "io/npy.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "core/axes.hpp"
#include "core/tensor/tensor_access.hpp"

namespace tenon {
namespace detail {
namespace {

static_assert(std::endian::native == std::endian::little, "files are read as they are");

constexpr std::string_view magic = "\x93NUMPY";

/// NumPy's code for a dtype, without the byte order: "f4". Empty if NumPy has no such dtype.
std::string type_code(DType dtype) {
  if (dtype == DType::BF16 || dtype != arithmetic_dtype(dtype)) return {};
  constexpr std::string_view letters = "buifc";
  return fmt::format("{}{}", letters[static_cast<std::size_t>(info(dtype).kind)], itemsize(dtype));
}

/// The header is a Python dict literal; this is the text from the value of one key on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  const std::size_t start = header.find_first_not_of(": \t", colon);
  if (start == std::string_view::npos) malformed("the header has no {}", key);
  return header.substr(start);
}

std::string_view type_description(std::string_view header) {
  const std::string_view value = value_of(header, "descr");
  if (value[0] == '[') fail(ErrorCode::Unsupported, "it holds a structured array");
  return value.substr(1, value.find(value[0], 1) - 1);
}

DType parse_type(std::string_view description) {
  const std::string_view code =
      description.substr(std::min(description.find_first_not_of("<>|="), description.size()));
  for (const DTypeInfo& type : dtype_infos) {
    if (!code.empty() && code == type_code(type.dtype)) return type.dtype;
  }
  if (code.starts_with('O')) {
    fail(ErrorCode::Unsupported, "it holds pickled Python objects, which tenon does not load");
  }
  if (code.starts_with('V') || code == "f1") {
    fail(ErrorCode::Unsupported,
         "it holds raw bytes ({}), as NumPy saves bf16 and 8-bit floats without naming them; use a "
         "format that has those dtypes",
         quoted(description));
  }
  fail(ErrorCode::Unsupported, "tenon has no dtype for NumPy's {}", quoted(description));
}

Shape parse_shape(std::string_view header) {
  std::string_view text = value_of(header, "shape");
  Shape shape;
  // Python 2 ended long integers with an L.
  for (text.remove_prefix(1); !text.starts_with(')');) {
    std::int64_t size = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), size);
    if (error != std::errc() || size < 0 || shape.size() > max_rank) {
      malformed("the header's shape is not valid");
    }
    shape.push_back(size);
    text.remove_prefix(std::min(text.find_first_not_of("L, ", end - text.begin()), text.size()));
  }
  return shape;
}

/// Reverses the bytes of each real number.
Tensor swap_bytes(const Tensor& tensor) {
  const auto size = static_cast<std::int64_t>(itemsize(real_dtype(tensor.dtype())));
  const Shape numbers{static_cast<std::int64_t>(tensor.nbytes()) / size, size};
  const Tensor bytes = TensorAccess::view(tensor, Layout::contiguous(DType::U8, numbers));
  const Tensor swapped = TensorAccess::view(bytes.flip(1).clone(), layout_of(tensor));
  return tensor.is_writable() ? swapped : TensorAccess::read_only(swapped);
}

}  // namespace

Tensor parse_npy(const FileReader& contents) {
  const SharedBytes start = contents.bytes(0, magic.size() + 6);
  if (!start.view.starts_with(magic) || start.view.size() < magic.size() + 6)
    malformed("it is not a .npy file");
  const int version = static_cast<unsigned char>(start.view[magic.size()]);
  if (version < 1 || version > 3) fail(ErrorCode::Unsupported, "it has .npy version {}", version);
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, start.view.data() + magic.size() + 2, length_bytes);
  const std::size_t offset = magic.size() + 2 + length_bytes + length;
  if (offset > contents.size()) malformed("it is cut off inside its header");
  const SharedBytes text = contents.bytes(offset - length, length);
  const std::string_view header = text.view;

  const std::string_view description = type_description(header);
  const Shape shape = parse_shape(header);
  check_rank(shape.size());
  IntList order = resolve_axes("the array", {}, shape.size());
  if (value_of(header, "fortran_order").starts_with("True")) std::ranges::reverse(order);
  const Layout layout = Layout::dense(parse_type(description), shape, order);
  const std::size_t needed = dense_bytes(layout.dtype, shape);
  if (contents.size() - offset < needed) {
    malformed("it is cut off: {} takes {} bytes, and {} are there", describe(layout.dtype, shape),
              needed, contents.size() - offset);
  }
  const Tensor tensor = contents.tensor(offset, layout);
  return description.starts_with('>') ? swap_bytes(tensor) : tensor;
}

std::string npy_header(DType dtype, const Shape& shape) {
  const std::string code = type_code(dtype);
  if (code.empty()) {
    fail(ErrorCode::Unsupported, ".npy has no dtype for {}; convert to {}, or use another format",
         dtype, dtype == DType::BF16 ? DType::F32 : arithmetic_dtype(dtype));
  }
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  itemsize(dtype) == 1 ? '|' : '<', code,
                  fmt::join(shape.begin(), shape.end(), ", "), shape.size() == 1 ? "," : "");
  const std::size_t preamble = magic.size() + 4;
  text.resize(aligned_size(preamble + text.size() + 1) - preamble, ' ');
  text.back() = '\n';
  const std::array<char, 4> version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                               static_cast<char>(text.size() / 256)};
  return std::string(magic).append(version_and_length.data(), 4).append(text);
}

}  // namespace detail

Tensor load_npy(const std::filesystem::path& path, const ReadOptions& options) {
  return detail::parse_file(path, options, detail::Format::Npy, detail::parse_npy);
}

void save_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const std::string header = detail::npy_header(tensor.dtype(), tensor.shape());
  const Tensor elements = tensor.contiguous();
  detail::write_file(path, std::array<std::string_view, 2>{header, detail::bytes_of(elements)});
}

}  // namespace tenon
