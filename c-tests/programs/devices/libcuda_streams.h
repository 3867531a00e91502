/* The stand-in driver's streams, and the copies and kernels on them. */
enum { EVENT_UNTIMED = 2, STACK_BYTES = 128 << 10, THREAD_STACK_BYTES = 16 << 20 };

struct event { unsigned flags; struct stream *stream; bool happened; double seconds; };
struct work {
  struct work *next, *next_kernel;
  char *to;
  const char *from;
  size_t length;
  int fill;
  struct event *event;
  struct function *function;
  void (*callback)(struct stream *, int, void *);
};
struct stream { struct context *context; struct work *first; bool is_polled, is_busy; };

/* Those that have stacks, which are the `length` bytes at `to`. */
static struct work *kernels;
static __thread struct stream default_stream;
static __thread const struct module *running_module;

/* Host code names variables directly, so a kernel finds the device's values in their place. */
static void swap_variables(const struct work *work, const struct context *context) {
  for (const struct variable *it = work->function->module->variables; it; it = it->next) {
    char *device = it->is_link ? *(char **)it->device : it->device;
    const struct block *block = it->host ? block_with(device, it->size, context) : NULL;
    /* A link outlasts its mapping, whose memory may have the kernel's arguments by now. */
    if (!block || (it->is_link && block->start == device && device == work->from)) continue;
    for (size_t at = 0; at < it->size; at++) {
      char byte = device[at];
      if (byte != it->host[at]) device[at] = it->host[at], it->host[at] = byte;
    }
  }
}

static void *run_body(void *argument) {
  const struct work *work = argument;
  running_module = work->function->module;
  if (work->function->body) work->function->body((void *)work->from);
  return NULL;
}

/* Does what GCC's device library does for `device(ancestor: 1)`, if a kernel is calling. */
bool mock_ask_host(void *region, size_t items, void *addresses, void *sizes, void *kinds) {
  if (!running_module) return false;
  struct request { void *region; size_t items; void *addresses, *sizes, *kinds; int device; };
  struct request *request = *(void **)variable_named(running_module, "__gomp_rev_offload_var")->device;
  request->device = *(int *)variable_named(running_module, "__gomp_additional_icvs")->device;
  request->items = items, request->addresses = addresses, request->sizes = sizes, request->kinds = kinds;
  __atomic_store_n(&request->region, region, __ATOMIC_RELEASE);
  while (__atomic_load_n(&request->region, __ATOMIC_ACQUIRE)) usleep(100);
  return true;
}

/* What the kernel keeps on its stack is in device memory. */
static void run_on_thread(struct work *work, struct context *context) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_mutex_lock(&mutex);
  char *stack = add_block(THREAD_STACK_BYTES, context)->start;
  pthread_mutex_unlock(&mutex);
  REQUIRE(!pthread_attr_init(&attributes) && !pthread_attr_setstack(&attributes, stack, THREAD_STACK_BYTES));
  REQUIRE(!pthread_create(&thread, &attributes, run_body, work) && !pthread_join(thread, NULL));
  pthread_attr_destroy(&attributes);
  remove_block(stack, context);
}

static void run_kernel(struct work *work, struct context *context) {
  swap_variables(work, context);
  if (fails("kernel")) context->fault = ILLEGAL_ADDRESS;
  else run_on_thread(work, context);
  swap_variables(work, context);
  LOCK();
  work->function->module->running--;
  count.in_flight--;
  struct work **link = &kernels;
  while (*link != work) link = &(*link)->next_kernel;
  *link = work->next_kernel;
}

static int run_until(struct stream *stream, const struct event *event) {
  for (struct work *work; !(event && event->happened) && (work = stream->first); free(work)) {
    stream->first = work->next;
    if (work->event) {
      struct timespec time;
      clock_gettime(CLOCK_MONOTONIC, &time);
      work->event->seconds = time.tv_sec + 1e-9 * time.tv_nsec;
      work->event->happened = true;
    } else if (work->function) run_kernel(work, stream->context);
    else if (work->callback) work->callback(stream, stream->context->fault, work->to);
    else if (work->from) memmove(work->to, work->from, work->length);
    else memset(work->to, work->fill, work->length);
  }
  return stream->context->fault;
}

static struct stream *checked(struct stream *stream) {
  if (!stream) (stream = &default_stream)->context = current();
  return REQUIRE(stream->context == current()), stream;
}

static struct work *append(struct stream *stream, struct work work) {
  struct work **end = &checked(stream)->first;
  while (*end) end = &(*end)->next;
  *(*end = malloc(sizeof work)) = work;
  return *end;
}

static int submit(struct stream *stream, struct work work) {
  return append(stream, work), current()->fault;
}

int cuStreamCreate(struct stream **stream, unsigned flags) {
  REQUIRE(flags <= 1);
  return (*stream = calloc(1, sizeof **stream))->context = current(), OK;
}

int cuStreamSynchronize(struct stream *stream) { return run_until(checked(stream), NULL); }

int cuCtxSynchronize(void) { return cuStreamSynchronize(NULL); }
int cuStreamDestroy_v2(struct stream *stream) { return run_until(stream, NULL), free(stream), OK; }

static void *run_polled(void *argument) {
  struct stream *stream = argument;
  run_until(stream, NULL);
  return __atomic_store_n(&stream->is_busy, false, __ATOMIC_RELEASE), NULL;
}

/* A plugin serves the default stream's kernel between its queries, so that runs meanwhile. */
int cuStreamQuery(struct stream *stream) {
  if (stream) return cuStreamSynchronize(stream);
  pthread_t thread;
  if (!default_stream.is_polled) {
    default_stream.is_polled = default_stream.is_busy = true;
    REQUIRE(!pthread_create(&thread, NULL, run_polled, checked(NULL)) && !pthread_detach(thread));
  }
  if (__atomic_load_n(&default_stream.is_busy, __ATOMIC_ACQUIRE)) return NOT_READY;
  return default_stream.is_polled = false, current()->fault;
}

int cuStreamAddCallback(struct stream *stream, void (*callback)(struct stream *, int, void *),
                        void *data, unsigned flags) {
  return REQUIRE(flags == 0), submit(stream, (struct work){.callback = callback, .to = data});
}

static bool is_on_side(const char *start, size_t length, bool on_device) {
  LOCK();
  const struct block *block = block_with(start, length, current());
  return on_device ? block != NULL : !block || block->is_managed;
}

static int copy(char *to, bool to_device, const char *from, bool from_device, size_t length,
                struct stream *stream) {
  if (length == 0) return OK;
  if (!is_on_side(to, length, to_device) || !is_on_side(from, length, from_device)) return INVALID_VALUE;
  return submit(stream, (struct work){.to = to, .from = from, .length = length});
}

int cuMemcpyHtoDAsync_v2(char *to, const void *from, size_t length, struct stream *stream) {
  __atomic_fetch_add(&count.uploads, 1, __ATOMIC_RELAXED);
  return copy(to, true, from, false, length, stream);
}
int cuMemcpyDtoHAsync_v2(void *to, char *from, size_t length, struct stream *stream) {
  return copy(to, false, from, true, length, stream);
}
int cuMemcpyDtoDAsync_v2(char *to, char *from, size_t length, struct stream *stream) {
  return copy(to, true, from, true, length, stream) ?: stream ? OK : cuCtxSynchronize();
}
int cuMemsetD8Async(char *to, unsigned char fill, size_t length, struct stream *stream) {
  if (!is_on_side(to, length, true)) return INVALID_VALUE;
  return submit(stream, (struct work){.to = to, .fill = fill, .length = length});
}

int cuMemcpyHtoD_v2(char *to, const void *from, size_t length) {
  return cuMemcpyHtoDAsync_v2(to, from, length, NULL) ?: cuCtxSynchronize();
}
int cuMemcpyDtoH_v2(void *to, char *from, size_t length) {
  return cuMemcpyDtoHAsync_v2(to, from, length, NULL) ?: cuCtxSynchronize();
}
int cuMemsetD8_v2(char *to, unsigned char fill, size_t length) {
  return cuMemsetD8Async(to, fill, length, NULL) ?: cuCtxSynchronize();
}

int cuEventCreate(struct event **event, unsigned flags) {
  REQUIRE(current() && flags < 4);
  return (*event = calloc(1, sizeof **event))->flags = flags, OK;
}

int cuEventRecord(struct event *event, struct stream *stream) {
  event->stream = stream;
  event->happened = false;
  return submit(stream, (struct work){.event = event});
}

int cuEventSynchronize(struct event *event) { return run_until(event->stream, event); }
int cuEventQuery(struct event *event) { return cuEventSynchronize(event); }
int cuEventDestroy_v2(struct event *event) {
  if (event->stream) cuEventSynchronize(event);
  return free(event), OK;
}
int cuStreamWaitEvent(struct stream *stream, struct event *event, unsigned flags) {
  return REQUIRE(checked(stream) && flags == 0), cuEventSynchronize(event);
}

int cuEventElapsedTime(float *milliseconds, struct event *start, struct event *end) {
  REQUIRE(start->happened && end->happened && !((start->flags | end->flags) & EVENT_UNTIMED));
  return *milliseconds = 1e3 * (end->seconds - start->seconds), OK;
}

/* With what the host has told GCC's device library. */
static void note_launch(const struct function *function, const unsigned shape[4]) {
  const struct variable *icvs = variable_named(function->module, "__gomp_additional_icvs")
                                    ?: variable_named(function->module, "__gomp_device_num");
  int values[4] = {0};
  if (icvs && function->body) memcpy(values, icvs->device, icvs->size);
  note("launch %s on %d: %u teams, %u lanes, %u warps, %u shared bytes, device %d, limits %d %d",
       function->name, current()->device, shape[0], shape[1], shape[2], shape[3], values[0], values[2], values[3]);
}

int cuLaunchKernel(struct function *function, unsigned teams, unsigned grid_y, unsigned grid_z,
                   unsigned lanes, unsigned warps, unsigned block_z, unsigned shared_bytes,
                   struct stream *stream, void **parameters, void **extra) {
  LOCK();
  REQUIRE(teams > 0 && grid_y == 1 && grid_z == 1 && block_z == 1 && !(parameters && extra));
  REQUIRE(warps > 0 && lanes * warps <= 512);
  note_launch(function, (unsigned[]){teams, lanes, warps, shared_bytes});
  struct work work = {.function = function, .next_kernel = kernels};
  char **buffer = extra ? (REQUIRE(extra[0] == (void *)1), extra[1]) : NULL;
#define PARAMETER(index) (extra ? buffer[index] : *(char **)parameters[index])
  if (function->body) work.from = PARAMETER(0);
  REQUIRE(!work.from || setting("MOCK_PAGEABLE", 0) || is_on_side(work.from, sizeof(void *), true));
  if (function->takes_stacks) {
    work.to = PARAMETER(1), work.length = (size_t)teams * warps * STACK_BYTES;
    REQUIRE(lanes == 32 && (size_t)PARAMETER(2) == STACK_BYTES && is_on_side(work.to, work.length, true));
    for (const struct work *it = kernels; it; it = it->next_kernel)
      REQUIRE(it->to + it->length <= work.to || work.to + work.length <= it->to);
    /* GCC's device library keeps these in variables that all kernels of a module share. */
    int *grid = function->module->grid;
    REQUIRE(!function->module->running || (grid[0] == (int)teams && grid[1] == (int)warps));
    grid[0] = teams, grid[1] = warps;
  }
  function->module->running++;
  count.launches += function->body != NULL;
  if (++count.in_flight > count.most_in_flight) count.most_in_flight = count.in_flight;
  kernels = append(stream, work);
  return current()->fault;
}
