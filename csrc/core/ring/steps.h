/* Estimates how long lookups take, in the steps of an mb_pace. The estimates decide when to pause,
 * how to share work among threads and which of two methods to use, but never an answer. */
#ifndef MB_RING_STEPS_H
#define MB_RING_STEPS_H

#include "core/ring/walk.h"

/* To hash a short key with XXH3 and read one entry of a table, as one of a block of keys. */
#define MB_QUICKEST_LOOKUP_STEPS UINT64_C(5)

MB_INLINE uint64_t mb_steps_to_find_owner(const mb_ring *ring) {
    if (ring->scheme->asks_every_member) {
        return MB_QUICKEST_LOOKUP_STEPS * (1 + ring->roster.ids / 2);
    }
    const bool one_read =
        ring->position_is_xxh3 && (ring->scheme->has_arcs || ring->scheme->has_slot_table);
    return MB_QUICKEST_LOOKUP_STEPS * (one_read ? 1 : 2 + (uint64_t)ring->options.probes);
}

/* Without vnodes to follow, a walk starts by measuring every member that is available. */
MB_INLINE uint64_t mb_steps_to_start(const mb_ring *ring, uint32_t available) {
    return 100 + (ring->scheme->has_vnodes ? ring->roster.ids / 64 + 1 : 5 * (uint64_t)available);
}

MB_INLINE uint64_t mb_steps_to_start_walk(const mb_walk *walk) {
    return mb_steps_to_start(walk->ring, walk->available);
}

MB_INLINE uint64_t mb_steps_to_pass_member(const mb_ring *ring) {
    return 20 * (uint64_t)ring->options.probes;
}

/* To find the first `wanted` members of a key's order, with nobody excluded. */
MB_INLINE uint64_t mb_steps_to_walk(const mb_ring *ring, size_t wanted) {
    return ring->scheme->first_few && wanted <= MB_MOST_QUICK
               ? 40 + (uint64_t)ring->owners / 2
               : mb_steps_to_start(ring, ring->owners) + wanted * mb_steps_to_pass_member(ring);
}

#endif
