#include "onnx/format/model_skeleton.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "core/function_ref.hpp"
#include "onnx/format/wire.hpp"

namespace tenon::onnx {
namespace {

/// Less raw data than this is read with what surrounds it.
constexpr std::size_t least_gap = 16384;
constexpr std::size_t read_ahead = 2048;
/// Of a tag and a length.
constexpr std::size_t longest_field_head = 20;
/// Messages that lie deeper are read whole.
constexpr int deepest_search = 32;

enum class MessageKind : std::uint8_t { Model, Function, Graph, Node, Attribute, Tensor, RawData };

/// A field of onnx.proto on the way to raw data.
struct Route {
  MessageKind outer;
  std::uint64_t field;
  MessageKind inner;
};

constexpr auto routes = std::to_array<Route>({
    {MessageKind::Model, 7, MessageKind::Graph},
    {MessageKind::Model, 25, MessageKind::Function},
    {MessageKind::Function, 7, MessageKind::Node},
    {MessageKind::Graph, 1, MessageKind::Node},
    {MessageKind::Graph, 5, MessageKind::Tensor},
    {MessageKind::Node, 5, MessageKind::Attribute},
    {MessageKind::Attribute, 5, MessageKind::Tensor},
    {MessageKind::Attribute, 6, MessageKind::Graph},
    {MessageKind::Tensor, 9, MessageKind::RawData},
});

/// Addresses for all of a file, whose pages take memory only once they are read into.
class SparseCopy {
 public:
  explicit SparseCopy(std::size_t size)
      : size_(size),
        start_(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (start_ == MAP_FAILED)
      detail::fail(ErrorCode::OutOfMemory, "out of memory: cannot allocate {} bytes", size);
    madvise(start_, size, MADV_NOHUGEPAGE);
  }
  ~SparseCopy() { munmap(start_, size_); }
  SparseCopy(const SparseCopy&) = delete;
  SparseCopy& operator=(const SparseCopy&) = delete;

  std::string_view view() const { return {static_cast<const char*>(start_), size_}; }

  /// Reads a part of the view from the file, and a little more. Parts must come in order.
  void fetch(const detail::InputFile& file, std::string_view part) {
    const std::size_t offset = part.data() - view().data();
    if (offset + part.size() <= fetched_) return;
    const std::size_t first = std::max(offset, fetched_);
    fetched_ = std::min(offset + part.size() + read_ahead, size_);
    charge_.add(fetched_ - first);
    file.read(first, {static_cast<std::byte*>(start_) + first, fetched_ - first});
  }

 private:
  std::size_t size_;
  void* start_;
  /// Where the last read ended.
  std::size_t fetched_ = 0;
  detail::Charge charge_;
};

/// Gives `fetch` all of a message but its gaps, from its start to its end.
void find_gaps(std::string_view message, MessageKind kind, int depth,
               detail::FunctionRef<void(std::string_view)> fetch, std::set<const char*>& gaps) {
  if (message.size() < least_gap || depth == deepest_search) return fetch(message);
  if (kind == MessageKind::RawData) {
    gaps.insert(message.data());
    return;
  }
  while (!message.empty()) {
    fetch(message.substr(0, longest_field_head));
    const Field field = *Message(message);
    const auto* route = std::ranges::find_if(routes, [&](const Route& known) {
      return known.outer == kind && known.field == field.number();
    });
    route != routes.end() ? find_gaps(field.bytes(), route->inner, depth + 1, fetch, gaps)
                          : fetch(field.encoded());
    message.remove_prefix(field.encoded().size());
  }
}

}  // namespace

ModelSkeleton::ModelSkeleton(std::shared_ptr<const detail::InputFile> file)
    : file_(std::move(file)) {
  if (file_->size() == 0) return;
  const auto copy = std::make_shared<SparseCopy>(file_->size());
  bytes_ = {copy->view(), copy};
  const auto fetch = [&](std::string_view part) { copy->fetch(*file_, part); };
  find_gaps(bytes_.view, MessageKind::Model, 0, fetch, gaps_);
}

std::optional<std::size_t> ModelSkeleton::gap_at(std::string_view part) const {
  if (!gaps_.contains(part.data())) return std::nullopt;
  return part.data() - bytes_.view.data();
}

}  // namespace tenon::onnx
