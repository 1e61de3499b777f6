/* Finds the first members at a position or in a slot, in the quickest way that the scheme has. */
#ifndef MB_HOLDERS_H
#define MB_HOLDERS_H

#include "core/ring/replicas.h"
#include "core/ring/slots.h"
#include "core/ring/steps.h"

/* As `ordered` gives them or, if `spread`, as `replicas` does. The ring has `wanted` owners. */
MB_CHECKED MB_INLINE mb_status mb_holders_at(mb_walk *walk, mb_bytes key, uint64_t position,
                                             bool spread, size_t wanted, uint32_t *ids) {
    const mb_ring *ring = walk->ring;
    if (spread ? mb_quick_replicas(ring, key, position, wanted, ids)
               : mb_quick_order(ring, key, position, wanted, ids)) {
        return MB_OK;
    }
    mb_walk_start_at(walk, key, position);
    if (spread) {
        mb_walk_replicas(walk, wanted, ids);
    } else {
        mb_walk_take(walk, wanted, ids);
    }
    return walk->status;
}

/* The same for the slots of a table. Start it as all zeros, and free `known` whatever happened. */
typedef struct {
    bool spread;
    size_t wanted;
    uint32_t *known; /* NULL, or `wanted` ids for each slot. MB_NOBODY first means not known */
} mb_slot_holders;

/* Finds most of them at once, if that is quicker than asking about `asked` slots one by one.
 * If `spread`, the ring's zones have been prepared. */
MB_CHECKED mb_status mb_slot_holders_prepare(mb_slot_holders *holders, const mb_ring *ring,
                                             bool spread, size_t wanted, size_t asked,
                                             mb_pace *pace);

MB_CHECKED MB_INLINE mb_status mb_holders_of_slot(const mb_slot_holders *holders, mb_walk *walk,
                                                  uint32_t slot, uint32_t *ids, mb_pace *pace) {
    const size_t wanted = holders->wanted;
    if (holders->known && holders->known[slot * wanted] != MB_NOBODY) {
        for (size_t i = 0; i < wanted; i++) {
            ids[i] = holders->known[slot * wanted + i];
        }
        return MB_OK;
    }
    const uint64_t position = walk->ring->options.layout->narrow ? mb_widened(slot) : slot;
    return mb_keep_going(pace, mb_steps_to_walk(walk->ring, wanted))
               ? mb_holders_at(walk, MB_TEXT(""), position, holders->spread, wanted, ids)
               : MB_INTERRUPTED;
}

#endif
