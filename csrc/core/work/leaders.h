/* Chooses one of each key's holders to lead it, so that each member leads its share. */
#ifndef MB_LEADERS_H
#define MB_LEADERS_H

#include "core/work/planner.h"

/* Pairs of a key and a member. The first `copies` are the plan, and the rest are the earlier
 * leaders. Members are numbered in order of name, and each of the two parts is in that order. */
typedef struct {
    uint32_t members;
    uint32_t count, copies;
    const mb_bytes *keys;
    const uint32_t *owners;
} mb_copies;

typedef struct {
    uint32_t keys, replicas;
    uint32_t *chosen; /* for each key, its leader's pair. The caller gives room for `copies` */
    /* If one of these is a pair and not MB_NOBODY, the plan is faulty and there are no leaders. */
    uint32_t repeated; /* its member has the key twice */
    uint32_t odd;      /* its key has `odd_copies`, where that of chosen[0] has `replicas` */
    uint32_t odd_copies;
} mb_leadership;

MB_CHECKED mb_status mb_choose_leaders(const mb_copies *plan, mb_leadership *result, mb_pace *pace);

#endif
