// Enqueuing work on streams, and waiting for it.
#pragma once

#include "emulator/model/capture.hpp"
#include "emulator/model/current_context.hpp"

namespace cudaxx::emulator {

/// A stream of `context` that is not in the table of handles.
StreamPtr make_stream(const std::shared_ptr<Context>& context, bool blocking);

/// Runs what is left on a stream, without the host having waited for it, and takes the stream out of its context.
void retire_stream(const StreamPtr& stream);

/// Runs all that is left on the streams of a context that is going, and forgets them.
void retire_streams(const Context& context);

/// Runs all that is queued in the context, without the host having waited for it.
void run_queued_work(const Context& context);

/// Whether the current call came by a name that ends in `_ptsz` or `_ptds`.
bool& null_stream_is_per_thread();

/// The stream behind a handle. The null, legacy and per-thread handles mean those of the current context.
StreamPtr find_stream(CUstream handle);

/// As `find_stream`, but fails in a lost context.
StreamPtr healthy_stream(CUstream handle);

/// Queues work, or adds it to the stream's capture.
void enqueue(const StreamPtr& stream, Work work);

Work host_work(const CUDA_HOST_NODE_PARAMS& call);

/// A callback runs even in a lost context, and is told the status. No graph can hold one.
void enqueue_callback(const StreamPtr& stream, std::function<void(CUresult)> callback);

/// Orders the stream's later work after `work`.
void enqueue_wait(const StreamPtr& stream, const Clock& work);

/// Everything enqueued on the stream so far, and all that it waits for.
Clock position(const StreamPtr& stream);

/// The host waits; these fail if the device is lost by then.
void wait_for(const Clock& work, int device);
void wait_for(const StreamPtr& stream);
void wait_for(Context& context);

}  // namespace cudaxx::emulator
