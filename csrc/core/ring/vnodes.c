#include "core/ring/vnodes.h"

bool mb_place_member(const mb_ring *ring, const mb_seat *seat, uint64_t *positions, mb_pace *pace) {
    uint8_t carried[MB_CARRIED_BYTES];
    mb_vnode_run run = {seat->member->spec.key, ring->options.seed, &ring->fleet, 0, 0, carried};
    for (; run.first < seat->vnodes; run.first = run.end) {
        run.end = (size_t)MB_MIN(run.first + MB_VNODES_AT_ONCE, seat->vnodes);
        ring->options.layout->place_vnodes(&run, positions);
        if (!mb_keep_going(pace, (run.end - run.first) * mb_steps_to_place(ring))) {
            return false;
        }
    }
    return true;
}

mb_status mb_place_vnodes(mb_table *table, const mb_ring *ring, const uint8_t *tiers, uint32_t tier,
                          bool growing, mb_pace *pace) {
    const mb_roster *roster = &ring->roster;
    uint32_t *counts = mb_allocate(roster->ids, sizeof *counts);
    size_t total = 0;
    for (uint32_t id = 0; counts && id < roster->ids; id++) {
        counts[id] = !tiers || tiers[id] >= tier ? (uint32_t)roster->seats[id].vnodes : 0;
        total += counts[id];
    }
    uint64_t *positions = counts ? mb_allocate(total, sizeof *positions) : NULL;
    mb_status status = positions ? MB_OK : MB_NO_MEMORY;
    size_t placed = 0;
    for (uint32_t id = 0; status == MB_OK && id < roster->ids; placed += counts[id++]) {
        if (counts[id] && !mb_place_member(ring, &roster->seats[id], positions + placed, pace)) {
            status = MB_INTERRUPTED;
        }
    }
    if (status == MB_OK) {
        status = mb_table_build(table, positions, counts, roster->ids, growing, mb_ring_ties(ring),
                                pace);
    }
    mb_free(positions);
    mb_free(counts);
    return status;
}
