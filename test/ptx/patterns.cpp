// The forms that are compared bit for bit.

#include "ptx/form.hpp"

namespace ptx_test {
namespace {

using Patterns = std::vector<Pattern>;

const std::string integers = ".{s16,u16,s32,u32,s64,u64}";
const std::string any_integer = ".{s8,u8,s16,u16,s32,u32,s64,u64}";
const std::string words = ".{s32,u32,s64,u64}";
const std::string bits = ".{b16,b32,b64}";
const std::string rounded = ".{rn,rz,rm,rp}";
const std::string to_whole = ".{rni,rzi,rmi,rpi}";
const std::string float_comparisons = ".{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}";

/// Reads the carry flag into `%extra`.
const std::string carry_out = "; addc.u32 %w5, 0, 0; cvt.u64.u32 %extra, %w5";
const std::string second_predicate = "; selp.b64 %extra, 1, 0, %p5";

Patterns integer_patterns() {
  return {
      {"{add,sub,min,max,div,rem}" + integers, "$ $ $"},
      {"{add,sub}.sat.s32", "$ $ $"},
      {"{add,min,max}.{s16x2,u16x2}", "b32 b32 b32"},
      {"{min,max}.relu.{s16x2,s32}", "b32 b32 b32"},
      {"mul.{lo,hi}" + integers, "$ $ $"},
      {"mad.{lo,hi}" + integers, "$ $ $ $"},
      {"mad.hi.sat.s32", "$ $ $ $"},
      {"mul.wide.{s16,u16}", "b32 $ $"},
      {"mul.wide.{s32,u32}", "b64 $ $"},
      {"mad.wide.{s16,u16}", "b32 $ $ b32"},
      {"mad.wide.{s32,u32}", "b64 $ $ b64"},
      {"mul24.{lo,hi}.{s32,u32}", "$ $ $"},
      {"mad24.{lo.s32,lo.u32,hi.s32,hi.u32,hi.sat.s32}", "$ $ $ $"},
      {"sad" + integers, "$ $ $ $"},
      {"{abs,neg}.{s16,s32,s64}", "$ $"},
      {"{dp4a,dp2a.lo,dp2a.hi}.{s32,u32}.{s32,u32}", "b32 b32 b32 b32"},
      {"add.cc" + words, "$ $ $", "# @0, @1, @2" + carry_out},
      {"sub.cc" + words, "$ $ $", "# @0, @1, @2; subc.u32 %w5, 0, 0; cvt.u64.u32 %extra, %w5"},
      {"addc.cc" + words, "$ $ $ b32", "add.cc.u32 %w5, @3, @3; # @0, @1, @2" + carry_out},
      {"subc.cc" + words, "$ $ $ s32",
       "sub.cc.u32 %w5, 0x80000000, @3; # @0, @1, @2; subc.u32 %w5, 0, 0; cvt.u64.u32 %extra, %w5"},
      {"{mad,madc}.{lo,hi}.cc" + words, "$ $ $ $ b32", "add.cc.u32 %w5, @4, @4; # @0, @1, @2, @3" + carry_out},
      {"{vadd,vsub,vavrg,vabsdiff,vmin,vmax}{2,4}.{s32,u32}.{s32,u32}.{s32,u32}{,.sat,.add}", "b32 b32 b32 b32"},
      {"vset{2,4}.{s32,u32}.{s32,u32}.{eq,ne,lt,le,gt,ge}{,.add}", "b32 b32 b32 b32"},
      {"{vshl,vshr}.u32.u32.u32.{clamp,wrap}.add", "b32 b32 count b32"},
  };
}

Patterns bit_patterns() {
  return {
      {"{and,or,xor}.{pred,b16,b32,b64}", "$ $ $"},
      {"{not,mov}.{pred,b16,b32,b64}", "$ $"},
      {"cnot" + bits, "$ $"},
      {"shl" + bits, "$ $ count"},
      {"shr.{b16,b32,b64,s16,u16,s32,u32,s64,u64}", "$ $ count"},
      {"shf.{l,r}.{clamp,wrap}.b32", "$ $ $ count"},
      {"{popc,clz}.{b32,b64}", "u32 $"},
      {"brev.{b32,b64}", "$ $"},
      {"bfind{,.shiftamt}" + words, "u32 $"},
      {"bfe" + words, "$ $ count count"},
      {"bfi.{b32,b64}", "$ $ $ count count"},
      {"bmsk.{clamp,wrap}.b32", "$ count count"},
      {"szext.{clamp,wrap}.{s32,u32}", "$ $ count"},
      {"fns.b32", "$ $ lane lane", "sub.s32 @3, @3, 16; shr.s32 @3, @3, 1; # @0, @1, @2, @3"},
      {"prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}", "b32 b32 b32 b32"},
      {"lop3.b32", "$ $ $ $", "# %w5, @1, @2, @3, 0x96; # @0, %w5, @2, @3, 0xca"},
      {"mov.b64", "$ b32 b16 b16",
       "mov.b32 %w5, {@2, @3}; # @0, {@1, %w5}; # {%h4, _, %h5, %h6}, @0; # %extra, {%h6, %h5, %h4, %h4}"},
  };
}

Patterns comparison_patterns() {
  const std::string combined = "# @0|%p5, @1, @2, !@3" + second_predicate;
  return {
      {"setp.{eq,ne,lt,le,gt,ge}" + integers, "pred $ $"},
      {"setp.{lo,ls,hi,hs}.{u16,u32,u64}", "pred $ $"},
      {"setp.{eq,ne}" + bits, "pred $ $"},
      {"setp" + float_comparisons + ".{f32,ftz.f32,f64,f16,ftz.f16,bf16}", "pred $ $"},
      {"setp" + float_comparisons + ".{f16x2,bf16x2}", "pred $ $", "# @0|%p5, @1, @2" + second_predicate},
      {"setp.lt.{and,or,xor}.{s32,u64,f32,f16x2}", "pred $ $ pred", combined},
      {"set.{eq,lt,ge}.{u32,s32,f32}.{s16,u32,s64,f32,f64}", "^ $ $"},
      {"set.{gt,neu}.{and,or,xor}.{u32,f32}.f32", "^ $ $ pred"},
      {"set.{eq,ltu}.{f16.f16,u16.f16,u32.f16,f16.f32,bf16.f32,u32.bf16,f16x2.f16x2,u32.f16x2,bf16x2.bf16x2,u32."
       "bf16x2}",
       "^ $ $"},
      {"selp.{b16,u32,s64,f32,f64}", "$ $ $ pred"},
      {"slct.{b16,u32,f64}.{s32,f32}", "^ ^ ^ $"},
      {"slct.ftz.u32.f32", "^ ^ ^ $"},
      {"testp.{finite,infinite,number,notanumber,normal,subnormal}.{f32,f64}", "pred $"},
  };
}

Patterns float_patterns() {
  const std::string halves = "{,.ftz}{,.sat}.{f16,f16x2}";
  return {
      {"{add,sub,mul}{,.rn,.rz,.rm,.rp}{,.ftz}{,.sat}.f32", "$ $ $"},
      {"{add,sub,mul}{,.rn,.rz,.rm,.rp}.f64", "$ $ $"},
      {"{fma,mad}" + rounded + "{,.ftz}{,.sat}.f32", "$ $ $ $"},
      {"{fma,mad}" + rounded + ".f64", "$ $ $ $"},
      {"div" + rounded + ".{f32,ftz.f32,f64}", "$ $ $"},
      {"{rcp,sqrt}" + rounded + ".{f32,ftz.f32,f64}", "$ $"},
      {"{abs,neg}.{f32,ftz.f32,f64,f16,ftz.f16,f16x2,bf16,bf16x2}", "$ $"},
      {"copysign.{f32,f64}", "$ $ $"},
      {"{min,max}{,.ftz}{,.NaN}{,.xorsign.abs}.{f32,f16,f16x2}", "$ $ $"},
      {"{min,max}{,.NaN}{,.xorsign.abs}.{bf16,bf16x2}", "$ $ $"},
      {"{min,max}.f64", "$ $ $"},
      {"{add,sub,mul}" + halves, "$ $ $"},
      {"{add,sub,mul}.{bf16,bf16x2}", "$ $ $"},
      {"fma.rn{,.ftz}{,.sat,.relu}.{f16,f16x2}", "$ $ $ $"},
      {"fma.rn{,.relu}.{bf16,bf16x2}", "$ $ $ $"},
  };
}

Patterns conversion_patterns() {
  return {
      {"cvt" + any_integer + any_integer, "^ $"},
      {"cvt.sat.{s8,u8}.{s16,u16,s32,u32,s64,u64}", "^ $"},
      {"cvt.sat.{s16,u16}" + words, "^ $"},
      {"cvt.sat.{s32.s64,u32.s64,s32.u64,u32.u64,u32.s32,s32.u32,u64.s64,s64.u64,u64.s32}", "^ $"},
      {"cvt" + rounded + ".{f16,f32,f64}" + any_integer, "^ $"},
      {"cvt" + rounded + ".bf16" + integers, "^ $"},
      {"cvt" + to_whole + any_integer + ".{f16,f32,f64}", "^ $"},
      {"cvt" + to_whole + integers + ".bf16", "^ $"},
      {"cvt" + to_whole + ".ftz" + words + ".f32", "^ $"},
      {"cvt" + to_whole + ".{f16.f16,bf16.bf16,f32.f32,ftz.f32.f32,f64.f64}", "^ $"},
      {"cvt" + rounded + "{,.ftz}{,.sat}.{f16.f32,f32.f64}", "^ $"},
      {"cvt" + rounded + ".{f16.f64,bf16.f32,bf16.f64,bf16.f16,f16.bf16}", "^ $"},
      {"cvt{,.ftz}{,.sat}.{f32.f32,f64.f32,f32.f16}", "^ $"},
      {"cvt.{f64.f16,f32.bf16,f64.bf16,sat.f64.f64}", "^ $"},
      {"cvt.{rn,rz}{,.relu}{,.satfinite}.{f16,bf16}.f32", "^ $"},
      {"cvt.{rn,rz}{,.relu}{,.satfinite}.{f16x2,bf16x2}.f32", "^ $ $"},
      {"cvt.{rna,rna.satfinite,rn,rz,rn.relu}.tf32.f32", "b32 $"},
      {"cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.f32", "^ $ $"},
      {"cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.f16x2", "^ $"},
      {"cvt.rn{,.relu}.f16x2.{e4m3x2,e5m2x2}", "^ $"},
      {"cvt.pack.sat.{u16,s16}.s32", "b32 $ $"},
      {"cvt.pack.sat.{u8,s8,u4,s4,u2,s2}.s32.b32", "$ s32 s32 $"},
  };
}

Patterns memory_patterns() {
  const auto update = [](const std::string& place, const std::string& instruction) {
    const std::string space = place == "cell" ? ".shared" : ".global";
    // The operand is loaded again as 32 bits. Given the low half of a 64-bit register, ptxas 13.0 takes the second
    // element of a shared f16x2 or bf16x2 atomic from the high half.
    return "ld.volatile.global.b32 %w2, [%row+24]; st" + space + ".b64 [" + place + "], %x1; " + instruction + "; ld" +
           space + ".b64 %extra, [" + place + "]";
  };
  Patterns patterns{
      {"ld{,.global,.global.nc,.global.cg,.volatile.global,.acquire.gpu}.{b8,s8,u8,s16,u16,s32,u32,b64}", "b64 b64",
       "# @0, [%row+16]"},
      {"ld.global.v4.{s8,u16,s32}", "b64 b64 b64",
       "# {%w4, %w5, %w6, %w7}, [%row+16]; mov.b64 @0, {%w4, %w5}; mov.b64 %extra, {%w6, %w7}"},
      {"st{,.global,.global.wt,.relaxed.sys}.{b8,s16,u32,b64}", "b64 b64 b64",
       update("%row", "# [%row], @2; mov.b64 @0, 0")},
      {"st.shared.v2.{b8,b16,b32}", "b32 b64 b32 b32", update("cell", "# [cell], {@2, @3}; mov.b32 @0, 0")},
      {"cp.async.{ca,cg}.shared.global", "b64 b64 b64 lane",
       "min.u32 @3, @3, 16; # [cell], [%row+16], 16, @3; cp.async.wait_all; ld.shared.v2.b64 {@0, %extra}, [cell]"},
  };
  const auto add_atomics = [&](const std::string& space, const std::string& place) {
    const std::string operations =
        ".{add.u32,add.s32,add.u64,inc.u32,dec.u32,min.s32,min.u32,min.s64,min.u64,max.s32,max.u32,max.s64,max.u64,and."
        "b32,and.b64,or.b32,or.b64,xor.b32,xor.b64,add.f32,add.f64,add.noftz.f16,add.noftz.f16x2,add.noftz.bf16,add."
        "noftz.bf16x2}";
    patterns.insert(patterns.end(),
                    {{"atom" + space + operations, "$ $ $", update(place, "# @0, [" + place + "], @2")},
                     {"red" + space + operations, "b32 $ $", update(place, "# [" + place + "], @2; mov.b32 @0, 0")},
                     {"atom" + space + ".exch.{b32,b64}", "$ $ $", update(place, "# @0, [" + place + "], @2")},
                     {"atom" + space + ".cas" + bits, "$ $ $ $", update(place, "# @0, [" + place + "], @2, @3")}});
  };
  add_atomics(".global", "%row");
  add_atomics(".shared", "cell");
  return patterns;
}

Patterns collective_patterns() {
  // The halves of a warp act apart.
  const std::string half_mask = "mov.u32 %w6, %laneid; and.b32 %w6, %w6, 16; shl.b32 %w6, 0xffff, %w6; ";
  const std::string few_values = "and.b64 %x1, %x1, 0x100000001; and.b32 %w1, %w1, 3; ";
  return {
      {"shfl.sync.{up,down,bfly,idx}.b32", "$ $ count b32", "# @0|%p5, @1, @2, @3, -1" + second_predicate},
      {"vote.sync.{all,any,uni}.pred", "$ b32 u32", half_mask + "setp.gt.u32 %p1, @2, 2; # @0, !%p1, %w6"},
      {"vote.sync.ballot.b32", "$ pred", "# @0, @1, -1"},
      {"match.any.sync.{b32,b64}", "b32 $", few_values + half_mask + "# @0, @1, %w6"},
      {"match.all.sync.{b32,b64}", "b32 b32 $", half_mask + "# @0|%p5, @2, %w6" + second_predicate},
      {"redux.sync.{add.s32,add.u32,min.s32,min.u32,max.s32,max.u32,and.b32,or.b32,xor.b32}", "$ $",
       half_mask + "# @0, @1, %w6"},
      {"elect.sync", "b32", half_mask + "# @0|%p5, %w6; selp.b32 @0, @0, 0, %p5" + second_predicate},
      {"activemask.b32", "$"},
      {"{bar,barrier}.red.popc.u32", "$ pred", "# @0, 0, @1"},
      {"bar.red.{and,or}.pred", "$ b32 u32", "setp.gt.u32 %p1, @2, 9; # @0, 1, 128, %p1"},
      {"mov.u32", "$",
       "# %w4, %lanemask_lt; # %w5, %lanemask_ge; # %w6, %lanemask_gt; # %w7, %lanemask_le; mov.b64 %extra, {%w4, "
       "%w6}; # @0, %lanemask_eq; mad.lo.u32 @0, %w5, %w7, @0"},
  };
}

}  // namespace

const std::vector<Pattern>& exact_patterns() {
  static const Patterns all = [] {
    Patterns joined;
    for (const Patterns& part : {integer_patterns(), bit_patterns(), comparison_patterns(), float_patterns(),
                                 conversion_patterns(), memory_patterns(), collective_patterns()}) {
      joined.insert(joined.end(), part.begin(), part.end());
    }
    return joined;
  }();
  return all;
}

}  // namespace ptx_test
