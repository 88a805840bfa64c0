#pragma once

// The structs behind the vendors' handle types, so that no public header needs a vendor header.
/// @cond
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraphExec_st;
struct CUmod_st;
struct CUstream_st;
struct cublasContext;
struct cudnnContext;
struct ncclComm;
/// @endcond
