/* An OMPT tool that counts events, checks that they nest, and prints the counts as the runtime ends. */
#include <assert.h>
#include <omp-tools.h>
#include <stdio.h>

#define COUNTS(X) X(threads) X(regions) X(implicit_tasks) X(tasks) X(completed) X(dependences) X(taskwaits) \
  X(acquired) X(released) X(loops) X(masks) X(devices) X(targets) X(kernels) X(bytes_sent) X(bytes_fetched) X(open)
#define DECLARE(name) static long name;
COUNTS(DECLARE)
#define ADD(variable, amount) __atomic_fetch_add(&(variable), amount, __ATOMIC_RELAXED)

static ompt_get_task_info_t get_task_info;
static ompt_get_state_t get_state;

static int begins(ompt_scope_endpoint_t endpoint) {
  ADD(open, (endpoint == ompt_scope_begin) - (endpoint == ompt_scope_end));
  return endpoint != ompt_scope_end;
}

static void on_thread_begin(ompt_thread_t type, ompt_data_t *thread) { ADD(threads, 1); }

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region,
                              unsigned size, int flags, const void *code) {
  assert(code && frame->enter_frame.ptr);
  region->value = ADD(regions, 1) + 1;
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task,
                             unsigned size, unsigned index, int flags) {
  if (!begins(endpoint) || !(flags & ompt_task_implicit)) return;
  assert(region->value != 0 && index < size);
  ADD(implicit_tasks, 1);
}

static void on_task_create(ompt_data_t *creator, const ompt_frame_t *frame, ompt_data_t *task, int flags,
                           int has_dependences, const void *code) {
  ompt_data_t *current;
  assert(get_task_info(0, NULL, &current, NULL, NULL, NULL) == 2 && current == creator);
  if (flags & ompt_task_explicit) task->value = ADD(tasks, 1) + 1;
}

static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next) {
  if (status == ompt_task_complete && prior->value != 0) ADD(completed, 1);
}

static void on_dependences(ompt_data_t *task, const ompt_dependence_t *list, int count) { ADD(dependences, count); }

static void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *region,
                           ompt_data_t *task, const void *code) {
  if (begins(endpoint) && kind == ompt_sync_region_taskwait) ADD(taskwaits, 1);
}

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task,
                    uint64_t count, const void *code) {
  if (begins(endpoint) && (kind == ompt_work_loop || kind >= ompt_work_loop_static)) ADD(loops, 1);
}

static void on_masked(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task, const void *code) {
  ADD(masks, begins(endpoint));
}

static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t lock, const void *code) {
  assert(get_state(NULL) == ompt_state_work_parallel);
  ADD(acquired, 1);
}

static void on_mutex_released(ompt_mutex_t kind, ompt_wait_id_t lock, const void *code) { ADD(released, 1); }

static void on_device_initialize(int number, const char *type, ompt_device_t *device,
                                 ompt_function_lookup_t lookup, const char *documentation) {
  ADD(devices, 1);
}

static void on_target_emi(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device, ompt_data_t *task,
                          ompt_data_t *target_task, ompt_data_t *target, const void *code) {
  if (begins(endpoint)) target->value = ADD(targets, 1) + 1;
}

static void on_target_submit_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target, ompt_id_t *id, unsigned teams) {
  assert(target->value != 0);
  ADD(kernels, begins(endpoint));
}

static void on_target_data_op_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target_task, ompt_data_t *target,
                                  ompt_id_t *id, ompt_target_data_op_t kind, void *from, int from_device,
                                  void *to, int to_device, size_t bytes, const void *code) {
  if (!begins(endpoint)) return;
  if (kind == ompt_target_data_transfer_to_device) ADD(bytes_sent, bytes);
  if (kind == ompt_target_data_transfer_from_device) ADD(bytes_fetched, bytes);
}

static int on_control_tool(uint64_t command, uint64_t modifier, void *argument, const void *code) {
  return command + modifier;
}

#define CALLBACKS(X) X(thread_begin) X(parallel_begin) X(implicit_task) X(task_create) X(task_schedule) \
  X(dependences) X(sync_region) X(work) X(mutex_acquired) X(mutex_released) X(device_initialize) X(target_emi) \
  X(target_submit_emi) X(target_data_op_emi) X(control_tool)
#define SET(name) assert(set(ompt_callback_##name, (ompt_callback_t)on_##name) >= ompt_set_sometimes);

static int initialize(ompt_function_lookup_t lookup, int initial_device, ompt_data_t *tool) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  get_task_info = (ompt_get_task_info_t)lookup("ompt_get_task_info");
  get_state = (ompt_get_state_t)lookup("ompt_get_state");
  CALLBACKS(SET)
  ompt_set_result_t masked = set(ompt_callback_masked, (ompt_callback_t)on_masked);
  printf("masked_is_impossible %d\n", masked == ompt_set_impossible);
  return 1;
}

#define PRINT(name) printf(#name " %ld\n", name);
static void finalize(ompt_data_t *tool) { COUNTS(PRINT) }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize, {0}};
  return &result;
}
