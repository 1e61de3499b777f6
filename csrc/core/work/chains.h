/* Finds chains of moves: a gives a copy to b, b gives another to c, and so on, so that only the
 * members at the two ends change their loads. The caller says where each copy may go. */
#ifndef MB_CHAINS_H
#define MB_CHAINS_H

#include "core/work/planner.h"

typedef struct {
    uint32_t load, least, most; /* in copies. The caller sets these three */
    uint32_t listed;            /* how many of its copies a search looks at */
    uint32_t cursor;      /* the next of those. It goes round, so no search repeats the last */
    uint32_t unseen;      /* how many of those this search has yet to look at */
    uint32_t giver, gift; /* how this search reached it: from which member, and with which copy */
} mb_link;

typedef struct {
    mb_planner *planner;
    uint32_t copies;
    uint32_t *owners; /* by copy */
    mb_link *members;
    uint32_t *next, *before; /* by copy: each member's listed copies form a circle */

    /* A search marks the members that it reaches. The caller may have more marks, after those. */
    bool *is_marked;
    uint32_t marks;
    uint32_t *trail; /* the marks that this search has made */
    uint32_t trail_length;
    uint32_t *queue; /* of members with unseen copies. It wraps round */
    uint32_t queue_start, queue_length;
    uint32_t burst; /* copies seen of the first in the queue, since it came to the front */
    uint32_t end;   /* the member at which a chain was found, or MB_NOBODY */

    bool gives_above_least, takes_below_most; /* which members mb_level is now moving between */
} mb_chains;

/* The caller fills in `owners`, and checks the planner's status. */
mb_chains mb_new_chains(mb_planner *planner, uint32_t *owners, uint32_t copies,
                        uint32_t more_marks);

/* Chooses the copies that searches look at: all of them, without `is_listed`. */
void mb_list_copies(mb_chains *self, bool (*is_listed)(void *context, uint32_t copy),
                    void *context);

/* The marks of a search that failed stay, since what it reached leads nowhere. This drops them. */
void mb_clear_marks(mb_chains *self);
/* False if it was marked already. */
bool mb_mark(mb_chains *self, uint32_t mark);

/* False if the member is marked. */
bool mb_start_chain(mb_chains *self, uint32_t member);
/* Extends the search to a member, unless it is marked. The gift may be MB_NOBODY, for no copy. */
bool mb_reach(mb_chains *self, uint32_t member, uint32_t giver, uint32_t gift);
/* A copy of a member that was reached. MB_NOBODY if none is left, or `end` is set. */
uint32_t mb_next_copy(mb_chains *self);
/* If `end` is set, makes the moves that lead there and returns true. */
bool mb_finish_chain(mb_chains *self);
/* The copy is listed. */
void mb_move_copy(mb_chains *self, uint32_t copy, uint32_t taker);

/* What mb_level needs to know of a plan. Each function gets `context`. */
typedef struct {
    void *context;
    /* Whether the copy has somewhere to go at no cost, for example because it has to move anyway.
     */
    bool (*is_free)(void *context, uint32_t copy);
    /* Calls mb_offer_copy for each member that may have the copy, until that returns true. */
    void (*offer)(void *context, uint32_t copy, bool only_free);
    /* Calls mb_hand_over wherever a member that gives has a copy for one that takes. */
    void (*move_directly)(void *context);
} mb_moves;

/* Brings each load within its bounds: by free moves, then by single moves, and then by chains. */
void mb_level(mb_chains *self, const mb_moves *moves);

MB_INLINE bool mb_gives(const mb_chains *self, uint32_t member) {
    const mb_link *link = &self->members[member];
    return link->load > (self->gives_above_least ? link->least : link->most);
}

MB_INLINE bool mb_takes(const mb_chains *self, uint32_t member) {
    const mb_link *link = &self->members[member];
    return link->load < (self->takes_below_most ? link->most : link->least);
}

MB_INLINE bool mb_offer_copy(mb_chains *self, uint32_t copy, uint32_t member) {
    if (mb_reach(self, member, self->owners[copy], copy) && mb_takes(self, member)) {
        self->end = member;
    }
    return self->end != MB_NOBODY;
}

/* As mb_move_copy, but it leaves the lists out of date. */
MB_INLINE void mb_hand_over(mb_chains *self, uint32_t copy, uint32_t taker) {
    self->members[self->owners[copy]].load--;
    self->members[taker].load++;
    self->owners[copy] = taker;
}

#endif
