// Streams, events and graphs. Work runs only when the host waits for it, and vector
// clocks find two streams that use one allocation with no event between them.

#include <algorithm>
#include <deque>
#include <thread>

#include "standin.h"

namespace standin {
namespace {

struct Graph : Object {
  std::vector<Work> nodes;
  bool invalidated = false;
  const char *kind() const override { return "a graph"; }
};

struct Executable : Object {
  std::vector<Work> nodes;
  const char *kind() const override { return "an executable graph"; }
};

int streams_made;

struct Stream : Object {
  const int number = ++streams_made;
  const std::thread::id owner = std::this_thread::get_id();
  Clock clock;
  std::deque<Work> queue;
  uint64_t done = 0;
  std::shared_ptr<Graph> capture;
  const char *kind() const override { return "a stream"; }

  void run_until(uint64_t count) {
    for (; done < count; done++) {
      queue.front().run();
      queue.pop_front();
    }
  }
};

// An event that was never recorded has no stream, and counts as done.
struct Event : Object {
  std::shared_ptr<Stream> stream;
  Clock clock;
  const char *kind() const override { return "an event"; }
};

Clock host;
thread_local Stream *capturing;

void merge(Clock &into, const Clock &other) {
  for (auto [stream, count] : other) into[stream] = std::max(into[stream], count);
}

bool covers(const Clock &clock, const Clock &work) {
  return std::all_of(work.begin(), work.end(), [&](auto entry) {
    auto known = clock.find(entry.first);
    return known != clock.end() && known->second >= entry.second;
  });
}

// CUDA lets any thread use a stream. worldtick promises to use only the worker's.
std::shared_ptr<Stream> own(CUstream handle) {
  if (!handle) violation("the default stream is not to be used");
  auto stream = find<Stream>(handle);
  if (stream->owner != std::this_thread::get_id()) violation("wrong thread for this stream");
  return stream;
}

CUresult wait_for(Stream &stream, Clock clock) {
  stream.run_until(clock[stream.number]);
  merge(host, clock);
  return CUDA_SUCCESS;
}

template <class T>
CUresult destroy(const char *name, const void *handle) {
  return call(name, ALWAYS_ACTS, [&] {
    objects.erase(find<T>(handle).get());
    return CUDA_SUCCESS;
  });
}

}  // namespace

bool this_thread_captures() { return capturing; }
bool host_has_seen(const Clock &work) { return covers(host, work); }

void invalidate_capture() {
  if (capturing) capturing->capture->invalidated = true;
}

CUresult enqueue(CUstream handle, Work work) {
  auto stream = own(handle);
  if (stream->capture) {
    stream->capture->nodes.push_back(work);
    return stream->capture->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
  }
  const uint64_t position = ++stream->clock[stream->number];
  for (auto &[memory, writes] : work.uses) {
    if (memory->freed) violation("%s uses freed memory", work.name.c_str());
    auto ordered = [&](const Clock &others) {
      return std::all_of(others.begin(), others.end(), [&](auto one) { return covers(stream->clock, {one}) || covers(host, {one}); });
    };
    if (!ordered(memory->writes) || (writes && !ordered(memory->reads))) {
      violation("%s races with another stream over %s", work.name.c_str(), memory->kind());
    }
    (writes ? memory->writes : memory->reads)[stream->number] = position;
  }
  stream->queue.push_back(std::move(work));
  return CUDA_SUCCESS;
}

}  // namespace standin

using namespace standin;

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  return call(__func__, 0, [&] {
    if (flags != CU_STREAM_NON_BLOCKING) violation("only non-blocking streams are modelled");
    return create(stream, std::make_shared<Stream>());
  });
}

CUresult cuStreamDestroy(CUstream stream) { return destroy<Stream>(__func__, stream); }

CUresult cuStreamSynchronize(CUstream handle) {
  return call(__func__, ALWAYS_ACTS, [&] {
    auto stream = own(handle);
    return wait_for(*stream, stream->clock);
  });
}

// This waits for what the event holds now, whatever is recorded in it later.
CUresult cuStreamWaitEvent(CUstream handle, CUevent event_handle, unsigned flags) {
  return call(__func__, 0, [&] {
    if (flags != CU_EVENT_WAIT_DEFAULT) return CUDA_ERROR_INVALID_VALUE;
    auto event = find<Event>(event_handle);
    merge(own(handle)->clock, event->clock);
    auto source = event->stream;
    const uint64_t count = source ? event->clock[source->number] : 0;
    return enqueue(handle, {"a wait", {}, [=] { source ? source->run_until(count) : void(); }});
  });
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return call(__func__, 0, [&] {
    if (flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) return CUDA_ERROR_INVALID_VALUE;
    return create(event, std::make_shared<Event>());
  });
}

CUresult cuEventDestroy(CUevent event) { return destroy<Event>(__func__, event); }

CUresult cuEventRecord(CUevent handle, CUstream stream) {
  return call(__func__, 0, [&] {
    auto event = find<Event>(handle);
    event->stream = own(stream);
    event->clock = event->stream->clock;
    return CUDA_SUCCESS;
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  return call(__func__, 0, [&] {
    auto event = find<Event>(handle);
    return event->stream ? wait_for(*event->stream, event->clock) : CUDA_SUCCESS;
  });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return call(__func__, 0, [&] {
    if (mode != CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) violation("only thread-local capture is modelled");
    capturing = own(handle).get();
    capturing->capture = std::make_shared<Graph>();
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
  return call(__func__, CAPTURABLE | ALWAYS_ACTS, [&] {
    auto captured = std::move(own(handle)->capture);
    if (!captured) violation("the stream is not capturing");
    capturing = nullptr, *graph = nullptr;
    return captured->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : create(graph, captured);
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph graph, unsigned long long flags) {
  return call(__func__, 0, [&] {
    if (flags != 0) violation("flags are not modelled");
    auto executable = std::make_shared<Executable>();
    executable->nodes = find<Graph>(graph)->nodes;
    return create(handle, executable);
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return call(__func__, 0, [&] {
    own(stream);
    for (const Work &node : find<Executable>(executable)->nodes) enqueue(stream, node);
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphDestroy(CUgraph graph) { return destroy<Graph>(__func__, graph); }
CUresult cuGraphExecDestroy(CUgraphExec executable) { return destroy<Executable>(__func__, executable); }
