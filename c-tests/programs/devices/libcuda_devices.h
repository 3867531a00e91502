/* The stand-in driver's devices, contexts and memory. */
enum { MOST_BLOCKS = 1 << 16 };

struct context { int device, fault; size_t used; bool is_destroyed; };
struct block { char *start; size_t size; struct context *context; bool is_managed; };

static pid_t initialized_in;
static bool is_shut_down;
static struct block blocks[MOST_BLOCKS], *blocks_end = blocks;
static __thread struct context *pushed[8];
static __thread int depth;

static struct context *current(void) {
  REQUIRE(depth > 0 && !pushed[depth - 1]->is_destroyed && !is_shut_down);
  return REQUIRE(initialized_in == getpid()), pushed[depth - 1];
}

static void shut_down(void) { is_shut_down = true; }

int cuInit(unsigned flags) {
  REQUIRE(flags == 0 && (!initialized_in || initialized_in == getpid()));
  if (!initialized_in) {
    initialized_in = getpid();
    atexit(shut_down);
    if (getenv("MOCK_SIGNAL")) raise(SIGUSR1);
  }
  return fails("init") ? DRIVER_MISMATCH : setting("MOCK_GPUS", 1) ? OK : NO_DEVICE;
}

int cuDriverGetVersion(int *version) { return *version = 12040, OK; }
int cuDeviceGetCount(int *gpus) { return *gpus = setting("MOCK_GPUS", 1), OK; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, OK; }
int cuDeviceGetName(char *name, int size, int device) {
  return snprintf(name, size, "Mock GPU %d", device), OK;
}
int cuDeviceGetUuid_v2(char uuid[16], int device) { return memset(uuid, 0xa0 + device, 16), OK; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) {
  return (void)device, *bytes = setting("MOCK_BYTES", 1L << 30), OK;
}
int cuGetErrorString(int error, const char **text) {
  return *text = error == NO_DEVICE ? "no CUDA-capable device is detected" : "mock error", OK;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  static const int values[] = {
      [1] = 1024, [10] = 32, [12] = 65536, [13] = 1500000, [15] = 1, [16] = 2, [19] = 1, [31] = 1,
      [39] = 2048, [40] = 1, [41] = 1, [75] = 9, [76] = 1, [82] = 65536, [88] = 0};
  bool may_be_zero = attribute == 18 || attribute == 20 || attribute == 88;
  REQUIRE(device < setting("MOCK_GPUS", 1) && attribute <= 88 && (values[attribute] || may_be_zero));
  return *value = attribute == 88 ? setting("MOCK_PAGEABLE", 0) : values[attribute], OK;
}

int cuDevicePrimaryCtxRetain(struct context **context, int device) {
  static struct context primary[8];
  return primary[device].device = device, *context = &primary[device], OK;
}
int cuCtxPushCurrent_v2(struct context *context) {
  REQUIRE(context && depth < 8);
  return pushed[depth++] = context, OK;
}
int cuCtxPopCurrent_v2(struct context **context) {
  return REQUIRE(depth > 0), *context = pushed[--depth], OK;
}
int cuCtxSetCurrent(struct context *context) {
  return depth -= depth > 0, cuCtxPushCurrent_v2(context);
}
int cuCtxGetCurrent(struct context **context) { return *context = depth ? current() : NULL, OK; }
int cuCtxGetDevice(int *device) {
  return depth ? (*device = current()->device, OK) : INVALID_CONTEXT;
}
int cuCtxCreate_v2(struct context **context, unsigned flags, int device) {
  note("create a context on %d with flags %u", device, flags);
  (*context = calloc(1, sizeof **context))->device = device;
  return cuCtxPushCurrent_v2(*context);
}
int cuCtxDestroy_v2(struct context *context) {
  note("destroy the context on %d", current()->device);
  return REQUIRE(context == current()), context->is_destroyed = true, depth--, OK;
}

static struct block *block_with(const char *start, size_t length, const struct context *context) {
  LOCK();
  for (struct block *it = blocks; it < blocks_end; it++)
    if (it->context == context && it->start <= start && start + length <= it->start + it->size)
      return it;
  return NULL;
}

/* No two blocks touch, so the end of one is never taken for the start of another. */
static struct block *add_block(size_t size, struct context *context) {
  LOCK();
  REQUIRE(blocks_end < blocks + MOST_BLOCKS);
  *blocks_end = (struct block){.size = size, .context = context};
  REQUIRE(posix_memalign((void **)&blocks_end->start, 256, size + 1) == 0);
  return blocks_end++;
}

static size_t remove_block(char *start, const struct context *context) {
  LOCK();
  struct block *block = block_with(start, 1, context);
  REQUIRE(block && block->start == start);
  size_t size = block->size;
  return free(start), *block = *--blocks_end, size;
}

int cuMemGetInfo_v2(size_t *spare, size_t *all) {
  return cuDeviceTotalMem_v2(all, current()->device), *spare = *all - current()->used, OK;
}

int cuMemAlloc_v2(char **address, size_t size) {
  LOCK();
  if (size == 0) return INVALID_VALUE;
  if (size > setting("MOCK_BYTES", 1L << 30) - current()->used) return OUT_OF_MEMORY;
  *address = add_block(size, current())->start;
  if ((long)(current()->used += size) > count.most_bytes) count.most_bytes = current()->used;
  return count.allocations++, OK;
}

int cuMemAllocManaged(char **address, size_t size, unsigned flags) {
  LOCK();
  int status = (REQUIRE(flags == 1), cuMemAlloc_v2(address, size));
  if (status == OK) blocks_end[-1].is_managed = true;
  return status;
}

int cuMemFree_v2(char *address) {
  LOCK();
  return current()->used -= remove_block(address, current()), OK;
}

int cuMemHostAlloc(void **address, size_t size, unsigned flags) {
  return REQUIRE(current() && flags < 8), *address = calloc(1, size), OK;
}
int cuMemFreeHost(void *address) { return free(address), OK; }

int cuMemGetAddressRange_v2(char **start, size_t *size, char *address) {
  LOCK();
  const struct block *block = block_with(address, 1, current());
  return block ? (*start = block->start, *size = block->size, OK) : NOT_FOUND;
}

int cuPointerGetAttribute(unsigned *type, int attribute, char *address) {
  REQUIRE(attribute == 2);
  return block_with(address, 1, current()) ? (*type = 2, OK) : (*type = 0, INVALID_VALUE);
}
