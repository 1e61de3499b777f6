/* Numbers a ring's zones, and indexes the light ones so that `replicas` finds them quickly. */
#ifndef MB_ZONES_H
#define MB_ZONES_H

#include "core/ring/ring.h"

/* The lightest zones, which together have few of the vnodes. A walk over the whole ring would pass
 * thousands of others to reach one of them. Each tier is a small part of the one before. */
typedef struct {
    uint32_t heavier_zones; /* the number of zones outside it */
    mb_table table;         /* its members' vnodes, if the scheme has any */
} mb_tier;

/* The zones of the members that own vnodes. A member without one is a zone of its own. */
typedef struct {
    uint32_t count;
    uint32_t shared;         /* zones below this number have a name, and may have several members */
    const uint32_t *zone_of; /* by id, and readable up to the next multiple of 8 */
    const uint32_t *sizes;   /* of the named zones */
    uint32_t tier_count;     /* 0 for most fleets */
    const mb_tier *tiers;
    const uint32_t *by_weight; /* one member of each zone, the heaviest zone first */
    const uint8_t *tier_of;    /* by id: how many of the tiers the member is in */
} mb_zones;

/* NULL until they have been worked out for this membership. */
MB_INLINE const mb_zones *mb_ready_zones(const mb_ring *ring) {
    return atomic_load_explicit(&ring->caches[MB_CACHE_ZONES], memory_order_acquire);
}

/* Works them out, with pauses, unless they are ready. */
MB_CHECKED mb_status mb_prepare_zones(const mb_ring *ring, mb_pace *pace);

/* Without pauses, so a call that can pause prepares them first. NULL without memory. */
MB_INLINE const mb_zones *mb_ring_zones(const mb_ring *ring) {
    return MB_LIKELY(mb_ready_zones(ring)) || mb_prepare_zones(ring, NULL) == MB_OK
               ? mb_ready_zones(ring)
               : NULL;
}

/* The number of zones that are in no tier. */
MB_INLINE uint32_t mb_heavy_zones(const mb_zones *zones) {
    return zones->tier_count ? zones->tiers[0].heavier_zones : zones->count;
}

#endif
