// Stream capture, and the calls that ruin it.
#pragma once

#include "emulator/model/stream.hpp"

namespace cudaxx::emulator {

CUstreamCaptureMode& thread_capture_mode();

/// Captures into a new graph, or else into `graph` after those of its nodes.
void begin_capture(const StreamPtr& stream, CUstreamCaptureMode mode, std::shared_ptr<Graph> graph = nullptr,
                   Frontier after = {});

/// Once it is the right stream and thread, the capture ends even if this fails. Its graph is then destroyed, whoever
/// made it.
std::shared_ptr<Graph> end_capture(const StreamPtr& stream);

CUstreamCaptureStatus capture_status(const StreamPtr& stream);

void add_node(Stream& stream, Work work);

/// Makes the stream's next node come after those, and no others.
void set_frontier(Stream& stream, Frontier after);

/// Makes `stream` wait for a point in a capture, joining that capture if it is in none.
void join_capture(const StreamPtr& stream, const std::shared_ptr<Capture>& capture, const Frontier& point);

/// The stream is going away: its capture ends if it is the origin.
void abandon_capture(Stream& stream);

/// Fails, and ruins the capture, if the stream is in one.
void require_not_capturing(const Stream& stream);

/// For a call that capture cannot record: fails, and ruins the captures, that the capture modes protect from it.
void require_capture_safe();

/// Ruins every capture in the context, whatever its mode or thread. Returns whether there was one.
bool ruin_captures(const Context& context);

}  // namespace cudaxx::emulator
