#include "generate_blocking.h"

#include "generate_plain.h"

/* Fills the statements from `node` to `end` with tasks that finish whatever the chain does. */
static void make_bystanders(struct node *node, const struct node *end, struct place place,
                            const struct node *step) {
  for (; node < end; node++) {
    if (chance(25)) {
      make_tally(node, place, chance(70) ? 8 : 110);
      continue;
    }
    struct place inside = make_plain_task(node, place);
    /* libgomp's thread at a taskgroup's end may sleep until another runs the group's last task,
       and that other one may have moved on to the chain. */
    make_plain_tree(node->children, inside, chance(70) ? 0 : below(12), step->form == GATED);
  }
}

static void make_signalling_task(struct node *task, struct place place, struct node *await) {
  struct place inside = make_plain_task(task, place);
  add_children(task->children, 1, false);
  set_statement(task->children->children, SIGNAL, inside);
  task->children->children->target = await;
}

/* Each round is a child among bystanders, a place to open the gate, and the wait for that child. */
static void make_blocker(struct node *block, struct place place, struct node *step) {
  int rounds = 1 + below(3), tasks = 1 + below(chance(80) ? 4 : 30), length = tasks + 2;
  add_children(block, rounds * length, false);
  for (int round = 0; round < rounds; round++) {
    struct node *first = &block->children[round * length], *child = first + below(tasks);
    struct node *gate = first + tasks, *await = gate + 1;
    make_bystanders(first, child, place, step);
    make_signalling_task(child, place, await);
    make_bystanders(child + 1, gate, place, step);
    set_statement(gate, round == 0 && step->form == GATED ? OPEN_GATE : WORK, place);
    gate->target = step;
    set_statement(await, AWAIT_SIGNAL, place);
    await->form = below(BLOCKING_FORMS);
  }
}

static void make_chain(struct node *block, struct place place, struct node *step, int links,
                       int most_waits) {
  if (links == 0) {
    make_blocker(block, place, step);
    return;
  }
  int before = below(3), after = below(3);
  bool waits = most_waits > 0 && chance(70), is_group = waits && chance(25);
  add_children(block, before + 1 + after + (waits && !is_group), false);
  struct node *link = &block->children[before], *end = link + 1 + after;
  make_bystanders(block->children, link, place, step);
  make_bystanders(link + 1, end, place, step);
  if (is_group) {
    set_statement(link, TASKGROUP, place);
    add_children(link, 1, false);
  } else {
    if (waits) set_statement(end, TASKWAIT, place);
    place = make_plain_task(link, place);
    link->undeferred = chance(15);
  }
  make_chain(link->children, place, step, links - 1, most_waits - waits);
}

void make_blocking_step(struct node *step, struct place place) {
  int links = below(chance(80) ? 5 : 30);
  step->form = chance(50) ? GATED : UNGATED;
  step->amount = below(place.team_size);
  place = add_body(step, place);
  make_chain(step->children, place, step, links, step->form == GATED ? links : place.team_size - 2);
}
