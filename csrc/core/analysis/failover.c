#include "core/analysis/failover.h"

#include <math.h>

#include "core/analysis/holders.h"
#include "core/ring/arcs.h"

static mb_status number_zones(mb_failover *failover, const mb_alphabet *alphabet) {
    const mb_roster *roster = &failover->ring->roster;
    const mb_status status = mb_prepare_zones(failover->ring, failover->pace);
    if (status != MB_OK) {
        return status;
    }
    const mb_zones *zones = failover->zones = mb_ready_zones(failover->ring);
    failover->zone_ranks = mb_allocate(zones->count, sizeof *failover->zone_ranks);
    if (!failover->zone_ranks) {
        return MB_NO_MEMORY;
    }
    for (uint32_t rank = roster->count; rank--;) {
        if (roster->seats[alphabet->ids[rank]].vnodes) {
            failover->zone_ranks[zones->zone_of[alphabet->ids[rank]]] = rank;
        }
    }
    return MB_OK;
}

mb_status mb_failover_open(mb_failover *failover, const mb_ring *ring) {
    failover->ring = ring;
    const mb_status status = mb_walk_open(&failover->walk, ring);
    if (status != MB_OK || ring->owners == 0) {
        return status != MB_OK ? status : MB_NO_OWNER;
    }
    const mb_alphabet *alphabet = mb_ring_alphabet(ring);
    failover->ranks = alphabet ? alphabet->ranks : NULL;
    failover->loads = mb_allocate_zeroed(ring->roster.count, sizeof *failover->loads);
    failover->of_members = failover->of_zones =
        (mb_transfers){.members = ring->roster.count, .pace = failover->pace};
    if (!alphabet || !failover->loads) {
        return MB_NO_MEMORY;
    }
    return ring->zoned ? number_zones(failover, alphabet) : MB_OK;
}

void mb_failover_close(mb_failover *failover) {
    if (failover->ring) {
        mb_walk_close(&failover->walk);
    }
    mb_free(failover->zone_ranks);
    mb_free(failover->cell_loads);
    mb_free(failover->loads);
    mb_free(failover->of_members.list.items);
    mb_free(failover->of_zones.list.items);
}

static mb_status note_heir(mb_failover *failover, bool by_zone, uint32_t owner, uint32_t heir,
                           double amount) {
    const uint32_t down = by_zone ? failover->zone_ranks[failover->zones->zone_of[owner]]
                                  : (uint32_t)failover->ranks[owner];
    return mb_transfers_add(by_zone ? &failover->of_zones : &failover->of_members, down,
                            (uint32_t)failover->ranks[heir], amount);
}

/* Whether the member is in a named zone, and somebody is outside it. */
static bool zone_has_heirs(const mb_zones *zones, uint32_t id) {
    return zones && zones->zone_of[id] < zones->shared && zones->count > 1;
}

/* Counts some keys whose first two members are `ids`, or whose only one is. */
static mb_status inherit(mb_failover *failover, const uint32_t *ids, double amount) {
    failover->loads[failover->ranks[ids[0]]] += amount;
    return failover->ring->owners > 1 ? note_heir(failover, false, ids[0], ids[1], amount) : MB_OK;
}

/* If so, the zone's heir is the second replica, which is the first member outside the zone. */
static bool share_a_zone(const mb_zones *zones, const uint32_t *ids) {
    return zones->zone_of[ids[0]] == zones->zone_of[ids[1]];
}

static mb_status inherit_key(mb_failover *failover, mb_bytes key, uint64_t position,
                             double amount) {
    mb_walk *walk = &failover->walk;
    uint32_t ids[MB_MOST_QUICK] = {0};
    mb_status status = mb_count_steps(failover->pace, mb_steps_to_walk(walk->ring, 2));
    if (status == MB_OK) {
        status = mb_holders_at(walk, key, position, false, MB_MIN(walk->ring->owners, 2), ids);
    }
    status = status == MB_OK ? inherit(failover, ids, amount) : status;
    if (status != MB_OK || !zone_has_heirs(failover->zones, ids[0])) {
        return status;
    }
    if (share_a_zone(failover->zones, ids)) {
        status = mb_holders_at(walk, key, position, true, 2, ids);
    }
    return status == MB_OK ? note_heir(failover, true, ids[0], ids[1], amount) : status;
}

static mb_status inherit_keys(mb_failover *failover, const mb_traffic *traffic) {
    mb_bytes keys[MB_BLOCK];
    uint64_t positions[MB_BLOCK];
    mb_scratch scratch;
    mb_scratch_init(&scratch);
    mb_status status = mb_locate_keys(failover->ring, traffic->block, &scratch, keys, positions);
    for (size_t i = 0; i < traffic->block->count && status == MB_OK; i++) {
        if (traffic->sizes[i] > 0) {
            status = inherit_key(failover, keys[i], positions[i], traffic->sizes[i]);
        }
    }
    mb_scratch_clear(&scratch);
    return status;
}

/* The keys of a cell have the same heirs, so those are found once, at the end. */
mb_status mb_failover_add(mb_failover *failover, const mb_traffic *traffic) {
    const mb_scheme *scheme = failover->ring->scheme;
    if (!scheme->has_arcs && !scheme->has_slot_table) {
        return inherit_keys(failover, traffic);
    }
    if (!failover->cell_loads) {
        failover->cell_loads =
            mb_allocate_zeroed(mb_count_cells(failover->ring), sizeof *failover->cell_loads);
    }
    return failover->cell_loads ? mb_add_cell_loads(failover->ring, traffic, failover->cell_loads)
                                : MB_NO_MEMORY;
}

static mb_status inherit_slots(mb_failover *failover, bool by_zone) {
    const mb_ring *ring = failover->ring;
    const double *loads = failover->cell_loads;
    size_t loaded = ring->slots;
    for (uint32_t slot = 0; loads && slot < ring->slots; slot++) {
        loaded -= loads[slot] == 0;
    }
    mb_slot_holders holders;
    mb_status status = mb_slot_holders_prepare(&holders, ring, by_zone, MB_MIN(ring->owners, 2),
                                               loaded, failover->pace);
    for (uint32_t slot = 0; slot < ring->slots && status == MB_OK; slot++) {
        const double load = loads ? loads[slot] : mb_slot_share(ring, slot);
        uint32_t ids[MB_MOST_QUICK] = {0};
        if (!mb_keep_looping(failover->pace, slot, 10)) {
            status = MB_INTERRUPTED;
        } else if (load > 0 &&
                   (!by_zone || zone_has_heirs(failover->zones, mb_slot_owner(ring, slot)))) {
            status = mb_holders_of_slot(&holders, &failover->walk, slot, ids, failover->pace);
            if (status == MB_OK) {
                status = by_zone ? note_heir(failover, true, ids[0], ids[1], load)
                                 : inherit(failover, ids, load);
            }
        }
    }
    mb_free(holders.known);
    return status;
}

/* The load of the arc that `arcs` has just passed, whose cells start at `cell`. */
static double load_of_arc(const mb_failover *failover, size_t cell, const mb_arcs *arcs) {
    double load = 0;
    for (; cell < arcs->slot; cell++) {
        load += failover->cell_loads[cell];
    }
    return load;
}

/* A run of one member's arcs, or of one zone's, goes to the vnode after it. The last run wraps
 * round, so a second lap goes as far as its heir. */
static mb_status inherit_arcs(mb_failover *failover, bool by_zone) {
    const uint32_t *groups = by_zone ? failover->zones->zone_of : NULL;
    uint32_t down = MB_NOBODY;
    double lost = 0;
    for (int lap = 0; lap < 2; lap++) {
        mb_arcs arcs = mb_table_arcs(&failover->ring->table);
        size_t cell = 0;
        for (mb_arc arc; mb_arcs_next(&arcs, &arc); cell = arcs.slot) {
            mb_status status = mb_count_steps(failover->pace, 20);
            const bool run_ends =
                down == MB_NOBODY || mb_walk_mark(groups, arc.owner) != mb_walk_mark(groups, down);
            if (status == MB_OK && run_ends && lost > 0 &&
                (!by_zone || zone_has_heirs(failover->zones, down))) {
                status = note_heir(failover, by_zone, down, arc.owner, lost);
            }
            if (status != MB_OK || (run_ends && lap == 1)) {
                return status;
            }
            if (lap == 0) {
                const double load =
                    failover->cell_loads ? load_of_arc(failover, cell, &arcs) : arc.fraction;
                lost = (run_ends ? 0 : lost) + load;
                down = arc.owner;
                failover->loads[failover->ranks[down]] += by_zone ? 0 : load;
            }
        }
    }
    return MB_OK;
}

mb_status mb_failover_finish(mb_failover *failover, bool exactly) {
    const mb_scheme *scheme = failover->ring->scheme;
    const bool has_zones = failover->zones && failover->zones->shared;
    mb_status status = MB_OK;
    if (exactly && !scheme->has_arcs && !scheme->has_slot_table) {
        return MB_NO_ORDER;
    }
    if (exactly || failover->cell_loads) {
        mb_status (*inherit_cells)(mb_failover *, bool) =
            scheme->has_arcs ? inherit_arcs : inherit_slots;
        status = inherit_cells(failover, false);
        status = status == MB_OK && has_zones ? inherit_cells(failover, true) : status;
    }
    status = status == MB_OK ? mb_transfers_merge(&failover->of_zones) : status;
    return status == MB_OK ? mb_transfers_merge(&failover->of_members) : status;
}

mb_outcome mb_failure_outcome(const mb_transfer *heirs, size_t count, double lost,
                              const double *shares, const double *fair) {
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += heirs[i].amount;
    }
    mb_outcome outcome = {.part = -1, .ratio = -1, .growth = -1};
    for (size_t i = 0; i < count; i++) {
        const uint32_t heir = heirs[i].target;
        const double part = heirs[i].amount / total;
        const double ratio = (shares[heir] + part * lost) / fair[heir];
        const double growth = shares[heir] > 0 ? part * lost / shares[heir]
                              : part > 0       ? (double)INFINITY
                                               : 0;
        if (part > outcome.part) {
            outcome.main_heir = heir;
            outcome.part = part;
        }
        if (ratio > outcome.ratio) {
            outcome.busiest = heir;
            outcome.ratio = ratio;
        }
        if (growth > outcome.growth) {
            outcome.grows_most = heir;
            outcome.growth = growth;
        }
    }
    return outcome;
}
