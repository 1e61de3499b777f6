/* The classic ring: a key goes to the first vnode clockwise. */
#include "core/ring/arcs.h"
#include "core/ring/vnodes.h"
#include "core/ring/walk.h"
#include "core/schemes/schemes.h"
#include "core/schemes/vnode_table.h"

static uint32_t ring_owner(const mb_ring *ring, mb_bytes key, uint64_t position) {
    uint32_t owner = mb_table_owner_at_once(&ring->table, position);
    return MB_LIKELY(owner != MB_NOBODY) ? owner : mb_table_owner(&ring->table, position);
}

static void ring_owners(const mb_ring *ring, const uint64_t *positions, size_t count,
                        uint32_t *owners) {
    mb_table_owners(&ring->table, positions, count, owners);
}

static void ring_start(mb_walk *walk) {
    walk->cursors[0] = mb_table_find(&walk->ring->table, walk->probes[0]);
}

/* A gap repeats the owner that comes next anyway, so it needs no test. */
MB_INLINE size_t advance_cursor(mb_walk *walk, const uint32_t *groups, size_t wanted,
                                uint32_t *ids) {
    const uint64_t *words = walk->table->words;
    uint64_t *seen = walk->seen;
    size_t slot = walk->cursors[0];
    size_t patience = walk->patience;
    size_t count = 0;
    for (; count < wanted && patience; patience--, slot++) {
        if (MB_UNLIKELY(words[slot] == MB_END)) {
            slot = 0;
        }
        uint32_t id = mb_word_owner(words[slot]);
        uint32_t mark = mb_walk_mark(groups, id);
        ids[count] = id;
        count += !mb_bit(seen, mark);
        mb_set_bit(seen, mark);
    }
    walk->cursors[0] = slot;
    walk->patience = patience;
    return count;
}

static size_t ring_advance(mb_walk *walk, size_t wanted, uint32_t *ids) {
    return walk->groups ? advance_cursor(walk, walk->groups, wanted, ids)
                        : advance_cursor(walk, NULL, wanted, ids);
}

static uint64_t least_distance(const mb_walk *walk, const uint64_t *positions, size_t count) {
    uint64_t least = UINT64_MAX;
    for (size_t probe = 0; probe < walk->ring->options.probes; probe++) {
        for (size_t i = 0; i < count; i++) {
            uint64_t distance = positions[i] - walk->probes[probe];
            least = MB_MIN(least, distance);
        }
    }
    return least;
}

mb_status mb_measure_vnodes(mb_walk *walk) {
    const mb_ring *ring = walk->ring;
    uint64_t nearby[256];
    walk->ranking.ties = mb_ring_ties(ring);
    for (size_t i = 0; i < walk->ranking.count; i++) {
        mb_ranked *entry = &walk->ranking.entries[i];
        const mb_seat *seat = &ring->roster.seats[entry->item];
        size_t count = (size_t)seat->vnodes;
        uint64_t *positions = MB_ROOM(nearby, count);
        if (!positions) {
            return MB_NO_MEMORY;
        }
        mb_place_member(ring, seat, positions, NULL);
        entry->key = least_distance(walk, positions, count);
        mb_free_room(positions, nearby);
    }
    return MB_OK;
}

/* Sums whole numbers, so that each share is rounded once. */
static mb_status ring_shares(const mb_ring *ring, double *shares, mb_pace *pace) {
    uint64_t *lengths = mb_allocate_zeroed(ring->roster.ids, sizeof *lengths);
    if (!lengths) {
        return MB_NO_MEMORY;
    }
    mb_arcs arcs = mb_table_arcs(&ring->table);
    size_t count = 0;
    for (mb_arc arc; mb_arcs_next(&arcs, &arc);) {
        lengths[arc.owner] += arc.end - arc.start;
        if (!mb_keep_looping(pace, count++, 10)) {
            mb_free(lengths);
            return MB_INTERRUPTED;
        }
    }
    for (uint32_t id = 0; id < ring->roster.ids; id++) {
        shares[id] = (double)lengths[id] * 0x1p-64;
    }
    uint32_t first = mb_word_owner(ring->table.words[0]);
    if (lengths[first] == 0) {
        shares[first] = 1; /* it has an arc, so its sum overflowed: it has the whole ring */
    }
    mb_free(lengths);
    return MB_OK;
}

const mb_scheme mb_ring_scheme = {.has_arcs = true,
                                  .has_vnodes = true,
                                  .places_by_label = true,
                                  .table = &mb_vnode_table,
                                  .owner = ring_owner,
                                  .owners = ring_owners,
                                  .shares = ring_shares,
                                  .start = ring_start,
                                  .advance = ring_advance,
                                  .measure = mb_measure_vnodes};
