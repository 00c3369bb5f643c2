/* What each arithmetic instruction computes in one lane, from sources a, b, c and e.
 * Columns: identifier; the types of the result, a, b and c (e is always u32); the expression.
 * Inactive lanes are computed too, so no expression may trap. A comparison gives 0 or 1.
 * After its value, result_f64 takes the operands in the order in which their NaNs come through. */
#pragma once

// clang-format off
#define INTEGER_OPS(X, N, u, s) \
    X(MOVE_##N, u, u, none, none, a) \
    X(SELECT_##N, u, u, u, u32, c ? a : b) \
    X(ADD_##N, u, u, u, none, a + b) \
    X(SUB_##N, u, u, u, none, a - b) \
    X(ADD_CARRIED_##N, u, u, u, u32, a + b + c) \
    X(SUB_CARRIED_##N, u, u, u, u32, a + ~b + c) \
    X(CARRY_##N, u32, u, u, u32, c ? a >= ~b : a > ~b) \
    X(NO_BORROW_##N, u32, u, u, u32, c ? a >= b : a > b) \
    X(MUL_##N, u, u, u, none, a * b) \
    X(MAD_##N, u, u, u, u, a * b + c) \
    X(MUL_HIGH_U##N, u, u, u, none, high_##u(a, b)) \
    X(MUL_HIGH_S##N, u, s, s, none, high_##s(a, b)) \
    X(MAD_HIGH_U##N, u, u, u, u, high_##u(a, b) + c) \
    X(MAD_HIGH_S##N, u, s, s, u, high_##s(a, b) + c) \
    X(SAD_U##N, u, u, u, u, c + (a < b ? b - a : a - b)) \
    X(SAD_S##N, u, s, s, u, c + (a < b ? (u)b - (u)a : (u)a - (u)b)) \
    X(DIV_U##N, u, u, u, none, b ? a / b : ~(u)0) \
    X(DIV_S##N, u, s, s, none, b == -1 ? 0 - (u)a : b ? (u)(a / b) : ~(u)0) \
    X(REM_U##N, u, u, u, none, b ? a % b : ~(u)0) \
    X(REM_S##N, u, s, s, none, b == -1 ? 0 : b ? (u)(a % b) : ~(u)0) \
    X(MIN_U##N, u, u, u, none, a < b ? a : b) \
    X(MIN_S##N, u, s, s, none, a < b ? a : b) \
    X(MAX_U##N, u, u, u, none, a > b ? a : b) \
    X(MAX_S##N, u, s, s, none, a > b ? a : b) \
    X(ABS_##N, u, s, none, none, a < 0 ? 0 - (u)a : (u)a) \
    X(NEG_##N, u, u, none, none, 0 - a) \
    X(AND_##N, u, u, u, none, a & b) \
    X(OR_##N, u, u, u, none, a | b) \
    X(XOR_##N, u, u, u, none, a ^ b) \
    X(NOT_##N, u, u, none, none, ~a) \
    X(IS_ZERO_##N, u, u, none, none, a == 0) \
    X(SHL_##N, u, u, u32, none, b < (N) ? a << (b & ((N) - 1)) : 0) \
    X(SHR_U##N, u, u, u32, none, b < (N) ? a >> (b & ((N) - 1)) : 0) \
    X(SHR_S##N, u, s, u32, none, a >> (b < (N) ? b : (N) - 1)) \
    X(POPC_##N, u32, u, none, none, count_bits(a)) \
    X(CLZ_##N, u32, u, none, none, (N) - 1 - top_bit(a)) \
    X(BREV_##N, u, u, none, none, reverse_bits(a) >> (64 - (N))) \
    X(BFIND_U##N, u32, u, none, none, top_bit(a)) \
    X(BFIND_S##N, u32, s, none, none, top_bit((u)(a < 0 ? ~a : a))) \
    X(BFIND_SHIFT_U##N, u32, u, none, none, a ? (N) - 1 - top_bit(a) : ~0U) \
    X(BFIND_SHIFT_S##N, u32, s, none, none, a && ~a ? (N) - 1 - top_bit((u)(a < 0 ? ~a : a)) : ~0U) \
    X(BFE_U##N, u, u, u32, u32, extract_field(a, b, c, N, false)) \
    X(BFE_S##N, u, u, u32, u32, extract_field(a, b, c, N, true)) \
    X(BFI_##N, u, u, u, u32, insert_field(a, b, c, e)) \
    X(EQ_##N, u32, u, u, none, a == b) \
    X(LT_U##N, u32, u, u, none, a < b) \
    X(LT_S##N, u32, s, s, none, a < b) \
    X(LE_U##N, u32, u, u, none, a <= b) \
    X(LE_S##N, u32, s, s, none, a <= b)

#define FLOAT_OPS(X, F, f, u) \
    X(ADD_##F, u, f, f, none, result_##f(a + b, b, a, 0)) \
    X(SUB_##F, u, f, f, none, result_##f(a - b, b, a, 0)) \
    X(MUL_##F, u, f, f, none, result_##f(a * b, b, a, 0)) \
    X(FMA_##F, u, f, f, f, result_##f(fma(a, b, c), b, c, a)) \
    X(DIV_##F, u, f, f, none, result_##f(a / b, a, b, 0)) \
    X(RCP_##F, u, f, none, none, result_##f(1 / a, a, 0, 0)) \
    X(SQRT_##F, u, f, none, none, result_##f(sqrt(a), a, 0, 0)) \
    X(MIN_##F, u, f, f, none, result_##f((f)lesser(a, b), b, 0, 0)) \
    X(MAX_##F, u, f, f, none, result_##f((f)-lesser(-a, -b), b, 0, 0)) \
    X(ABS_##F, u, f, none, none, result_##f(fabs(a), a, 0, 0)) \
    X(NEG_##F, u, f, none, none, result_##f(-a, a, 0, 0)) \
    X(COPYSIGN_##F, u, u, u, none, (a & SIGN_OF(u)) | (b & ~SIGN_OF(u))) \
    X(EQ_##F, u32, f, f, none, a == b) \
    X(LT_##F, u32, f, f, none, a < b) \
    X(LE_##F, u32, f, f, none, a <= b) \
    X(NE_##F, u32, f, f, none, (a < b) | (a > b)) \
    X(ORDERED_##F, u32, f, f, none, (a == a) & (b == b)) \
    X(IS_IN_CLASS_##F, u32, u, u32, none, (class_of_##f(a) & b) != 0) \
    X(ROUND_##F, u, f, u32, none, result_##f((f)whole(a, b), a, 0, 0)) \
    X(F##_TO_S32, u32, f, u32, u32, to_integer(whole(a, b), c, true, sizeof a == 8)) \
    X(F##_TO_U32, u32, f, u32, u32, to_integer(whole(a, b), c, false, sizeof a == 8)) \
    X(F##_TO_S64, u64, f, u32, none, to_integer(whole(a, b), 64, true, true)) \
    X(F##_TO_U64, u64, f, u32, none, to_integer(whole(a, b), 64, false, true)) \
    X(S32_TO_##F, f, s32, none, none, a) \
    X(U32_TO_##F, f, u32, none, none, a ? (f)(s64)a : 0) \
    X(S64_TO_##F, f, s64, none, none, a) \
    X(U64_TO_##F, f, u64, none, none, (s64)a < 0 ? 2 * (f)(s64)(a >> 1 | (a & 1)) : (f)(s64)a) \
    X(F32_TO_##F, u, f32, none, none, widened_##f(a, f32_bits(a), 32, 23)) \
    X(F64_TO_##F, u, f64, none, none, narrowed_##f(a)) \
    X(F16_TO_##F, u, u32, none, none, widened_##f(f16_value(a), (uint16_t)a, 16, 10)) \
    X(BF16_TO_##F, u, u32, none, none, widened_##f(f32_from_bits(a << 16), a << 16, 32, 23))

#define LANE_OPS(X) \
    INTEGER_OPS(X, 32, u32, s32) \
    INTEGER_OPS(X, 64, u64, s64) \
    FLOAT_OPS(X, F32, f32, u32) \
    FLOAT_OPS(X, F64, f64, u64) \
    X(ADD_3, u32, u32, u32, u32, negated_if(a, e & 1) + negated_if(b, e & 2) + negated_if(c, e & 4)) \
    X(SHIFT_ADD, u32, u32, u32, none, (a << (e & 31)) + b) \
    X(HIGH_SHIFT_ADD, u32, u32, u32, u32, (c << (e & 31) | a >> 1 >> (~e & 31)) + b) \
    X(SIGN_SHIFT_ADD, u32, s32, u32, none, (u32)(a >> 1 >> (~e & 31)) + b) \
    X(ADD_WIDE_U32, u64, u64, u32, none, a + b) \
    X(MSUB_32, u32, u32, u32, u32, a * b - c) \
    X(MAD_WIDE_HIGH_U32, u32, u32, u32, u64, ((u64)a * b + c) >> 32) \
    X(MAD_WIDE_HIGH_S32, u32, s32, s32, u64, ((u64)((s64)a * b) + c) >> 32) \
    X(OFFSET_IN_BANK, u32, u32, u32, u32, (a + b < c ? a + b : c) & e) \
    X(SHIFT_PAIR, u32, u32, u32, u32, shift_pair(a, b, c, e)) \
    X(EQ_EXTENDED, u32, u32, u32, none, (a == b) & (e != 0)) \
    X(LT_EXTENDED_U32, u32, u32, u32, none, (a < b) | ((a == b) & (e != 0))) \
    X(LT_EXTENDED_S32, u32, s32, s32, none, (a < b) | ((a == b) & (e != 0))) \
    X(MIN_OR_MAX_U32, u32, u32, u32, none, (a < b) == (e != 0) ? a : b) \
    X(MIN_OR_MAX_S32, u32, s32, s32, none, (a < b) == (e != 0) ? a : b) \
    X(MIN_OR_MAX_F32, f32, f32, f32, u32, extreme(a, b, e ? c : c | EXTREME_GREATER)) \
    X(EXTREME_OF_3, u32, u32, u32, u32, extreme_of_three(a, b, c, e)) \
    X(CHOICE_F64, u32, f64, f64, none, choose_extreme(a, b, e)) \
    X(MUL_SCALED_F32, f32, f32, f32, f32, (f64)a * b * c) \
    X(DIVISION_IS_HARD, u32, u32, u32, none, division_is_hard(a, b)) \
    X(MUL_HIGH_16, u32, u32, u32, none, a * b >> 16) \
    X(MAD_HIGH_16, u32, u32, u32, u32, (a * b >> 16) + c) \
    X(MUL_WIDE_U32, u64, u32, u32, none, (u64)a * b) \
    X(MUL_WIDE_S32, u64, s32, s32, none, (s64)a * b) \
    X(MAD_WIDE_U32, u64, u32, u32, u64, (u64)a * b + c) \
    X(MAD_WIDE_S32, u64, s32, s32, u64, (u64)((s64)a * b) + c) \
    X(MAD_64_BY_U32, u64, u64, u32, u64, a * b + c) \
    X(ADD_WIDE_S32, u64, u64, s32, none, a + (u64)(s64)b) \
    X(FUNNEL_RIGHT_64, u32, u64, u32, none, b < 64 ? a >> (b & 63) : 0) \
    X(DISJOINT, u32, u32, u32, none, (a & b) == 0) \
    X(MUL24_U32, u32, u32, u32, none, product_u24(a, b)) \
    X(MUL24_S32, u32, u32, u32, none, product_s24(a, b)) \
    X(MUL24_HIGH_U32, u32, u32, u32, none, product_u24(a, b) >> 16) \
    X(MUL24_HIGH_S32, u32, u32, u32, none, product_s24(a, b) >> 16) \
    X(MAD24_U32, u32, u32, u32, u32, product_u24(a, b) + c) \
    X(MAD24_S32, u32, u32, u32, u32, product_s24(a, b) + c) \
    X(MAD24_HIGH_U32, u32, u32, u32, u32, (product_u24(a, b) >> 16) + c) \
    X(MAD24_HIGH_S32, u32, u32, u32, u32, (product_s24(a, b) >> 16) + c) \
    X(MAD24_HIGH_SATURATED, u32, u32, u32, s32, saturated(((s64)product_s24(a, b) >> 16) + c, 32, true)) \
    X(MAD_HIGH_SATURATED, u32, s32, s32, s32, saturated(((s64)a * b >> 32) + c, 32, true)) \
    X(ADD_SATURATED, u32, s32, s32, none, saturated((s64)a + b, 32, true)) \
    X(SUB_SATURATED, u32, s32, s32, none, saturated((s64)a - b, 32, true)) \
    X(MIN_RELU, u32, s32, s32, none, at_least_0(a < b ? a : b)) \
    X(MAX_RELU, u32, s32, s32, none, at_least_0(a > b ? a : b)) \
    X(ADD_PAIRS, u32, u32, u32, none, ((a + b) & 0xFFFF) | ((a & ~0xFFFFU) + (b & ~0xFFFFU))) \
    X(SUB_PAIRS, u32, u32, u32, none, ((a - b) & 0xFFFF) | ((a & ~0xFFFFU) - (b & ~0xFFFFU))) \
    X(CHOICE_OF_PAIRS, u64, u32, u32, none, choice_of_pairs(a, b, e)) \
    X(FIRST_OF_PAIRS, u32, u32, u32, none, first_of_pairs(a, b, e)) \
    X(FIRST_OF_PAIRS_RELU, u32, u32, u32, none, pair_at_least_0(first_of_pairs(a, b, e))) \
    X(PACK_SATURATED, u32, s32, s32, u32, pack_saturated(a, b, c, e)) \
    X(PACK_ROUNDED, u32, f32, f32, u32, pack_rounded_floats(a, b, c, e)) \
    X(SATURATE, u32, s32, u32, u32, saturated(a, b, c)) \
    X(VIDEO, u32, u32, u32, u32, video(a, b, c, e)) \
    X(FIND_NTH_BIT, u32, u32, u32, s32, find_nth_bit(a, b, c)) \
    X(MASK_WRAP, u32, u32, u32, none, low_bits(b & 31) << (a & 31)) \
    X(MASK_CLAMP, u32, u32, u32, none, low_bits(b) << min_u64(a, 32)) \
    X(EXTEND_WRAP_U32, u32, u32, u32, none, a & low_bits(b & 31)) \
    X(EXTEND_CLAMP_U32, u32, u32, u32, none, a & low_bits(b)) \
    X(EXTEND_WRAP_S32, u32, u32, u32, none, extract_field(a, 0, b & 31, 32, true)) \
    X(EXTEND_CLAMP_S32, u32, u32, u32, none, extract_field(a, 0, b < 32 ? b : 32, 32, true)) \
    X(WIDEN_U32, u64, u32, none, none, a) \
    X(WIDEN_S32, u64, s32, none, none, (s64)a) \
    X(PACK_64, u64, u32, u32, none, (u64)b << 32 | a) \
    X(HIGH_WORD, u32, u64, none, none, a >> 32) \
    X(FUNNEL_LEFT_WRAP, u32, u32, u32, u32, ((u64)b << 32 | a) << (c & 31) >> 32) \
    X(FUNNEL_LEFT_CLAMP, u32, u32, u32, u32, ((u64)b << 32 | a) << (c < 32 ? c : 32) >> 32) \
    X(FUNNEL_RIGHT_WRAP, u32, u32, u32, u32, ((u64)b << 32 | a) >> (c & 31)) \
    X(FUNNEL_RIGHT_CLAMP, u32, u32, u32, u32, ((u64)b << 32 | a) >> (c < 32 ? c : 32)) \
    X(PERMUTE, u32, u32, u32, u32, permute_bytes((u64)b << 32 | a, c)) \
    X(PERMUTE_IN_MODE, u32, u32, u32, u32, permute_bytes((u64)b << 32 | a, selector_in_mode(e, c))) \
    X(LOOKUP_3, u32, u32, u32, u32, look_up_bits(a, b, c, e)) \
    X(DOT_4, u32, u32, u32, u32, c + dot_product(a, b, 4, e)) \
    X(DOT_2, u32, u32, u32, u32, c + dot_product(a, b, 2, e)) \
    X(TILE_ROW, u32, u32, u32, u32, ((a & ~(~0U << (c & 7))) + (c >> 3)) * b + (a % GROUP >> (c & 7)) * e) \
    X(HALF_ARITHMETIC, u32, u32, u32, u32, half_arithmetic(a, b, c, e)) \
    X(FMA_F16_PAIRS, u32, u32, u32, u32, f16_fma(a >> 16, b >> 16, c >> 16) << 16 | f16_fma(a, b, c)) \
    X(FMA_BF16_PAIRS, u32, u32, u32, u32, bf16_fma(a >> 16, b >> 16, c >> 16) << 16 | bf16_fma(a, b, c)) \
    X(HALF_COMPARE, u32, u32, u32, none, half_compare(a, b, e)) \
    X(HALF_MIN_OR_MAX, u32, u32, u32, u32, half_arithmetic(a, b, 0, e | (c ? HALF_MIN : HALF_MAX))) \
    X(HALF_EXTREME_OF_3, u32, u32, u32, u32, half_arithmetic(half_arithmetic(a, b, 0, e), c, 0, e)) \
    X(HALF_COMPARE_WITH, u32, u32, u32, u32, half_compare_with(a, b, c, e)) \
    X(HALF_COMPARE_EACH, u32, u32, u32, none, half_compare(a, b, e) * 0x8001 >> 15 & 3) \
    X(HALF_ROUND, u32, f32, u32, none, half_convert(whole(a, b), 0, e)) \
    X(HALF_MERGED, u32, f32, none, u32, c << 16 | half_convert(a, 0, e)) \
    X(HALF_FROM_F32, u32, f32, f32, none, half_convert(a, b, e)) \
    X(F16_PAIR_FROM_F32, u32, u32, u32, none, f16_narrowed(a) << 16 | f16_narrowed(b)) \
    X(BF16_PAIR_FROM_F32, u32, u32, u32, none, bf16_narrowed(a) << 16 | bf16_narrowed(b)) \
    X(HALF_FROM_F64, u32, f64, none, none, half_from_f64(a, e)) \
    X(HALF_FROM_U32, u32, u32, none, none, half_convert(a, 0, e)) \
    X(HALF_FROM_S32, u32, s32, none, none, half_convert(a, 0, e)) \
    X(HALF_FROM_U64, u32, u64, none, none, half_convert(rounded_to_odd(a), 0, e)) \
    X(HALF_FROM_S64, u32, s64, none, none, half_convert(a < 0 ? -rounded_to_odd(0 - (u64)a) : rounded_to_odd((u64)a), 0, e)) \
    X(F32_TO_TF32, u32, u32, u32, u32, to_tf32(a, b + (a >> 13 & c), e)) \
    X(FP8_FROM_F32, u32, f32, f32, none, fp8_pair(a, b, e)) \
    X(FP8_FROM_F16, u32, u32, none, none, fp8_pair_from_f16(a, e)) \
    X(F32_TO_TF32_RELU, u32, u32, u32, u32, a >> 31 && a <= 0xFF800000U ? 0 : to_tf32(a, b + (a >> 13 & c), e)) \
    X(FP8_MERGED_F32, u32, f32, f32, u32, c << 16 | fp8_pair(a, b, e)) \
    X(FP8_MERGED_F16, u32, u32, none, u32, c << 16 | fp8_pair_from_f16(a, e)) \
    X(FP8_TO_F16, u32, u32, none, none, fp8_pair_to_f16(a, e)) \
    X(FLUSH_F32, u32, u32, none, none, f32_flushed(a)) \
    X(FLUSHED_TO_F64, u64, f32, none, none, widened_f64(a, f32_result(a), 32, 23)) \
    X(EXTREME_F32, f32, f32, f32, none, extreme(a, b, e)) \
    X(MUFU_RCP, u32, u32, none, none, mufu_rcp(a, F32_FRACTION_BITS)) \
    X(MUFU_RSQ, u32, u32, none, none, mufu_root(a, F32_FRACTION_BITS, true)) \
    X(MUFU_SQRT, u32, u32, none, none, mufu_root(a, F32_FRACTION_BITS, false)) \
    X(MUFU_EX2, u32, u32, none, none, mufu_ex2(a)) \
    X(MUFU_LG2, u32, u32, none, none, mufu_lg2(a)) \
    X(MUFU_SIN, u32, u32, none, none, mufu_sin(a, false)) \
    X(MUFU_COS, u32, u32, none, none, mufu_sin(a, true)) \
    X(MUFU_TANH, u32, u32, none, none, mufu_tanh(a)) \
    X(MUFU_RCP64H, u32, u32, none, none, mufu_rcp(a, F64_UPPER_FRACTION_BITS)) \
    X(MUFU_RSQ64H, u32, u32, none, none, mufu_root(a, F64_UPPER_FRACTION_BITS, true)) \
    X(COARSE_RCP_F64, u64, u64, none, none, (u64)mufu_rcp((u32)(a >> 32), F64_UPPER_FRACTION_BITS) << 32) \
    X(COARSE_RSQRT_F64, u64, f64, none, none, coarse_rsqrt(a)) \
    X(RSQRT_APPROX_F64, u64, f64, none, none, rsqrt_approx_f64(a)) \
    X(DIV_APPROX_F32, f32, f32, f32, none, div_approx(a, b)) \
    X(DIV_FULL_F32, f32, f32, f32, none, div_full(a, b)) \
    X(RCP_APPROX_F32, f32, f32, none, none, div_full(1, a)) \
    X(RSQRT_APPROX_F32, f32, f32, none, none, root_approx(a, true)) \
    X(SQRT_APPROX_F32, f32, f32, none, none, root_approx(a, false)) \
    X(EX2_APPROX_F32, f32, f32, none, none, ex2_approx(a)) \
    X(LG2_APPROX_F32, f32, f32, none, none, lg2_approx(a)) \
    X(SIN_APPROX_F32, u32, f32, none, none, mufu_sin(revolutions(a), false)) \
    X(COS_APPROX_F32, u32, f32, none, none, mufu_sin(revolutions(a), true))
// clang-format on

#define LANE_OP_ID(id, ...) LANE_##id,
enum lane_op { LANE_OPS(LANE_OP_ID) LANE_OP_COUNT };
#undef LANE_OP_ID
