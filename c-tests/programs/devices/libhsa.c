/* Stands in for AMD's library on a machine that has no GPU. */
int hsa_init(void) { return 0x1008; }
