// The fusions, each in a file of its own. fuse.cpp gives their order.
#pragma once

#include "onnx/fusion/group.hpp"

namespace tenon::onnx {

FusionRule activation_rule();
FusionRule affine_rule();
FusionRule attention_rule();
FusionRule batch_norm_rule();
FusionRule chain_rule();
FusionRule epilogue_rule();
FusionRule group_norm_rule();
FusionRule layer_norm_rule();
FusionRule log_softmax_rule();
FusionRule padding_rule();

FusionRule byte_arithmetic_rule();
FusionRule integer_product_rule();
FusionRule linear_sum_rule();
FusionRule quantized_product_rule();
FusionRule round_trip_rule();
FusionRule weight_only_gather_rule();
FusionRule weight_only_product_rule();

/// A BatchNormalization with constant parameters, which does not train.
Pattern batch_norm_of(const Pattern& input);

/// The axes of a reduction that keeps them, counted from the end if the rank is known. Otherwise
/// none.
std::vector<std::int64_t> kept_axes_of(const UseDefIndex& uses, const PlannedNode& node);

// These survey the plan before they apply their rules.
void fuse_arctangents(UseDefIndex& uses);
void fuse_lookups(UseDefIndex& uses);

}  // namespace tenon::onnx
