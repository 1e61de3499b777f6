/* Hands slots from one member to another, until each has its share of the slots or of their load.
 * Members are numbered from 0, in any order that the caller likes. */
#ifndef MB_LEVELLING_H
#define MB_LEVELLING_H

#include "core/util/pace.h"

typedef struct {
    uint32_t *owners; /* of each slot, changed in place */
    uint32_t slots, members;
    mb_pace *pace;
} mb_levelling;

/* Each member keeps its first slots, up to its quota. The rest go, in turn, to the first member
 * that is short. The quotas add up to the slots, and are used up. `order` lists all the slots, or
 * is NULL for rising order. */
MB_CHECKED mb_status mb_level_by_count(const mb_levelling *job, uint32_t *quotas,
                                       const uint32_t *order);

/* Moves few slots to bring the peak within 2% of level or, where slots are too heavy for that, as
 * low as it can. The peak never rises. `loads` has each slot's fraction of all the load, and `fair`
 * each member's fair fraction, which is above 0. */
MB_CHECKED mb_status mb_level_by_load(const mb_levelling *job, const double *loads,
                                      const double *fair);

#endif
