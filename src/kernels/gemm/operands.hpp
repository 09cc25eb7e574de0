// The two operands of a GEMM, as its microkernel takes them.
#pragma once

#include "kernels/gemm/driver.hpp"
#include "kernels/gemm/pairing.hpp"

namespace tenon::kernels {

/// Brings elements of a left operand into the dtype of the microkernel.
class LeftPacker {
 public:
  LeftPacker(const GemmConfig& config, DType stored);

  DType dtype() const { return dtype_; }
  /// What that adds to an element of int8.
  std::int32_t offset() const { return offset_; }
  /// Whether contiguous segments of that depth can be read where they lie.
  bool suits_in_place(int64_t depth) const { return is_copy_ && depth % granule_ == 0; }
  int64_t padded(int64_t depth) const { return round_up(depth, granule_); }
  void operator()(const ConstBlock& source, const Block& out, int64_t rows, int64_t columns) const;
  /// Writes the padding of an image.
  void fill(std::byte* elements, int64_t count, std::int32_t zero_point) const;

 private:
  DType dtype_;
  int64_t granule_;
  void (*pack_)(const PackArgs&);
  std::int32_t offset_ = 0;
  bool is_copy_;
  Transfer transfer_;
};

/// Its elements are the first input of the step.
class LeftOperand {
 public:
  LeftOperand(const GemmConfig& config, DType stored) : packer_(config, stored) {}
  LeftOperand(const LeftOperand&) = delete;
  LeftOperand& operator=(const LeftOperand&) = delete;
  virtual ~LeftOperand() = default;

  const LeftPacker& packer() const { return packer_; }
  virtual Depth depth(const GemmConfig& config) const = 0;
  /// `zero_point` pads an image of int8, and has had the packer's offset added.
  virtual LeftRows gather(const GemmTask& task, const DepthBlock& block, std::int32_t zero_point,
                          TileScope& scope) const = 0;
  /// Whether gathering copies the rows.
  virtual bool copies() const = 0;

  // An operand may be prepared once for all tasks, in the step's workspace, a band of rows at a
  // time.
  virtual std::size_t workspace_bytes() const { return 0; }
  virtual int64_t band() const { return std::numeric_limits<int64_t>::max(); }
  virtual void prepare(const Frame& /*frame*/, const Range& /*rows*/) const {}

 private:
  LeftPacker packer_;
};

std::unique_ptr<LeftOperand> matrix_rows(const GemmConfig& config, const MatrixStack& matrices);

/// Makes panels from a matrix of any layout and dtype.
class PanelPacker {
 public:
  /// The panels will hold `dtype`.
  PanelPacker(const GemmConfig& config, const MatrixStack& matrices, DType dtype,
              Conjugation conjugation = {});

  /// Where a panel comes from.
  struct Source {
    const std::byte* matrix;
    const DepthBlock& block;
    Range columns;
    /// For int8: each column is added to its sum, in whole vectors.
    std::int32_t* column_sums = nullptr;
  };
  void pack(const Source& source, const Block& panel) const;
  Block pack(const Source& source, TileScope& scope) const;
  /// The same, unless so few rows will pass by it that it is best read where it lies, and can be.
  ConstBlock read(const Source& source, int64_t rows, TileScope& scope) const;

 private:
  void pack_segment(const Source& source, const Range& steps, const Block& panel) const;

  GemmConfig config_;
  DType dtype_;
  MatrixReader reader_;
  std::uint8_t flip_;
  Conjugation conjugation_;
};

class RightOperand {
 public:
  explicit RightOperand(const GemmConfig& config, DType stored)
      : config_(config), stored_(stored) {}
  RightOperand(const RightOperand&) = delete;
  RightOperand& operator=(const RightOperand&) = delete;
  virtual ~RightOperand() = default;

  struct Request {
    const GemmTask& task;
    const DepthBlock& block;
    Range columns;
    /// As for `PanelPacker`. An operand that has `column_sums` leaves them alone.
    std::int32_t* column_sums;
    /// If so, the panel is in the config's own dtype.
    bool is_paired = false;
  };

  const GemmConfig& config() const { return config_; }
  DType stored() const { return stored_; }
  virtual Panel panel(const Request& request, TileScope& scope) const = 0;
  /// Of int8 from that column on, if they are known beforehand.
  virtual std::int32_t* column_sums(int64_t /*batch*/, int64_t /*column*/) const { return nullptr; }
  /// The bytes that a tile reads and writes to get one element.
  virtual double traffic() const = 0;
  /// Whether a product of that many rows should finish each panel before it starts the next.
  virtual bool is_streamed(int64_t /*rows*/) const { return false; }
  /// Null unless the operand is constant.
  virtual const WeightProfile* profile(const Depth& /*depth*/,
                                       const PairingKernels& /*kernels*/) const {
    return nullptr;
  }

 private:
  GemmConfig config_;
  DType stored_;
};

/// The second input of the step, for a product with that many rows.
std::shared_ptr<const RightOperand> matrix_panels(GemmConfig config, const MatrixStack& matrices,
                                                  int64_t rows, Conjugation conjugation = {});

}  // namespace tenon::kernels
