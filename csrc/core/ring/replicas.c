#include "core/ring/replicas.h"

/* Sets each named zone's size less its excluded members, and returns the number of members in no
 * zone that are not excluded. */
static size_t count_available(const mb_walk *walk, const mb_zones *zones, uint32_t *sizes) {
    size_t alone = zones->count - zones->shared;
    memcpy(sizes, zones->sizes, zones->shared * sizeof *sizes);
    for (size_t word = 0; word < walk->words && mb_walk_excludes(walk); word++) {
        for (uint64_t bits = walk->excluded[word]; bits; bits &= bits - 1) {
            uint32_t zone = zones->zone_of[64 * word + mb_trailing_zeros(bits)];
            if (zone < zones->shared) {
                sizes[zone]--;
            } else {
                alone--;
            }
        }
    }
    return alone;
}

/* Shares the wanted places among rounds: round r fills from starts[r] up to ends[r]. Returns the
 * number of rounds. `sizes` is used up. */
static size_t plan_rounds(uint32_t *sizes, size_t zone_count, size_t alone, size_t wanted,
                          uint32_t *starts, uint32_t *ends) {
    size_t rounds = 0;
    for (size_t planned = 0; planned < wanted; rounds++) {
        size_t still_open = 0;
        for (size_t zone = 0; zone < zone_count; zone++) {
            if (sizes[zone] > rounds) {
                sizes[still_open++] = sizes[zone];
            }
        }
        zone_count = still_open;
        starts[rounds] = (uint32_t)planned;
        planned += zone_count + (rounds == 0 ? alone : 0);
        ends[rounds] = (uint32_t)MB_MIN(planned, wanted);
    }
    return rounds;
}

/* What take_by_rounds has met and placed so far. For a first round alone, only `zones` is set. */
typedef struct {
    const mb_zones *zones;
    const uint32_t *sizes;   /* of the named zones, less the excluded */
    uint32_t *met;           /* members of each named zone */
    uint32_t *starts, *ends; /* of each round's empty places */
    size_t rounds;           /* less the last ones, once those are full */
} plan;

/* Whether the zone of this member has given all the copies that it can. */
static bool is_spent(const mb_walk *walk, const plan *planned, uint32_t id) {
    const uint32_t zone = planned->zones->zone_of[id];
    if (!planned->met || zone >= planned->zones->shared) {
        return mb_bit(walk->seen, mb_walk_mark(walk->groups, id));
    }
    return planned->met[zone] >= MB_MIN(planned->sizes[zone], planned->rounds);
}

typedef struct {
    uint32_t spent; /* zones at the head of `by_weight` */
    uint32_t tiers; /* that the walk has been narrowed to */
} progress;

/* Once the heavy zones are spent, the walk goes on among the light ones alone. */
static void skip_spent_zones(mb_walk *walk, const plan *planned, progress *so_far) {
    const mb_zones *zones = planned->zones;
    const uint32_t before = so_far->tiers;
    while (so_far->tiers < zones->tier_count &&
           is_spent(walk, planned, zones->by_weight[so_far->spent])) {
        so_far->tiers += ++so_far->spent == zones->tiers[so_far->tiers].heavier_zones;
    }
    if (so_far->tiers > before) {
        mb_walk_narrow(walk, &zones->tiers[so_far->tiers - 1].table, zones->tier_of, so_far->tiers);
    }
}

static size_t fill_rounds(mb_walk *walk, plan *planned, size_t wanted, uint32_t *ids) {
    const mb_zones *zones = planned->zones;
    progress so_far = {0};
    size_t count = 0;
    while (count < wanted && walk->status == MB_OK) {
        uint32_t batch[8];
        size_t asked = MB_MIN(wanted - count + 1, MB_LENGTH(batch));
        if (zones->tier_count) {
            skip_spent_zones(walk, planned, &so_far);
            asked = so_far.tiers ? 1 : asked;
        }
        const size_t taken = mb_walk_take(walk, asked, batch);
        for (size_t i = 0; i < taken; i++) {
            const uint32_t zone = zones->zone_of[batch[i]];
            const uint32_t round = zone < zones->shared ? planned->met[zone]++ : 0;
            if (round < planned->rounds && planned->starts[round] < planned->ends[round]) {
                ids[planned->starts[round]++] = batch[i];
                count++;
            }
        }
        const size_t last = planned->rounds - 1;
        planned->rounds -= planned->starts[last] == planned->ends[last];
    }
    return walk->status == MB_OK ? count : 0;
}

static size_t take_by_rounds(mb_walk *walk, const mb_zones *zones, size_t wanted, uint32_t *ids) {
    uint32_t nearby[192];
    uint32_t *sizes = MB_ROOM(nearby, 2 * (zones->shared + wanted));
    if (!sizes) {
        walk->status = MB_NO_MEMORY;
        return 0;
    }
    plan planned = {.zones = zones, .sizes = sizes, .met = sizes + zones->shared};
    planned.starts = planned.met + zones->shared;
    planned.ends = planned.starts + wanted;
    const size_t alone = count_available(walk, zones, sizes);
    memcpy(planned.met, sizes, zones->shared * sizeof *sizes);
    planned.rounds =
        plan_rounds(planned.met, zones->shared, alone, wanted, planned.starts, planned.ends);
    memset(planned.met, 0, zones->shared * sizeof *sizes);
    const size_t count = fill_rounds(walk, &planned, wanted, ids);
    mb_free_room(sizes, nearby);
    return count;
}

/* For when there are enough zones for each copy to have its own. take_by_rounds would be from a
 * third slower to twice as slow. */
static size_t take_first_round(mb_walk *walk, const mb_zones *zones, size_t wanted, uint32_t *ids) {
    const plan planned = {.zones = zones};
    progress so_far = {0};
    walk->groups = zones->zone_of;
    size_t count = mb_walk_take(walk, MB_MIN(wanted, mb_heavy_zones(zones)), ids);
    while (count < wanted && walk->status == MB_OK) {
        skip_spent_zones(walk, &planned, &so_far);
        count += mb_walk_take(walk, 1, ids + count);
    }
    return count;
}

size_t mb_walk_replicas(mb_walk *walk, size_t wanted, uint32_t *ids) {
    const mb_ring *ring = walk->ring;
    wanted = MB_MIN(wanted, walk->left);
    /* A scheme with cursors has set them already, and they are as quick. */
    if (!ring->scheme->advance && !mb_walk_excludes(walk) &&
        mb_quick_replicas(ring, walk->key, walk->probes[0], wanted, ids)) {
        return wanted;
    }
    if (ring->zoned == 0) {
        return mb_walk_take(walk, wanted, ids);
    }
    const mb_zones *zones = mb_ring_zones(ring);
    if (!zones) {
        walk->status = MB_NO_MEMORY;
        return 0;
    }
    return wanted > zones->count || mb_walk_excludes(walk)
               ? take_by_rounds(walk, zones, wanted, ids)
               : take_first_round(walk, zones, wanted, ids);
}
