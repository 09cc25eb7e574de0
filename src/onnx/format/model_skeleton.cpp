#include "onnx/format/model_skeleton.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>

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

enum class Content : std::uint8_t { Model, Function, Graph, Node, Attribute, Tensor, RawData };

/// A field of onnx.proto on the way to raw data.
struct Route {
  Content outer;
  std::uint64_t field;
  Content inner;
};

constexpr auto routes = std::to_array<Route>({
    {Content::Model, 7, Content::Graph},
    {Content::Model, 25, Content::Function},
    {Content::Function, 7, Content::Node},
    {Content::Graph, 1, Content::Node},
    {Content::Graph, 5, Content::Tensor},
    {Content::Node, 5, Content::Attribute},
    {Content::Attribute, 5, Content::Tensor},
    {Content::Attribute, 6, Content::Graph},
    {Content::Tensor, 9, Content::RawData},
});

/// Addresses whose pages take memory only once they are written.
class SparseMemory {
 public:
  explicit SparseMemory(std::size_t size)
      : size_(size),
        start_(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (start_ == MAP_FAILED)
      detail::fail(ErrorCode::OutOfMemory, "out of memory: cannot allocate {} bytes", size);
    madvise(start_, size, MADV_NOHUGEPAGE);
  }
  ~SparseMemory() { munmap(start_, size_); }
  SparseMemory(const SparseMemory&) = delete;
  SparseMemory& operator=(const SparseMemory&) = delete;

  std::string_view view() const { return {static_cast<const char*>(start_), size_}; }
  std::span<std::byte> commit(std::size_t offset, std::size_t count) {
    charge_.add(count);
    return {static_cast<std::byte*>(start_) + offset, count};
  }

 private:
  std::size_t size_;
  void* start_;
  detail::Charge charge_;
};

}  // namespace

/// Goes through the file once, from its start to its end.
class ModelSkeleton::Reader {
 public:
  Reader(ModelSkeleton& skeleton, SparseMemory& memory) : skeleton_(skeleton), memory_(memory) {}

  void read(std::string_view message, Content content, int depth) {
    if (message.size() < least_gap || depth == deepest_search) return fetch(message);
    if (content == Content::RawData) {
      skeleton_.gaps_.insert(offset_of(message));
      return;
    }
    while (!message.empty()) {
      fetch(message.substr(0, longest_field_head));
      const Field field = *Message(message);
      const auto* route = std::ranges::find_if(routes, [&](const Route& known) {
        return known.outer == content && known.field == field.number();
      });
      route != routes.end() ? read(field.bytes(), route->inner, depth + 1) : fetch(field.encoded());
      message.remove_prefix(field.encoded().size());
    }
  }

 private:
  std::size_t offset_of(std::string_view part) const { return part.data() - memory_.view().data(); }

  void fetch(std::string_view part) {
    const std::size_t end = offset_of(part) + part.size();
    if (end <= fetched_) return;
    const std::size_t first = std::max(offset_of(part), fetched_);
    fetched_ = std::min(end + read_ahead, memory_.view().size());
    skeleton_.file_->read(first, memory_.commit(first, fetched_ - first));
  }

  ModelSkeleton& skeleton_;
  SparseMemory& memory_;
  /// Where the last read ended.
  std::size_t fetched_ = 0;
};

ModelSkeleton::ModelSkeleton(std::shared_ptr<const detail::InputFile> file)
    : file_(std::move(file)) {
  if (file_->size() == 0) return;
  const auto memory = std::make_shared<SparseMemory>(file_->size());
  bytes_ = {memory->view(), memory};
  Reader(*this, *memory).read(bytes_.view, Content::Model, 0);
}

std::optional<std::size_t> ModelSkeleton::gap_at(std::string_view part) const {
  const std::size_t offset = part.data() - bytes_.view.data();
  return gaps_.contains(offset) ? std::optional(offset) : std::nullopt;
}

}  // namespace tenon::onnx
