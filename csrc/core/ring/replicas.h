/* Spreads a key's copies over zones. */
#ifndef MB_REPLICAS_H
#define MB_REPLICAS_H

#include "core/ring/walk.h"
#include "core/ring/zones.h"

/* As mb_first_few, for any number of members of any ring. */
MB_INLINE bool mb_quick_order(const mb_ring *ring, mb_bytes key, uint64_t position, size_t wanted,
                              uint32_t ids[MB_MOST_QUICK]) {
    return wanted > 0 && wanted <= MB_MIN(ring->owners, MB_MOST_QUICK) &&
           mb_first_few(ring, key, position, NULL, ring->roster.ids, wanted, ids);
}

/* The same for replicas. */
MB_INLINE bool mb_quick_replicas(const mb_ring *ring, mb_bytes key, uint64_t position,
                                 size_t wanted, uint32_t ids[MB_MOST_QUICK]) {
    if (ring->zoned == 0) {
        return mb_quick_order(ring, key, position, wanted, ids);
    }
    const mb_zones *zones = wanted > 0 && wanted <= MB_MOST_QUICK ? mb_ready_zones(ring) : NULL;
    return zones && wanted <= (ring->scheme->has_vnodes ? mb_heavy_zones(zones) : zones->count) &&
           mb_first_few(ring, key, position, zones->zone_of, zones->count, wanted, ids);
}

/* As mb_walk_take on a walk that has just started, but in rounds: the first member of each zone in
 * the key's order, then the second of each, and so on. Start the walk again afterwards. */
size_t mb_walk_replicas(mb_walk *walk, size_t wanted, uint32_t *ids);

#endif
