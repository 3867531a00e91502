/* The calls by which a plugin prints, which stable Rust cannot define. Each formats its text for
 * plugin.rs. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int gomp_rs_plugin_debugs(void);
void gomp_rs_plugin_print_debug(const char *text);
void gomp_rs_plugin_print_error(const char *text);
void gomp_rs_plugin_print_fatal(const char *text);

#define FORMAT_FOR(print)                                                                          \
  char *text;                                                                                      \
  va_list rest;                                                                                    \
  va_start(rest, format);                                                                          \
  if (vasprintf(&text, format, rest) < 0) text = NULL;                                             \
  va_end(rest);                                                                                    \
  print(text ? text : format);                                                                     \
  free(text)

void gomp_rs_plugin_debug(__attribute__((unused)) int kind, const char *format, ...) {
  if (!gomp_rs_plugin_debugs()) return;
  FORMAT_FOR(gomp_rs_plugin_print_debug);
}

void gomp_rs_plugin_error(const char *format, ...) { FORMAT_FOR(gomp_rs_plugin_print_error); }
void gomp_rs_plugin_fatal(const char *format, ...) { FORMAT_FOR(gomp_rs_plugin_print_fatal); }
