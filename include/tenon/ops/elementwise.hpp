// Elementwise operations. Operands broadcast and promote; docs/numerics.md has the edge cases.
#pragma once

#include "tenon/ops/activation.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/bitwise.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/math.hpp"
