#pragma once

/// `scale(n, factor, x)` multiplies x[0] to x[n - 1], a thread for each; `table` is a variable.
inline constexpr const char* scale_ptx = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .global .align 4 .u32 table[3] = {7, 8, 9};

.visible .entry scale(.param .u32 n, .param .f32 factor, .param .u64 x)
{
  .reg .pred %p;
  .reg .b32 %r<2>;
  .reg .f32 %f<2>;
  .reg .b64 %rd<2>;
  mov.u32 %r0, %tid.x;
  ld.param.u32 %r1, [n];
  setp.ge.u32 %p, %r0, %r1;
  @%p bra done;  // Past the end.
  ld.param.u64 %rd0, [x];
  mad.wide.u32 %rd1, %r0, 4, %rd0;
  ld.f32 %f0, [%rd1];
  ld.param.f32 %f1, [factor];
  mul.f32 %f0, %f0, %f1;
  st.f32 [%rd1], %f0;
done:
  ret;
}
)";
