/* Builds a SlotRing's table, and updates it when the members change.
 *
 * To build, each member claims the slots that it reaches by some time, and the few that nobody has
 * reached are settled by asking everyone. A newcomer tries only the slots that it reaches before
 * the last owner did, and a leaver's slots are settled again. Of members that share a placement
 * key, only the leader takes part. */
#include "core/schemes/slot_ring_build.h"

#include <math.h>

#include "core/ring/commit.h"
#include "core/schemes/slot_race.h"
#include "core/schemes/slot_table.h"

/* Steps to claim a slot, to challenge its owner and to ready a member for the race. To settle a
 * slot takes SETTLE_STEPS, and one more for every MEMBERS_A_STEP members. */
enum {
    CLAIM_STEPS = 2,
    CHALLENGE_STEPS = 5,
    RUNNER_STEPS = 40,
    SETTLE_STEPS = 2,
    MEMBERS_A_STEP = 3
};

enum { PREFETCH_AHEAD = 24 };

/* A claim is the top bits of an arrival, and then the member's id. */
#define ID_MASK ((uint64_t)MB_MAX_MEMBERS - 1)
#define UNCLAIMED UINT64_MAX

static uint64_t steps_to_settle(uint32_t members) {
    return SETTLE_STEPS + members / MEMBERS_A_STEP;
}

/* Claims leave 2^-h of the slots to settle. This h makes the two together cheapest, and is 0 for a
 * fleet so small that claims do not pay. */
static double halvings_for(uint32_t members) {
    const double saving = (double)steps_to_settle(members) / CLAIM_STEPS;
    return saving > 2.5 ? log2(saving) : 0;
}

static uint64_t steps_to_build(uint32_t slots, uint32_t leaders, uint32_t members) {
    const double halvings = halvings_for(leaders);
    const double each =
        halvings * 0.7 * CLAIM_STEPS + (double)steps_to_settle(leaders) / exp2(halvings);
    return (uint64_t)(each * slots) + (uint64_t)members * RUNNER_STEPS;
}

/* The number of slots that a member reaches within a weighted distance. */
static uint32_t ranks_within(mb_course course, const mb_runner *runner, uint64_t distance) {
    uint32_t count = 0;
    for (uint32_t step = course.mask + 1; step && runner->reciprocal; step /= 2) {
        const uint32_t last = count + step - 1;
        count +=
            last <= course.mask && mb_arrival(course, runner, last, false) <= distance ? step : 0;
    }
    return count;
}

MB_INLINE void claim_block(const mb_ring *ring, uint32_t id, uint32_t first, size_t count,
                           unsigned shift, bool even, uint64_t *claims) {
    const mb_race *race = ring->state;
    const mb_course course = race->course;
    const mb_runner runner = race->runners[id];
    uint32_t slots[MB_BLOCK];
    mb_slots_at_ranks(course, &runner, first, count, slots);
    for (size_t i = 0; i < count; i++) {
        MB_PREFETCH(claims + slots[MB_MIN(i + PREFETCH_AHEAD, count - 1)]);
        const uint64_t arrival = mb_arrival(course, &runner, first + (uint32_t)i, even);
        const uint64_t own = ((even ? arrival >> 1 : arrival << shift) & ~ID_MASK) | id;
        const uint64_t held = claims[slots[i]];
        uint64_t best = MB_MIN(own, held);
        if (MB_UNLIKELY((own ^ held) <= ID_MASK)) {
            best = mb_comes_first(ring, slots[i], id, (uint32_t)(held & ID_MASK)) ? own : held;
        }
        claims[slots[i]] = best;
    }
}

/* Afterwards a slot that has a claim has its owner's, since all who reach it in time have tried. */
static bool claim_slots(const mb_ring *ring, uint64_t distance, uint64_t *claims, mb_pace *pace) {
    const mb_race *race = ring->state;
    const unsigned shift = mb_leading_zeros(distance | 1) - 1; /* keeps the top bit clear */
    memset(claims, 0xFF, ring->slots * sizeof *claims);
    for (size_t line = 0; line < race->leader_count; line++) {
        const uint32_t id = race->leaders[line];
        const uint32_t ranks = ranks_within(race->course, &race->runners[id], distance);
        for (uint32_t first = 0; first < ranks; first += MB_BLOCK) {
            const size_t count = MB_MIN(ranks - first, (uint32_t)MB_BLOCK);
            if (race->even) {
                claim_block(ring, id, first, count, shift, true, claims);
            } else {
                claim_block(ring, id, first, count, shift, false, claims);
            }
            if (!mb_keep_going(pace, count * CLAIM_STEPS)) {
                return false;
            }
        }
        if (!mb_keep_going(pace, (uint64_t)4 * RUNNER_STEPS)) {
            return false;
        }
    }
    return true;
}

/* Slots that wait for an owner, to be settled a block at a time. */
typedef struct {
    mb_ring *ring;
    mb_pace *pace;
    size_t count;
    uint32_t slots[2 * MB_BLOCK];
} open_slots;

/* Settles whole blocks, or with `all` what is left too. False if it is interrupted. */
static bool settle(open_slots *open, bool all) {
    mb_race *race = open->ring->state;
    const mb_slot_table table = open->ring->slot_table;
    bool going = true;
    while (going && open->count >= (all ? 1 : MB_BLOCK)) {
        const size_t count = MB_MIN(open->count, (size_t)MB_BLOCK);
        const uint32_t *slots = open->slots + (open->count -= count);
        uint32_t ids[MB_BLOCK];
        const uint64_t reach = mb_winners_of(open->ring, slots, count, ids);
        race->reach = MB_MAX(race->reach, reach);
        for (size_t i = 0; i < count; i++) {
            mb_set_slot_owner(table, slots[i], ids[i]);
        }
        going = mb_keep_going(open->pace, count * steps_to_settle(race->leader_count));
    }
    return going;
}

/* Without `claims`, it settles every slot. */
static bool fill_table(mb_ring *ring, const uint64_t *claims, mb_pace *pace) {
    const mb_slot_table table = ring->slot_table;
    open_slots open = {.ring = ring, .pace = pace};
    bool going = true;
    for (uint32_t start = 0; going && start < ring->slots; start += MB_BLOCK) {
        size_t count = open.count;
        for (uint32_t slot = start; slot < start + MB_BLOCK; slot++) {
            open.slots[count] = slot;
            count += !claims || claims[slot] == UNCLAIMED;
        }
        for (uint32_t slot = start; claims && slot < start + MB_BLOCK; slot++) {
            mb_set_slot_owner(table, slot, (uint32_t)(claims[slot] & ID_MASK));
        }
        open.count = count;
        going = settle(&open, start + MB_BLOCK == ring->slots) && mb_keep_going(pace, MB_BLOCK);
    }
    return going;
}

static mb_status build(mb_edit *edit, mb_ring *ring, const mb_change *change) {
    if (ring->owners == 0) {
        return MB_OK;
    }
    if (mb_is_too_long(edit->pace, steps_to_build(ring->slots, ring->owners, ring->owners))) {
        return MB_INTERRUPTED;
    }
    mb_status status = mb_race_make(ring, edit->pace);
    status = status == MB_OK ? mb_slot_table_make(ring) : status;
    if (status != MB_OK) {
        return status;
    }
    mb_race *race = ring->state;
    race->built_units = race->leader_units;
    const double halvings = halvings_for(race->leader_count);
    if (halvings == 0) {
        return fill_table(ring, NULL, edit->pace) ? MB_OK : MB_INTERRUPTED;
    }
    uint64_t *claims = mb_allocate(ring->slots, sizeof *claims);
    if (!claims) {
        return MB_NO_MEMORY;
    }
    /* The chance that nobody reaches a slot halves with each 2^57 / units of weighted distance. */
    race->reach = (uint64_t)(halvings * 0x1p57 / (double)race->leader_units);
    const bool done =
        claim_slots(ring, race->reach, claims, edit->pace) && fill_table(ring, claims, edit->pace);
    mb_free(claims);
    return done ? MB_OK : MB_INTERRUPTED;
}

static uint64_t price(const mb_ring *ring, const mb_change *change) {
    const mb_race *race = ring->state;
    if (!race) {
        return MB_BUILD_INSTEAD;
    }
    uint64_t leaving = 0;
    uint64_t joining = 0;
    double challenged = 0; /* in whole tables */
    for (size_t i = 0; i < change->removed_count; i++) {
        const uint32_t id = change->removed[i];
        leaving += mb_is_leader(race, id) ? ring->roster.seats[id].vnodes : 0;
    }
    for (size_t i = 0; i < change->added_count; i++) {
        joining += change->added[i].vnodes;
        challenged += 1 - exp2(-0x1p-57 * (double)race->reach * (double)change->added[i].vnodes);
    }
    const uint32_t members =
        (uint32_t)(ring->roster.count - change->removed_count + change->added_count);
    const uint32_t most_leaders =
        MB_MIN(members, race->leader_count + (uint32_t)change->added_count);
    const double settled = (double)leaving / (double)race->leader_units;
    const double each =
        settled * (double)steps_to_settle(most_leaders) + challenged * CHALLENGE_STEPS;
    const uint64_t steps = (uint64_t)(each * ring->slots) + (uint64_t)members * RUNNER_STEPS;
    /* Newcomers never lower `reach`, so a fleet that has doubled is built again to find it. */
    const bool worth_patching = leaving < race->leader_units &&
                                race->leader_units - leaving + joining <= 2 * race->built_units &&
                                mb_width_for(members) == ring->slot_table.width &&
                                steps < steps_to_build(ring->slots, most_leaders, members);
    return worth_patching ? steps : MB_BUILD_INSTEAD;
}

MB_INLINE size_t find_vacated(mb_slot_table table, const bool *left, uint32_t start,
                              uint32_t *slots) {
    size_t count = 0;
    MB_UNROLL
    for (uint32_t slot = start; slot < start + MB_BLOCK; slot++) {
        slots[count] = slot;
        count += left[mb_slot_table_owner(table, slot)];
    }
    return count;
}

static mb_status settle_vacated(mb_ring *ring, const mb_change *change, mb_pace *pace) {
    bool *left = mb_allocate_zeroed(ring->roster.ids, sizeof *left);
    if (!left) {
        return MB_NO_MEMORY;
    }
    for (size_t i = 0; i < change->removed_count; i++) {
        left[change->removed[i]] = true;
    }
    open_slots open = {.ring = ring, .pace = pace};
    bool going = true;
    for (uint32_t start = 0; going && start < ring->slots; start += MB_BLOCK) {
        open.count += find_vacated(ring->slot_table, left, start, open.slots + open.count);
        going = settle(&open, start + MB_BLOCK == ring->slots) && mb_keep_going(pace, MB_BLOCK / 2);
    }
    mb_free(left);
    return going ? MB_OK : MB_INTERRUPTED;
}

MB_INLINE void challenge_block(const mb_ring *ring, uint32_t id, uint32_t first, size_t count,
                               bool even) {
    const mb_race race = *(const mb_race *)ring->state;
    const mb_runner runner = race.runners[id];
    const mb_slot_table table = ring->slot_table;
    uint32_t slots[MB_BLOCK];
    mb_slots_at_ranks(race.course, &runner, first, count, slots);
    for (size_t i = 0; i < count; i++) {
        const uint32_t owner = mb_slot_table_owner(table, slots[i]);
        const uint64_t own = mb_arrival(race.course, &runner, first + (uint32_t)i, even);
        const uint64_t held = mb_arrival_at(&race, owner, slots[i], even);
        uint32_t winner = (uint32_t)mb_if_below(own, held, id, owner);
        if (MB_UNLIKELY(own == held) && owner != id && mb_comes_first(ring, slots[i], id, owner)) {
            winner = id;
        }
        mb_set_slot_owner(table, slots[i], winner);
    }
}

static bool challenge_owners(const mb_ring *ring, uint32_t id, mb_pace *pace) {
    const mb_race *race = ring->state;
    const uint32_t ranks = ranks_within(race->course, &race->runners[id], race->reach);
    for (uint32_t first = 0; first < ranks; first += MB_BLOCK) {
        const size_t count = MB_MIN(ranks - first, (uint32_t)MB_BLOCK);
        if (race->even) {
            challenge_block(ring, id, first, count, true);
        } else {
            challenge_block(ring, id, first, count, false);
        }
        if (!mb_keep_going(pace, count * CHALLENGE_STEPS)) {
            return false;
        }
    }
    return true;
}

/* A newcomer may have taken a leaver's id, so vacated slots are settled before any is challenged.
 */
static mb_status change_table(mb_edit *edit, mb_ring *ring, const mb_change *change) {
    const mb_race *before = edit->ring->state;
    mb_reseat(edit, ring, change);
    mb_status status = mb_race_make(ring, edit->pace);
    if (status != MB_OK) {
        return status;
    }
    mb_race *race = ring->state;
    race->reach = before->reach;
    race->built_units = MB_MIN(before->built_units, race->leader_units);
    status = change->removed_count ? settle_vacated(ring, change, edit->pace) : MB_OK;
    for (size_t i = 0; i < change->added_count && status == MB_OK; i++) {
        const uint32_t id = mb_roster_find(&ring->roster, change->added[i].member->spec.name);
        status = !mb_is_leader(race, id) || challenge_owners(ring, id, edit->pace) ? MB_OK
                                                                                   : MB_INTERRUPTED;
    }
    return status;
}

static void free_table(mb_ring *ring) {
    mb_slot_table_free(ring);
    mb_free(ring->state);
}

static size_t size_of(const mb_ring *ring) {
    return ring->state ? mb_slot_table_size(ring) + ((const mb_race *)ring->state)->size : 0;
}

/* A clone needs no race of its own, since change_table makes one. */
const mb_table_hooks mb_slot_ring_table = {.build = build,
                                           .price = price,
                                           .change = change_table,
                                           .clone = mb_slot_table_clone,
                                           .free = free_table,
                                           .size_of = size_of};

/* Keeps a slot's earliest claims in order, one for each group. False if two are too close to call.
 */
MB_INLINE bool keep_earliest(uint64_t *kept, size_t wanted, uint64_t own, const uint32_t *groups) {
    bool clear = true;
    uint64_t carried = own;
    for (size_t i = 0; i < wanted; i++) {
        const uint64_t held = kept[i];
        clear &= (own ^ held) > ID_MASK;
        kept[i] = mb_if_below(carried, held, carried, held);
        carried ^= held ^ kept[i];
        if (groups) { /* of two claims from one group, the later is dropped */
            const uint32_t holder = (uint32_t)(mb_if_below(held, UNCLAIMED, held, own) & ID_MASK);
            carried |= 0 - (uint64_t)(groups[holder] == groups[own & ID_MASK]);
        }
    }
    return clear;
}

MB_INLINE bool claim_places(const mb_ring *ring, const uint32_t *groups, size_t wanted,
                            uint64_t *claims, uint32_t *ids, mb_pace *pace) {
    const mb_race *race = ring->state;
    /* With this many claims on the average slot, about one slot in 50 is left short. */
    const double each = groups ? 4.0 * (double)wanted + 2 : 1.6 * (double)wanted + 2.8;
    const uint64_t distance = (uint64_t)(each / 0.693 * 0x1p57 / (double)ring->vnodes);
    const unsigned shift = mb_leading_zeros(distance | 1);
    for (uint32_t id = 0; id < ring->roster.ids; id++) {
        const mb_runner runner = race->runners[id];
        const uint32_t ranks = ranks_within(race->course, &runner, distance);
        for (uint32_t first = 0; first < ranks; first += MB_BLOCK) {
            const size_t count = MB_MIN(ranks - first, (uint32_t)MB_BLOCK);
            uint32_t slots[MB_BLOCK];
            mb_slots_at_ranks(race->course, &runner, first, count, slots);
            for (uint32_t i = 0; i < count; i++) {
                MB_PREFETCH(claims + slots[MB_MIN(i + PREFETCH_AHEAD, count - 1)] * wanted);
                const uint64_t arrival = mb_arrival(race->course, &runner, first + i, race->even);
                const uint64_t own =
                    ((race->even ? arrival : arrival << shift) >> 1 & ~ID_MASK) | id;
                if (MB_UNLIKELY(!keep_earliest(claims + slots[i] * wanted, wanted, own, groups))) {
                    ids[slots[i] * wanted] = MB_NOBODY;
                }
            }
            if (!mb_keep_going(pace, count * wanted * CLAIM_STEPS)) {
                return false;
            }
        }
        if (!mb_keep_going(pace, (uint64_t)4 * RUNNER_STEPS)) {
            return false;
        }
    }
    return true;
}

mb_status mb_first_to_each_slot(const mb_ring *ring, const uint32_t *groups, size_t wanted,
                                uint32_t *ids, mb_pace *pace) {
    const size_t count = ring->slots * wanted;
    uint64_t *claims = mb_allocate(count, sizeof *claims);
    if (!claims) {
        return MB_NO_MEMORY;
    }
    memset(claims, 0xFF, count * sizeof *claims);
    memset(ids, 0, count * sizeof *ids);
    const bool done = groups ? claim_places(ring, groups, wanted, claims, ids, pace)
                             : claim_places(ring, NULL, wanted, claims, ids, pace);
    for (size_t start = 0; done && start < count; start += wanted) {
        const bool known = ids[start] != MB_NOBODY && claims[start + wanted - 1] != UNCLAIMED;
        for (size_t i = start; i < start + wanted; i++) {
            ids[i] = known ? (uint32_t)(claims[i] & ID_MASK) : MB_NOBODY;
        }
    }
    mb_free(claims);
    return done ? MB_OK : MB_INTERRUPTED;
}
