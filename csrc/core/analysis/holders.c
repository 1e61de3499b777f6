#include "core/analysis/holders.h"

/* Rough nanoseconds for each id, when all are found at once. */
enum { BULK_COST = 35, MOST_BULK_IDS = 1 << 23 };

mb_status mb_slot_holders_prepare(mb_slot_holders *holders, const mb_ring *ring, bool spread,
                                  size_t wanted, size_t asked, mb_pace *pace) {
    *holders = (mb_slot_holders){spread, wanted, NULL};
    const uint64_t ids = (uint64_t)ring->slots * wanted;
    const bool by_zone = spread && ring->zoned;
    const uint64_t one_by_one = asked * mb_steps_to_walk(ring, wanted);
    if (!ring->scheme->first_few_of_slots || wanted < 2 || wanted > MB_MOST_QUICK ||
        ids > MOST_BULK_IDS || one_by_one < ids * BULK_COST * (by_zone ? 2 : 1)) {
        return MB_OK;
    }
    const mb_zones *zones = by_zone ? mb_ready_zones(ring) : NULL;
    if (zones && zones->count < wanted) {
        return MB_OK;
    }
    holders->known = mb_allocate((size_t)ids, sizeof *holders->known);
    return holders->known ? ring->scheme->first_few_of_slots(ring, zones ? zones->zone_of : NULL,
                                                             wanted, holders->known, pace)
                          : MB_NO_MEMORY;
}
