/* Preloaded, this turns the runtime's entry point SKIPPED into a fault for the model to find. */
void SKIPPED(void) {}
