/* A tool for ACC_PROFLIB, which prints all that it is told unless it is built with -DQUIET. */
#include <acc_prof.h>
#include <stdio.h>

#ifdef QUIET
#define printf(...) snprintf(NULL, 0, __VA_ARGS__)
#endif

static void describe(acc_prof_info *where, acc_event_info *what, acc_api_info *api) {
  static char marks[acc_ev_last];
  acc_other_event_info *event = &what->other_event;
  printf("event %d %d of construct %d, implicit %d, marked by %d\n", where->event_type,
         event->event_type, event->parent_construct, event->implicit,
         event->tool_info ? (int)((char *)event->tool_info - marks) : 0);
  printf("  device %d %d %d, api %d, queue %ld %ld, thread %d, line %d\n", where->device_type,
         api->device_type, where->device_number, api->device_api, where->async, where->async_queue,
         where->thread_id, where->func_end_line_no);
  printf("  version %d, bytes %d %d %d, current type %d\n", where->version, where->valid_bytes,
         event->valid_bytes, api->valid_bytes, acc_get_device_type());
  event->tool_info = marks + event->event_type;
}

#define DEFINE_CALLBACK(name)                                                       \
  static void name(acc_prof_info *where, acc_event_info *what, acc_api_info *api) { \
    (void)what, (void)api, printf(#name " %d\n", where->event_type);                \
  }
DEFINE_CALLBACK(second)
DEFINE_CALLBACK(removed)

void acc_register_library(acc_prof_reg add, acc_prof_reg remove, acc_prof_lookup_func look_up) {
  printf("started, and found %d routines\n", look_up("acc_init") != NULL);
  for (acc_event_t event = acc_ev_device_init_start; event <= acc_ev_last; event++) {
    add(event, describe, acc_reg);
    add(event, removed, acc_reg);
    add(event, second, acc_reg);
    add(event, second, acc_reg);
    remove(event, second, acc_reg);
    remove(event, removed, acc_reg);
  }
  remove(acc_ev_update_start, second, acc_toggle);
  remove(acc_ev_exit_data_end, NULL, acc_toggle);
}
