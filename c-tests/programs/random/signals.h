/* Blocks a thread outside the runtime until another signals its node. */
#ifndef SIGNALS_H
#define SIGNALS_H

#include "tree.h"

void send_signal(struct node *await);
void await_signal(const struct node *await);

#endif
