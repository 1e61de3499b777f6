/* Places members' vnodes in a new table, with pauses. */
#ifndef MB_RING_VNODES_H
#define MB_RING_VNODES_H

#include "core/ring/ring.h"

/* One member may have millions, so they are handled this many at a time. */
#define MB_VNODES_AT_ONCE 65536

/* What it takes to hash one vnode. */
static inline uint64_t mb_steps_to_place(const mb_ring *ring) {
    return ring->options.layout->hashes_by_xxh3 ? 1 : 60;
}

/* Writes the positions of a member's vnodes. False if it is interrupted. */
bool mb_place_member(const mb_ring *ring, const mb_seat *seat, uint64_t *positions, mb_pace *pace);

/* The table has the members whose `tiers[id]` is `tier` or more, or all if `tiers` is NULL.
 * `growing` is as for mb_table_build. */
MB_CHECKED mb_status mb_place_vnodes(mb_table *table, const mb_ring *ring, const uint8_t *tiers,
                                     uint32_t tier, bool growing, mb_pace *pace);

#endif
