/* Prints the numbers that instr/src/python/layout.rs needs for a version of CPython:
     cc $(python3-config --includes) layout.c -o layout && ./layout */
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define SHOW(type, field) printf("%s.%s %zu\n", #type, #field, offsetof(type, field))

static void show_frames(void) {
#if PY_MINOR_VERSION < 11
    SHOW(PyThreadState, frame);
    SHOW(PyFrameObject, f_code);
    SHOW(PyFrameObject, f_back);
    SHOW(PyFrameObject, f_lasti);
#elif PY_MINOR_VERSION < 13
    SHOW(PyThreadState, cframe);
    SHOW(_PyCFrame, current_frame);
    SHOW(_PyInterpreterFrame, f_code);
    SHOW(_PyInterpreterFrame, previous);
    SHOW(_PyInterpreterFrame, prev_instr);
    SHOW(_PyInterpreterFrame, owner);
#else
    SHOW(PyThreadState, current_frame);
    SHOW(_PyInterpreterFrame, f_executable);
    SHOW(_PyInterpreterFrame, previous);
    SHOW(_PyInterpreterFrame, instr_ptr);
    SHOW(_PyInterpreterFrame, owner);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    SHOW(_PyInterpreterFrame, tlbc_index);
    SHOW(PyCodeObject, co_tlbc);
#endif
}

static void show_code(void) {
    SHOW(PyCodeObject, co_firstlineno);
    SHOW(PyCodeObject, co_filename);
#if PY_MINOR_VERSION < 11
    SHOW(PyCodeObject, co_name);
#else
    SHOW(PyCodeObject, co_qualname);
    SHOW(PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION < 10
    SHOW(PyCodeObject, co_lnotab);
#else
    SHOW(PyCodeObject, co_linetable);
#endif
}

static void show_objects(void) {
    PyASCIIObject text = {.state.kind = 1};
    unsigned state;
    memcpy(&state, &text.state, sizeof state);
    printf("object %zu, ascii %zu, compact %zu, kind at bit %d\n", sizeof(PyObject),
           sizeof(PyASCIIObject), sizeof(PyCompactUnicodeObject), __builtin_ctz(state));
}

int main(void) {
    show_frames();
    show_code();
    show_objects();
}
