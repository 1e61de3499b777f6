/* Works out how many copies each member and each zone gets, when keys have replicas. */
#ifndef MB_QUOTAS_H
#define MB_QUOTAS_H

#include "core/work/planner.h"

/* Each key has `least` or `most` copies in a zone, which differ by at most 1. */
typedef struct {
    uint32_t least, most;
} mb_zone_range;

typedef struct {
    uint32_t zones;
    uint32_t *zone_of;     /* by member */
    mb_zone_range *ranges; /* by zone */
    uint64_t *of_zone;
    uint64_t *of_member;
    /* By member: its zone if that has a fixed number of copies, or else `zones`. A share may be
     * rounded up only if another in the same pool is rounded down. */
    uint32_t *pool_of;
    uint64_t *shares; /* by member: its quota before rounding */
} mb_quotas;

/* `held` counts each member's keys in the earlier plan. If it is NULL, the shares are not rounded,
 * and `of_zone` and `of_member` stay 0. The caller checks the planner's status. */
mb_quotas mb_find_quotas(mb_planner *planner, const uint32_t *held);

/* Whether the key that has these owners could have `taker` in place of its owner `giver`. */
bool mb_may_move_copy(const mb_quotas *quotas, const uint32_t *owners, uint32_t replicas,
                      uint32_t giver, uint32_t taker);

#endif
