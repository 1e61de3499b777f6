/* What must always hold of a table and a ring, worked out the slow and obvious way. */
#include <math.h>

#include "core/ring/replicas.h"
#include "core/ring/scheme.h"
#include "support/support.h"

enum { MOST_IDS = 256 };

void check_table(const mb_table *table, mb_ties ties) {
    CHECK(table->capacity == 0 || table->extent + MB_WINDOW <= table->capacity);
    CHECK(table->homes <= table->extent);
    uint64_t next_word = MB_END;
    uint32_t next_low = UINT32_MAX;
    size_t next_slot = 0;
    size_t count = 0;
    for (size_t slot = table->capacity; slot-- > 0;) {
        if (table->words[slot] & MB_GAP) {
            CHECK(table->words[slot] == (next_word | MB_GAP) && table->lows[slot] == next_low);
            CHECK(next_word == MB_END || slot < mb_table_home(table, next_word));
            continue;
        }
        mb_ranked vnode = mb_table_vnode(table, slot);
        CHECK(slot < table->extent && slot >= mb_table_home(table, vnode.key));
        CHECK(count == 0 || !mb_ranked_before(mb_table_vnode(table, next_slot), vnode, ties));
        next_word = table->words[slot];
        next_low = table->lows[slot];
        next_slot = slot;
        count++;
    }
    CHECK(count == table->count);
}

void check_ring(const mb_ring *ring) {
    const mb_roster *roster = &ring->roster;
    double shares[MOST_IDS];
    CHECK(roster->ids <= MOST_IDS && mb_ring_shares(ring, shares, NULL) == MB_OK);
    mb_ring counted = {0};
    double total = 0;
    for (uint32_t id = 0; id < roster->ids; id++) {
        const mb_seat *seat = &roster->seats[id];
        CHECK(seat->vnodes <= ring->heaviest && shares[id] >= 0 &&
              (seat->vnodes || shares[id] == 0));
        CHECK(seat->member ? mb_roster_find(roster, seat->member->spec.name) == id : !seat->vnodes);
        CHECK(!seat->member || roster->handles[id] == seat->member->spec.handle);
        counted.roster.count += seat->member != NULL;
        counted.owners += seat->vnodes > 0;
        counted.vnodes += seat->vnodes;
        total += shares[id];
    }
    CHECK(counted.roster.count == roster->count && counted.owners == ring->owners);
    CHECK(counted.vnodes == ring->vnodes && fabs(total - (ring->owners > 0)) < 1e-9);
    CHECK(ring->table.count == (ring->options.layout->place_vnodes ? ring->vnodes : 0));
    check_table(&ring->table, mb_ring_ties(ring));
}

static size_t walk_over(const mb_ring *ring, mb_bytes key, uint64_t excluded_ids, size_t wanted,
                        size_t (*take)(mb_walk *walk, size_t wanted, uint32_t *ids),
                        uint32_t *ids) {
    mb_walk walk;
    CHECK(mb_walk_open(&walk, ring) == MB_OK);
    for (uint32_t id = 0; id < ring->roster.ids; id++) {
        if (ring->roster.seats[id].member && excluded_ids >> id % 64 & 1) {
            mb_walk_exclude(&walk, mb_roster_name(&ring->roster, id));
        }
    }
    mb_walk_start(&walk, key);
    size_t count = take(&walk, wanted, ids);
    CHECK(walk.status == MB_OK);
    mb_walk_close(&walk);
    return count;
}

static void check_distances_rise(const mb_ring *ring, mb_bytes key, const uint32_t *order) {
    uint64_t distances[MOST_IDS];
    uint64_t position;
    memset(distances, 0xFF, sizeof distances);
    mb_ring_positions(ring, &key, 1, &position);
    for (uint32_t j = 0; j < ring->options.probes; j++) {
        uint64_t probe = j ? mb_xxh3_pair(position, j, ring->options.seed) : position;
        mb_ranked vnode;
        for (size_t slot = 0; mb_table_next(&ring->table, &slot, &vnode);) {
            distances[vnode.item] = MB_MIN(distances[vnode.item], vnode.key - probe);
        }
    }
    for (size_t i = 1; i < ring->owners; i++) {
        CHECK(mb_ranked_before((mb_ranked){distances[order[i - 1]], order[i - 1]},
                               (mb_ranked){distances[order[i]], order[i]}, mb_ring_ties(ring)));
    }
}

static size_t earlier_in_zone(const mb_ring *ring, const uint32_t *order, size_t place) {
    mb_bytes zone = ring->roster.seats[order[place]].member->spec.zone;
    size_t count = 0;
    for (size_t i = 0; i < place && zone.data; i++) {
        mb_bytes other = ring->roster.seats[order[i]].member->spec.zone;
        count += other.data && mb_bytes_equal(zone, other);
    }
    return count;
}

static void check_replicas(const mb_ring *ring, const uint32_t *order, size_t count,
                           const uint32_t *replicas, size_t replica_count) {
    size_t rounds[MOST_IDS];
    for (size_t place = 0; place < count; place++) {
        rounds[place] = earlier_in_zone(ring, order, place);
    }
    for (size_t round = 0, checked = 0; checked < replica_count; round++) {
        for (size_t place = 0; place < count && checked < replica_count; place++) {
            CHECK(rounds[place] != round || replicas[checked++] == order[place]);
        }
    }
}

/* A quick path may decline, but must not be wrong. */
static void check_quick_paths(const mb_ring *ring, mb_bytes key, const uint32_t *order) {
    uint32_t ids[MB_MOST_QUICK];
    const uint64_t position = mb_key_position(ring, key);
    for (size_t wanted = 0; wanted <= MB_MOST_QUICK + 1; wanted++) {
        if (mb_quick_order(ring, key, position, wanted, ids)) {
            CHECK(memcmp(ids, order, wanted * sizeof *ids) == 0);
        }
        if (mb_quick_replicas(ring, key, position, wanted, ids)) {
            check_replicas(ring, order, ring->owners, ids, wanted);
        }
    }
}

void check_lookups(const mb_ring *ring, mb_bytes key, size_t wanted, uint64_t excluded_ids) {
    uint32_t owner = mb_ring_owner(ring, key);
    uint32_t batch_owner;
    mb_ring_owners(ring, &key, 1, &batch_owner);
    CHECK(owner == batch_owner && (owner == MB_NOBODY) == (ring->owners == 0));
    if (!ring->scheme->measure) {
        return;
    }
    uint32_t order[MOST_IDS] = {MB_NOBODY};
    CHECK(walk_over(ring, key, 0, MOST_IDS, mb_walk_take, order) == ring->owners);
    CHECK(order[0] == owner);
    if (ring->table.count) {
        check_distances_rise(ring, key, order);
    }
    check_quick_paths(ring, key, order);
    size_t count = 0;
    for (size_t i = 0; i < ring->owners; i++) {
        order[count] = order[i];
        count += !(excluded_ids >> order[i] % 64 & 1);
    }
    uint32_t ids[MOST_IDS];
    size_t expected = MB_MIN(wanted, count);
    CHECK(walk_over(ring, key, excluded_ids, wanted, mb_walk_take, ids) == expected);
    CHECK(memcmp(ids, order, expected * sizeof *ids) == 0);
    CHECK(walk_over(ring, key, excluded_ids, wanted, mb_walk_replicas, ids) == expected);
    check_replicas(ring, order, count, ids, expected);
}
