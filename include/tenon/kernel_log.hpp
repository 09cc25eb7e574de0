// Learning which kernels calls really run.
#pragma once

#include <string>
#include <vector>

#include "tenon/capabilities/row.hpp"

namespace tenon {

/// One run of a kernel.
struct KernelUse {
  /// The row of the table that it serves.
  Op op;
  DType dtype;
  /// What did the work. For some shapes and layouts that is not the engine of the row.
  Engine engine;
  /// Which of the row's kernels it is, or empty for the usual one. Names may change in any release.
  std::string name = {};

  friend bool operator==(const KernelUse&, const KernelUse&) = default;
};

/// Its fields with spaces between: "add f32 simd fused".
std::string to_string(const KernelUse& use);

/// While it lives, lists the kernels that run for calls on this thread: tensor functions, and the
/// runs of sessions and bindings, which then allocate. Logs nest, and all of them list. It must end
/// on the thread that made it.
class KernelLog {
 public:
  KernelLog();
  ~KernelLog();
  KernelLog(const KernelLog&) = delete;
  KernelLog& operator=(const KernelLog&) = delete;

  /// In the order in which they started.
  const std::vector<KernelUse>& kernels() const { return kernels_; }

  /// Adds to every log of this thread, as a backend may for a kernel of its own.
  static void add(const KernelUse& use);

 private:
  std::vector<KernelUse> kernels_;
  KernelLog* outer_;
};

}  // namespace tenon
