/* Shares distinct keys out evenly among a ring's members. Each worker may compute the plan for
 * itself, so the rules that docs/placement.md specifies must give the same plan in every release.
 */
#ifndef MB_DISTRIBUTE_H
#define MB_DISTRIBUTE_H

#include "core/work/planner.h"

typedef struct {
    uint32_t *rows;    /* `count` indices of keys, in the order that the rule takes them */
    uint32_t *owners;  /* `replicas` ids for each entry of `rows` */
    uint32_t repeated; /* MB_NOBODY, or the index of a key given twice: then there is no plan */
} mb_plan;

/* Whether a member can get keys: it is in every key's order, and the walk does not exclude it. */
static inline bool mb_takes_work(const mb_walk *walk, uint32_t id) {
    return walk->ring->roster.seats[id].vnodes &&
           !(mb_walk_excludes(walk) && mb_bit(walk->excluded, id));
}

/* The walk is open, and has the exclusions. The caller provides the plan's arrays. */
MB_CHECKED mb_status mb_distribute(mb_walk *walk, const mb_work *work, mb_plan *plan,
                                   mb_pace *pace);

#endif
