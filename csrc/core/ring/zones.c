#include "core/ring/zones.h"

#include "core/ring/vnodes.h"

/* What it takes to get one member from a heap. */
enum { STEPS_TO_POP = 100 };
/* Each tier has under an eighth of the one before, and vnodes are counted in 64 bits. */
enum { MOST_TIERS = 22 };

/* The parts of an mb_zones, until their sizes are known and they can be packed in one block. */
typedef struct {
    const mb_ring *ring;
    mb_pace *pace;
    uint32_t count, shared, tier_count;
    uint32_t *zone_of, *sizes, *by_weight;
    uint8_t *tier_of;
    mb_tier tiers[MOST_TIERS];
} draft;

static bool zone_before(const void *context, uint32_t a, uint32_t b) {
    const mb_seat *seats = context;
    return mb_bytes_compare(seats[a].member->spec.zone, seats[b].member->spec.zone) < 0;
}

/* `room` has an entry for each owner. False if it is interrupted. */
static bool number_zones(draft *zones, mb_ranked *room) {
    const mb_roster *roster = &zones->ring->roster;
    const mb_seat *seats = roster->seats;
    mb_heap zoned = {room, 0, {zone_before, seats}};
    for (uint32_t id = 0; id < roster->ids; id++) {
        if (seats[id].vnodes && seats[id].member->spec.zone.data) {
            room[zoned.count++] = (mb_ranked){mb_name_hash(seats[id].member->spec.zone), id};
        }
    }
    mb_heap_arrange(&zoned);
    for (uint32_t previous = MB_NOBODY; zoned.count;) {
        const uint32_t id = mb_heap_pop(&zoned).item;
        zones->count += previous == MB_NOBODY || !mb_bytes_equal(seats[previous].member->spec.zone,
                                                                 seats[id].member->spec.zone);
        zones->zone_of[id] = zones->count - 1;
        zones->sizes[zones->count - 1]++;
        previous = id;
        if (!mb_keep_going(zones->pace, STEPS_TO_POP)) {
            return false;
        }
    }
    zones->shared = zones->count;
    for (uint32_t id = 0; id < roster->ids; id++) {
        if (seats[id].vnodes && !seats[id].member->spec.zone.data) {
            zones->zone_of[id] = zones->count++;
        }
    }
    return true;
}

/* A tier starts where a walk would wait much longer for one of the remaining zones than it took to
 * meet all those before. False if it is interrupted. */
static bool plan_tiers(draft *zones, mb_ranked *room) {
    const mb_roster *roster = &zones->ring->roster;
    mb_heap heaviest_first = {room, zones->count, {0}};
    for (uint32_t zone = 0; zone < zones->count; zone++) {
        room[zone].key = UINT64_MAX;
    }
    for (uint32_t id = 0; id < roster->ids; id++) {
        if (roster->seats[id].vnodes) {
            room[zones->zone_of[id]].key -= roster->seats[id].vnodes;
            room[zones->zone_of[id]].item = id;
        }
    }
    mb_heap_arrange(&heaviest_first);
    uint64_t in_tier = zones->ring->vnodes;
    uint64_t remaining = in_tier;
    for (uint32_t rank = 0; rank < zones->count; rank++) {
        if (remaining <= in_tier / (8 + 4 * (uint64_t)rank)) {
            zones->tiers[zones->tier_count++].heavier_zones = rank;
            in_tier = remaining;
        }
        const mb_ranked zone = mb_heap_pop(&heaviest_first);
        zones->by_weight[rank] = zone.item;
        zones->tier_of[zone.item] = (uint8_t)zones->tier_count;
        remaining -= UINT64_MAX - zone.key;
        if (!mb_keep_going(zones->pace, STEPS_TO_POP)) {
            return false;
        }
    }
    for (uint32_t rank = 0; rank < zones->count; rank++) {
        room[zones->zone_of[zones->by_weight[rank]]].item = zones->by_weight[rank];
    }
    for (uint32_t id = 0; id < roster->ids; id++) {
        if (roster->seats[id].vnodes) {
            zones->tier_of[id] = zones->tier_of[room[zones->zone_of[id]].item];
        }
    }
    return true;
}

static size_t aligned(size_t size) { return (size + 7) / 8 * 8; }

/* Copies an array to `*end`, and moves that past it. */
static void *append(uint8_t **end, const void *array, size_t size) {
    void *copy = size ? memcpy(*end, array, size) : *end;
    *end += aligned(size);
    return copy;
}

/* A ring's caches are freed as one block each. `arrays` is the block that the draft's point into.
 */
static mb_zones *pack(const draft *zones, const uint32_t *arrays, size_t arrays_size) {
    const size_t tiers_size = zones->tier_count * sizeof(mb_tier);
    size_t size = aligned(sizeof(mb_zones)) + aligned(arrays_size) + aligned(tiers_size);
    for (uint32_t tier = 0; tier < zones->tier_count; tier++) {
        const size_t slots = zones->tiers[tier].table.capacity;
        size += slots * sizeof(uint64_t) + aligned(slots * sizeof(uint32_t));
    }
    mb_zones *packed = mb_allocate(size, 1);
    if (!packed) {
        return NULL;
    }
    uint8_t *end = (uint8_t *)packed + aligned(sizeof *packed);
    const uint32_t *copied = append(&end, arrays, arrays_size);
    mb_tier *tiers = append(&end, zones->tiers, tiers_size);
    for (uint32_t tier = 0; tier < zones->tier_count; tier++) {
        mb_table *table = &tiers[tier].table;
        table->words = append(&end, table->words, table->capacity * sizeof *table->words);
        table->lows = append(&end, table->lows, table->capacity * sizeof *table->lows);
    }
    const size_t ids = zones->ring->roster.ids;
    *packed = (mb_zones){.count = zones->count,
                         .shared = zones->shared,
                         .zone_of = copied,
                         .sizes = copied + ids,
                         .by_weight = copied + 2 * ids,
                         .tier_of = (const uint8_t *)(copied + 3 * ids),
                         .tier_count = zones->tier_count,
                         .tiers = tiers};
    atomic_store(&((mb_ring *)zones->ring)->zones_size, size);
    return packed;
}

mb_status mb_prepare_zones(const mb_ring *ring, mb_pace *pace) {
    if (mb_ready_zones(ring)) {
        return MB_OK;
    }
    const size_t ids = ring->roster.ids;
    const size_t size = ids * (3 * sizeof(uint32_t) + sizeof(uint8_t)) + 8 * sizeof(uint32_t);
    uint32_t *arrays = mb_allocate_zeroed(size, 1);
    mb_ranked *room = arrays ? mb_allocate(ring->owners, sizeof *room) : NULL;
    if (!room) {
        mb_free(arrays);
        return MB_NO_MEMORY;
    }
    draft zones = {.ring = ring,
                   .pace = pace,
                   .zone_of = arrays,
                   .sizes = arrays + ids,
                   .by_weight = arrays + 2 * ids,
                   .tier_of = (uint8_t *)(arrays + 3 * ids)};
    mb_status status =
        number_zones(&zones, room) && plan_tiers(&zones, room) ? MB_OK : MB_INTERRUPTED;
    for (uint32_t tier = 0; status == MB_OK && ring->scheme->has_vnodes && tier < zones.tier_count;
         tier++) {
        status =
            mb_place_vnodes(&zones.tiers[tier].table, ring, zones.tier_of, tier + 1, false, pace);
    }
    if (status == MB_OK && !mb_ring_fill_cache(ring, MB_CACHE_ZONES, pack(&zones, arrays, size))) {
        status = MB_NO_MEMORY;
    }
    for (uint32_t tier = 0; tier < zones.tier_count; tier++) {
        mb_table_clear(&zones.tiers[tier].table);
    }
    mb_free(room);
    mb_free(arrays);
    return status;
}
