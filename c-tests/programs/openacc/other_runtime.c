/* Another vendor's runtime with -DRUNTIME, and else a program that it serves. */
int acc_get_device_type(void);

#ifdef RUNTIME
int acc_get_device_type(void) { return 42; }
#else
int main(void) { return acc_get_device_type() != 42; }
#endif
