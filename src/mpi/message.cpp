#include "mpi/message.hpp"

#include <cstring>

#include "core/fail.hpp"
#include "core/tensor/tensor_access.hpp"
#include "onnx/graph/element_type.hpp"

namespace tenon::mpi {
namespace {

using detail::malformed;

/// Little-endian. The size of each axis follows, as an i64.
struct Header {
  std::array<char, 4> magic{'T', 'N', 'W', 'R'};
  std::uint32_t version = 1;
  /// ONNX's number for it.
  std::int32_t element_type = 0;
  std::uint32_t rank = 0;
  std::uint64_t request = 0;
  std::uint64_t length = 0;
};
static_assert(sizeof(Header) == 32);

Header fixed_part_of(std::string_view bytes) {
  const Header ours;
  Header header;
  if (bytes.size() < sizeof header) malformed("its header is cut short");
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.magic != ours.magic) malformed("it does not begin as a tensor on a wire does");
  if (header.version != ours.version) {
    detail::fail(ErrorCode::Unsupported,
                 "its header has version {}, and this tenon reads version {}", header.version,
                 ours.version);
  }
  if (header.rank > max_rank ||
      bytes.size() != sizeof header + (header.rank * sizeof(std::int64_t)))
    malformed("its header of {} bytes cannot have {} axes", bytes.size(), header.rank);
  return header;
}

bool fits(const onnx::ValueInfo& declared, DType dtype, const Shape& shape) {
  if (declared.dtype != dtype) return false;
  return !declared.shape || std::ranges::equal(*declared.shape, shape,
                                               [](const onnx::Dimension& own, std::int64_t size) {
                                                 return own.size.value_or(size) == size;
                                               });
}

}  // namespace

Tensor Budget::allocate(DType dtype, const Shape& shape) const {
  const std::size_t bytes = detail::dense_bytes(dtype, shape);
  if (bytes > limit_ - charged()) {
    detail::fail(ErrorCode::LimitExceeded,
                 "its {} bytes pass the budget of {}, of which {} are in use", bytes, limit_,
                 charged());
  }
  const Tensor memory =
      detail::heap_tensor(detail::Layout::contiguous(dtype, shape), detail::Reuse::Yes);
  Tensor tensor =
      Tensor::borrow(dtype, static_cast<void*>(detail::TensorAccess::data(memory)), shape, {},
                     [memory, bytes, charged = charged_](void* /*data*/) { *charged -= bytes; });
  *charged_ += bytes;
  return tensor;
}

std::string header_for(const Tensor& tensor, std::uint64_t request) {
  const Header header{.element_type = static_cast<std::int32_t>(onnx::code_of(tensor.dtype())),
                      .rank = static_cast<std::uint32_t>(tensor.rank()),
                      .request = request,
                      .length = tensor.nbytes()};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  for (const std::int64_t& size : tensor.shape())
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size);
  return bytes;
}

Tensor admit(std::string_view header, std::uint64_t request, const onnx::ValueInfo& declared,
             const Budget& budget) {
  const Header fixed = fixed_part_of(header);
  if (fixed.request != request)
    malformed("it belongs to request {}, not {}", fixed.request, request);
  const DType dtype = onnx::dtype_of_code(fixed.element_type);
  Shape shape;
  for (std::size_t at = sizeof fixed; at < header.size(); at += sizeof(std::int64_t)) {
    std::int64_t size = 0;
    std::memcpy(&size, header.data() + at, sizeof size);
    if (size < 0) malformed("it has an axis of size {}", size);
    shape.push_back(size);
  }
  if (!fits(declared, dtype, shape))
    malformed("it is {}, but must be {}", detail::describe(dtype, shape), to_string(declared));
  if (fixed.length != detail::dense_bytes(dtype, shape))
    malformed("it is {}, which is not {} bytes long", detail::describe(dtype, shape), fixed.length);
  return budget.allocate(dtype, shape);
}

}  // namespace tenon::mpi
