/* The search is breadth first, except that members take turns of a few copies each. Otherwise every
 * chain of two moves would cost a look at all the copies of its first member. */
#include "core/work/chains.h"

enum { BURST = 32 };

mb_chains mb_new_chains(mb_planner *planner, uint32_t *owners, uint32_t copies,
                        uint32_t more_marks) {
    mb_chains self = {.planner = planner, .copies = copies, .marks = planner->members + more_marks};
    self.owners = owners;
    self.members = mb_planner_array(planner, planner->members, sizeof *self.members);
    self.next = mb_planner_array(planner, copies, sizeof *self.next);
    self.before = mb_planner_array(planner, copies, sizeof *self.before);
    self.is_marked = mb_planner_array(planner, self.marks, sizeof *self.is_marked);
    self.trail = mb_planner_array(planner, self.marks, sizeof *self.trail);
    self.queue = mb_planner_array(planner, planner->members, sizeof *self.queue);
    return self;
}

static void link_copy(mb_chains *self, uint32_t copy) {
    mb_link *owner = &self->members[self->owners[copy]];
    if (owner->listed++ == 0) {
        owner->cursor = self->before[copy] = copy;
    }
    const uint32_t last = self->before[owner->cursor];
    self->next[last] = self->before[owner->cursor] = copy;
    self->before[copy] = last;
    self->next[copy] = owner->cursor;
}

void mb_list_copies(mb_chains *self, bool (*is_listed)(void *context, uint32_t copy),
                    void *context) {
    mb_planner *planner = self->planner;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 1); member++) {
        self->members[member].listed = 0;
    }
    for (uint32_t copy = 0; copy < self->copies && mb_planner_works(planner, 10); copy++) {
        if (!is_listed || is_listed(context, copy)) {
            link_copy(self, copy);
        }
    }
}

void mb_move_copy(mb_chains *self, uint32_t copy, uint32_t taker) {
    mb_link *giver = &self->members[self->owners[copy]];
    giver->listed--;
    giver->cursor = giver->cursor == copy ? self->next[copy] : giver->cursor;
    self->next[self->before[copy]] = self->next[copy];
    self->before[self->next[copy]] = self->before[copy];
    mb_hand_over(self, copy, taker);
    link_copy(self, copy);
}

void mb_clear_marks(mb_chains *self) {
    if (mb_planner_works(self->planner, self->marks / 16)) {
        memset(self->is_marked, 0, self->marks * sizeof *self->is_marked);
    }
}

bool mb_mark(mb_chains *self, uint32_t mark) {
    if (self->is_marked[mark]) {
        return false;
    }
    self->is_marked[mark] = true;
    self->trail[self->trail_length++] = mark;
    return true;
}

static void join_queue(mb_chains *self, uint32_t member) {
    const uint32_t place = self->queue_start + self->queue_length++;
    self->queue[place < self->planner->members ? place : place - self->planner->members] = member;
}

bool mb_reach(mb_chains *self, uint32_t member, uint32_t giver, uint32_t gift) {
    if (!mb_mark(self, member)) {
        return false;
    }
    mb_link *link = &self->members[member];
    link->giver = giver;
    link->gift = gift;
    link->unseen = link->listed;
    join_queue(self, member);
    return true;
}

bool mb_start_chain(mb_chains *self, uint32_t member) {
    self->trail_length = self->queue_start = self->queue_length = self->burst = 0;
    self->end = MB_NOBODY;
    return mb_reach(self, member, MB_NOBODY, MB_NOBODY);
}

uint32_t mb_next_copy(mb_chains *self) {
    while (self->queue_length && self->end == MB_NOBODY && mb_planner_works(self->planner, 50)) {
        const uint32_t member = self->queue[self->queue_start];
        mb_link *link = &self->members[member];
        if (link->unseen && self->burst++ < BURST) {
            const uint32_t copy = link->cursor;
            link->cursor = self->next[copy];
            link->unseen--;
            return copy;
        }
        self->queue_start = (self->queue_start + 1) % self->planner->members;
        self->queue_length--;
        self->burst = 0;
        if (link->unseen) {
            join_queue(self, member);
        }
    }
    return MB_NOBODY;
}

bool mb_finish_chain(mb_chains *self) {
    if (self->end == MB_NOBODY) {
        return false;
    }
    for (uint32_t member = self->end; member != MB_NOBODY; member = self->members[member].giver) {
        if (self->members[member].gift != MB_NOBODY) {
            mb_move_copy(self, self->members[member].gift, member);
        }
    }
    for (uint32_t i = 0; i < self->trail_length; i++) {
        self->is_marked[self->trail[i]] = false;
    }
    return true;
}

/* The number of members that take, or 0 if none gives. */
static uint32_t count_takers(const mb_chains *self) {
    mb_planner *planner = self->planner;
    uint32_t takers = 0;
    bool some_give = false;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 2); member++) {
        takers += mb_takes(self, member);
        some_give |= mb_gives(self, member);
    }
    return some_give && planner->status == MB_OK ? takers : 0;
}

static void move_by_chains(mb_chains *self, const mb_moves *moves, bool only_free,
                           uint32_t takers) {
    mb_planner *planner = self->planner;
    mb_list_copies(self, only_free ? moves->is_free : NULL, moves->context);
    mb_clear_marks(self);
    for (uint32_t member = 0; member < planner->members && takers; member++) {
        while (takers && mb_planner_works(planner, 10) && mb_gives(self, member) &&
               mb_start_chain(self, member)) {
            for (uint32_t copy; (copy = mb_next_copy(self)) != MB_NOBODY;) {
                moves->offer(moves->context, copy, only_free);
            }
            takers -= mb_finish_chain(self) && !mb_takes(self, self->end);
        }
    }
}

void mb_level(mb_chains *self, const mb_moves *moves) {
    enum { FREE, DIRECT, CHAINED };
    for (int stage = FREE; stage <= CHAINED; stage++) {
        /* A move that mends the loads at both of its ends comes before one that mends either. */
        for (int ends = 0; ends < 3; ends++) {
            self->takes_below_most = ends == 1;
            self->gives_above_least = ends == 2;
            const uint32_t takers = count_takers(self);
            if (takers && stage == DIRECT) {
                moves->move_directly(moves->context);
            } else if (takers) {
                move_by_chains(self, moves, stage == FREE, takers);
            }
        }
    }
}
