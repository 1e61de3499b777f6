/* The state of a plan for keys that have sizes. by_size.c makes the plan, and trades.c mends it. */
#ifndef MB_SIZED_H
#define MB_SIZED_H

#include "core/work/planner.h"

typedef struct {
    uint64_t load;
    uint64_t aim;      /* its share, once keys too large for any share are set aside */
    uint64_t limit;    /* above this it gives keys away */
    uint64_t ceiling;  /* its share plus the largest key, which no trade takes it past */
    uint64_t promised; /* the most that it may end with */
} mb_bin;

/* An item is a key whose size is not 0, known by its place in order of falling size. */
typedef struct {
    mb_planner *planner;
    uint32_t items;
    uint32_t *turns;   /* by item */
    uint64_t *sizes;   /* by item */
    uint32_t *owners;  /* by item */
    uint32_t *homes;   /* by item: the member that last shed it, or MB_NOBODY */
    uint32_t *starts;  /* by item: the holder with which it starts, or MB_NOBODY */
    uint64_t *to_come; /* by item: the sum of the sizes of the ownerless items after it */
    mb_bin *bins;      /* by member */

    /* For trades.c: each member's items as a list, from the smallest */
    uint32_t *smallest;   /* by member */
    uint32_t *last_added; /* by member */
    uint32_t *next;       /* by item */
    mb_ranked *ranking;   /* the members, most room first. Not a planner array: sorts replace it */
    uint32_t *donors;     /* those of them with items to spare, from the one with least room */
} mb_sized;

/* Whether it is so far below its aim that it takes items from members that are within limits. */
MB_INLINE bool mb_is_underfed(const mb_bin *bin) {
    const uint64_t margin = MB_MAX(bin->aim / 16, MB_MIN(bin->limit - bin->aim, bin->aim / 2));
    return bin->load < bin->aim - margin;
}

/* Every item has an owner for these two. The first says whether the second would move anything. */
bool mb_can_trade(mb_sized *self);
void mb_trade_until_level(mb_sized *self);

#endif
