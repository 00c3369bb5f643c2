-- The operations of random_ptx.lua, by the type of their result. The manual defines each for all operands.
--
-- `$=` is the result, and `$r` an operand of type r. `<a|b>` is a choice, and `#7` a number from 0 to 7. A line
-- that begins with a target needs that one or a later. The scratch registers are q (a predicate), s and w (16 bits),
-- t and u (32), and T and U (64).
--
-- They avoid what ptxas 13.0 miscompiles: `bfe` and `bfi` with a constant position or length of 32 or more, `bfe`
-- with a varying position and a uniform length, `abs.s16` and `neg.s16` of -32768, `vabsdiff.u32.sat` above 2^32,
-- and `prmt` with a constant selector that copies a sign.
local forms = {}

-- Integers of 16, 32 and 64 bits.
forms.h = [[
<add|sub|mul.lo|mul.hi|min|max>.<s16|u16> $=, $h, $h;
<mad.lo|mad.hi|sad>.<s16|u16> $=, $h, $h, $h;
<not|cnot>.b16 $=, $h;
or.b16 s, $h, 1; <abs|neg>.s16 $=, s;
<and|or|xor>.b16 $=, $h, $h;
<shl.b16|shr.u16|shr.s16> $=, $h, $n;
and.b16 s, $h, 0x7ffe; add.u16 s, s, #1; max.u16 s, s, 1; <div|rem>.<s16|u16> $=, $h, s;
<div|rem>.<s16|u16> $=, $h, <3|7|10|64|1000>;
selp.b16 $=, $h, $h, $p;
cvt.<u16.u32|s16.s32|sat.u16.s32|sat.s16.s32|sat.s16.u32|sat.u16.u32|s8.s32|u8.u32|sat.s8.s32|sat.u8.s32> $=, $r;
cvt.<u16.u64|sat.s16.s64|sat.u8.u64> $=, $d;
cvt.<s16.s8|u16.u8|sat.u16.s16|sat.s8.s16|sat.u8.s16> $=, $h;
cvt.<rni|rzi|rmi|rpi>.<s16|u16|s8|u8>.f32 $=, $f;
cvt.<rni|rzi|rmi|rpi>.<s16|u16>.f16 $=, $x;
mov.b32 {s, $=}, $r;
]]

forms.r = [[
<add|sub>.s32 $=, $r, $r;
add.s32 t, $r, $r; <add|sub>.s32 $=, t, $r;
shl.b32 t, $r, #31; <add|sub>.s32 $=, <$r, t|t, $r>;
<min|max|mul.lo|mul.hi|mul24.lo|mul24.hi>.<s32|u32> $=, $r, $r;
<mad.lo|mad.hi|mad24.lo|mad24.hi|sad>.<s32|u32> $=, $r, $r, $r;
<add|sub>.sat.s32 $=, $r, $r;
<mad.hi|mad24.hi>.sat.s32 $=, $r, $r, $r;
mul.wide.<s16|u16> $=, $h, $h;
mad.wide.<s16|u16> $=, $h, $h, $r;
<add|sub>.cc.u32 t, $r, $r; addc.u32 $=, $r, $r;
sub.cc.u32 t, $r, $r; subc.cc.u32 t, $r, $r; subc.u32 $=, t, $r;
mad.<lo|hi>.cc.<u32|s32> t, $r, $r, $r; madc.<lo|hi>.cc.<u32|s32> u, $r, $r, t; addc.u32 $=, u, <0|$r>;
<div|rem>.<s32|u32> $=, $r, $z;
<div|rem>.<s32|u32> $=, $r, <3|7|10|16|641|-5|0x80000000|1000003>;
<abs.s32|neg.s32|not.b32|cnot.b32|brev.b32|popc.b32|clz.b32> $=, $r;
<popc|clz>.b64 $=, $d;
bfind<|.shiftamt>.<s32 $=, $r|u32 $=, $r|s64 $=, $d|u64 $=, $d>;
<and|or|xor>.b32 $=, $r, $r;
and.b32 $=, $r, <1|255|0xff00|0xffff|0xffff0000|0x80000000>;
lop3.b32 $=, $r, $r, $r, #255;
<shl.b32|shr.u32|shr.s32> $=, $r, $n;
shf.<l|r>.<wrap|clamp>.b32 $=, $r, $r, $n;
prmt.b32<||.f4e|.b4e|.rc8|.ecl|.ecr|.rc16> $=, $r, $r, $r;
prmt.b32 $=, $r, $r, 0x#7#7#7#7;
bfe.<s32|u32> $=, $r, <$o, #31|#31, $o>;
bfi.b32 $=, $r, $r, $o, $o;
<bmsk.wrap.b32|bmsk.clamp.b32> $=, $n, $n;
szext.<wrap|clamp>.<s32|u32> $=, $r, $n;
dp4a.<u32|s32>.<u32|s32> $=, $r, $r, $r;
dp2a.<lo|hi>.<u32|s32>.<u32|s32> $=, $r, $r, $r;
<vadd|vsub|vabsdiff|vmin|vmax>.<u32.s32.u32|u32.u32.u32|s32.u32.s32|s32.s32.s32.sat> $=, $r<|.b1|.h1>, $r<|.b3|.h0>;
<vadd4|vsub2|vabsdiff4|vavrg2|vmin4|vmax2>.<s32.s32.s32|u32.u32.u32><|.sat|.add> $=, $r, $r, $r;
selp.b32 $=, $r, $r, $p;
selp.b32 $=, <1, 0|0, 1|-1, 0>, $p;
slct.b32.<s32 $=, $r, $r, $r|f32 $=, $r, $r, $f>;
set.<lt|le|eq|ne|gt|ge>.u32.<s32 $=, $r, $r|u64 $=, $d, $d|f32 $=, $f, $f|f64 $=, $g, $g>;
cvt.<s32.s16|u32.u16|s32.s8|u32.u8|sat.u32.s16> $=, $h;
cvt.<s32.s8|s32.s16|sat.u32.s32|sat.s32.u32> $=, $r;
cvt.<u32.u64|sat.s32.s64|sat.u32.s64|sat.s32.u64> $=, $d;
cvt.<rni|rzi|rmi|rpi><|.ftz>.<s32|u32>.f32 $=, $f;
cvt.<rni|rzi|rmi|rpi>.<s32|u32>.<f64 $=, $g|f16 $=, $x>;
cvt.pack.sat.<u16.s32 $=, $r, $r|s16.s32 $=, $r, $r|u8.s32.b32 $=, $r, $r, $r|s4.s32.b32 $=, $r, $r, $r>;
mov.b32 $=, {$h, $h};
mov.b64 {t, $=}, $d;
mov.b32 t, $f; testp.notanumber.f32 q, t; selp.b32 $=, 0, t, q;
90 <add.u16x2|min.s16x2|max.u16x2|max.s16x2.relu|min.s32.relu> $=, $r, $r;
]]

forms.d = [[
<add|sub>.s64 $=, $d, $d;
add.s64 T, $d, $d; <add|sub>.s64 $=, T, $d;
shl.b64 T, $d, #40; <add|sub>.s64 $=, <$d, T|T, $d>;
cvt.<s64.s32|u64.u32> T, $r; shl.b64 T, T, #5; <add|sub>.s64 $=, $d, T;
<min|max|mul.lo|mul.hi>.<s64|u64> $=, $d, $d;
<mad.lo|mad.hi|sad>.<s64|u64> $=, $d, $d, $d;
mul.wide.<s32|u32> $=, $r, $r;
mad.wide.<s32|u32> $=, $r, $r, $d;
add.cc.u64 T, $d, $d; addc.u64 $=, T, $d;
mad.lo.cc.u64 T, $d, $d, $d; madc.hi.u64 $=, T, $d, $d;
cvt.u64.u32 T, $z; shl.b64 T, T, <0|0|13|31>; <div|rem>.<s64|u64> $=, $d, T;
<div|rem>.<s64|u64> $=, $d, <3|10|256|-7|0x100000001>;
<abs.s64|neg.s64|not.b64|cnot.b64|brev.b64> $=, $d;
<and|or|xor>.b64 $=, $d, $d;
<shl.b64|shr.u64|shr.s64> $=, $d, $n;
bfe.<s64|u64> $=, $d, <$o, #63|#63, $o>;
bfi.b64 $=, $d, $d, <$o|#63>, <$o|#63>;
selp.b64 $=, $d, $d, $p;
cvt.<s64.s32|u64.u32|s64.s8|sat.u64.s32> $=, $r;
cvt.<s64.s16|u64.u16> $=, $h;
cvt.<rni|rzi|rmi|rpi>.<s64|u64>.<f32 $=, $f|f64 $=, $g|f16 $=, $x>;
mov.b64 $=, {$r, $r};
mov.b64 T, $g; testp.notanumber.f64 q, T; selp.b64 $=, 0, T, q;
]]

-- Floats of 32 and 64 bits. Each names its rounding, so none is fused.
forms.f = [[
<add|sub|mul>.<rn|rn|rz|rm|rp><||.ftz><|||.sat>.f32 $=, $f, $f;
fma.<rn|rn|rz|rm|rp><||.ftz><|||.sat>.f32 $=, $f, $f, $f;
mul.rn.f32 t, $f, $f; mul.rn.f32 $=, t, <2.0|0.25|8.0|-0.5>;
div.<rn|rn|rz|rm|rp><|.ftz>.f32 $=, $f, $f;
<rcp|sqrt>.<rn|rn|rz|rm|rp><|.ftz>.f32 $=, $f;
<abs|neg><||.ftz>.f32 $=, $f;
<min|max><||.ftz>.f32 $=, $f, $f;
cvt.rn.f32.s32 t, $r; copysign.f32 $=, t, $f;
selp.f32 $=, $f, $f, $p;
set.<lt|leu|eq|ne|nan>.f32.<f32 $=, $f, $f|f64 $=, $g, $g>;
cvt.<rni|rzi|rmi|rpi|sat|rzi.ftz>.f32.f32 $=, $f;
cvt.<rn|rz|rm|rp>.f32.<s32 $=, $r|u32 $=, $r|s16 $=, $h|u8 $=, $h|s8 $=, $r|s64 $=, $d|u64 $=, $d>;
cvt.<rn|rz|rm|rp><|.ftz>.f32.f64 $=, $g;
cvt<||.sat>.f32.f16 $=, $x;
mov.b32 $=, $r;
80 <min|max>.NaN.f32 $=, $f, $f;
80 mov.b32 {s, w}, $b; cvt.f32.bf16 $=, <s|w>;
]]

forms.g = [[
<add|sub|mul>.<rn|rn|rz|rm|rp>.f64 $=, $g, $g;
fma.<rn|rn|rz|rm|rp>.f64 $=, $g, $g, $g;
div.<rn|rn|rz|rm|rp>.f64 $=, $g, $g;
<rcp|sqrt>.<rn|rn|rz|rm|rp>.f64 $=, $g;
<abs|neg>.f64 $=, $g;
<min|max>.f64 $=, $g, $g;
cvt.rn.f64.s32 T, $r; copysign.f64 $=, T, $g;
selp.f64 $=, $g, $g, $p;
cvt.<rni|rzi|rmi|rpi|sat>.f64.f64 $=, $g;
cvt.<rn|rz|rm|rp>.f64.<s32 $=, $r|u32 $=, $r|s16 $=, $h|s64 $=, $d|u64 $=, $d>;
cvt.f64.<f32 $=, $f|f16 $=, $x>;
mov.b64 $=, $d;
]]

-- An f16, a pair of them, and a pair of bf16.
forms.x = [[
<add|sub|mul>.rn<||.ftz><||.sat>.f16 $=, $x, $x;
fma.rn<||.ftz><||.sat>.f16 $=, $x, $x, $x;
<abs|neg>.f16 $=, $x;
selp.b16 $=, $x, $x, $p;
set.<lt|geu|eq|ne>.f16.f16 $=, $x, $x;
cvt.<rn|rz|rm|rp>.f16.<f32 $=, $f|f64 $=, $g|s16 $=, $h|u32 $=, $r|s64 $=, $d>;
cvt.<rni|rzi|rmi|rpi>.f16.f16 $=, $x;
mov.b32 <{s, $=}|{$=, s}>, $y;
mov.b16 $=, $h;
80 <min|max><|.NaN>.f16 $=, $x, $x;
80 fma.rn.relu.f16 $=, $x, $x, $x;
]]

forms.y = [[
<add|sub|mul>.rn<||.ftz><||.sat>.f16x2 $=, $y, $y;
fma.rn<||.ftz><||.sat>.f16x2 $=, $y, $y, $y;
<abs|neg>.f16x2 $=, $y;
set.<lt|geu|eq|ne>.f16x2.f16x2 $=, $y, $y;
mov.b32 $=, {$x, $x};
mov.b32 {s, w}, $y; mov.b32 $=, <{w, s}|{s, s}|{w, w}>;
80 <min|max><|.NaN>.f16x2 $=, $y, $y;
80 cvt.<rn|rz><|.relu>.f16x2.f32 $=, $f, $f;
89 cvt.rn.satfinite.<e4m3x2|e5m2x2>.f32 s, $f, $f; cvt.rn.f16x2.<e4m3x2|e5m2x2> $=, s;
]]

forms.b = [[
mov.b32 $=, $r;
80 fma.rn<|.relu>.bf16x2 $=, $b, $b, $b;
80 <abs|neg>.bf16x2 $=, $b;
80 <min|max><|.NaN>.bf16x2 $=, $b, $b;
80 cvt.<rn|rz><|.relu>.bf16x2.f32 $=, $f, $f;
90 <add|sub|mul>.rn.bf16x2 $=, $b, $b;
]]

forms.p = [[
setp.<lt|le|eq|ne|gt|ge>.<s32 $=, $r, $r|u32 $=, $r, $r|s16 $=, $h, $h|u16 $=, $h, $h>;
setp.<lt|le|eq|ne|gt|ge>.<s64|u64> $=, $d, $d;
setp.<lt|le|eq|ne|gt|ge>.<and|or|xor>.<s32 $=, $r, $r|u64 $=, $d, $d|f32 $=, $f, $f>, <|!>$p;
and.b32 t, $r, <1|2|3|0x80|0x10000>; setp.<eq|ne>.u32 $=, t, 0;
setp.<lt|le|eq|ne|gt|ge|ltu|leu|equ|neu|gtu|geu|num|nan>.<f32 $=, $f, $f|ftz.f32 $=, $f, $f|f64 $=, $g, $g>;
setp.<lt|le|eq|ne|gtu|geu|num|nan>.f16 $=, $x, $x;
testp.<finite|infinite|number|normal|subnormal>.<f32 $=, $f|f64 $=, $g>;
<and|or|xor>.pred $=, $p, $p;
not.pred $=, $p;
]]

-- No variable has these types: a count of bits, a bit of a word, and a divisor that is neither 0 nor -1.
forms.n = [[
mov.b32 $=, <#31|#31|#70>;
and.b32 $=, $r, <7|31|63|255>;
]]

forms.o = [[
<mov.b32 $=, #31|and.b32 $=, $r, 31>;
]]

forms.z = [[
mov.b32 t, $r; add.u32 u, t, 1; setp.lt.u32 q, u, 2; selp.b32 $=, 5, t, q;
and.b32 t, $r, <15|0xffff>; add.u32 $=, t, 1;
]]

return forms
