/* The interpreter's atomics are relaxed, so that they order nothing for the runtime. */
#ifndef RELAXED_H
#define RELAXED_H

#define ADD(variable, amount) __atomic_fetch_add(&(variable), amount, __ATOMIC_RELAXED)
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

#endif
