/* The tallies of a change must add up, with each of their allocations failed in turn. */
#include <math.h>

#include "core/analysis/failover.h"
#include "core/analysis/history.h"
#include "core/analysis/levelling.h"
#include "core/analysis/loads.h"
#include "support/support.h"

enum { MOST_MEMBERS = 256, KEYS = 200, DISTINCT_KEYS = KEYS / 2 + 1, HOT_LIMIT = 8, BLOCKS = 2 };

typedef enum { EXACTLY, EVERY_ROW, EACH_KEY_ONCE } counting;

static bool is_near(double a, double b) { return fabs(a - b) < 1e-9; }

/* Half the rows have one key. The others grow in size, so that each is the second hottest yet. */
static void make_traffic(mb_key_block *block, mb_traffic *traffic, mb_totals *totals) {
    double sizes[KEYS];
    *block = (mb_key_block){.count = KEYS};
    for (unsigned row = 0; row < KEYS; row++) {
        block->keys[row] = numbered_member(row % 2 ? row : 0).name;
        sizes[row] = row % 2 ? row : KEYS;
    }
    CHECK(mb_traffic_fill(traffic, block, sizes, totals) == KEYS);
}

static double sum_of(const double *loads, const mb_ring *ring) {
    double sum = 0;
    for (uint32_t rank = 0; rank < ring->roster.count; rank++) {
        sum += loads[rank];
    }
    return sum;
}

static void check_loads_are_shares(const mb_ring *ring, const double *loads) {
    double shares[MOST_MEMBERS];
    CHECK(mb_ring_shares(ring, shares, NULL) == MB_OK);
    for (uint32_t id = 0; id < ring->roster.ids; id++) {
        CHECK(!ring->roster.seats[id].member ||
              is_near(loads[mb_ring_alphabet(ring)->ranks[id]], shares[id]));
    }
}

/* Each member's new load is its old one, less what leaves it and plus what comes. */
static void check_transfers(const mb_tally *tally) {
    const mb_side *before = &tally->before;
    const mb_side *after = &tally->after;
    const mb_transfer *transfers = tally->transfers.list.items;
    double kept_before[MOST_MEMBERS];
    double kept_after[MOST_MEMBERS];
    memcpy(kept_before, before->loads, before->ring->roster.count * sizeof(double));
    memcpy(kept_after, after->loads, after->ring->roster.count * sizeof(double));
    for (size_t i = 0; i < tally->transfers.list.count; i++) {
        kept_before[transfers[i].source] -= transfers[i].amount;
        kept_after[transfers[i].target] -= transfers[i].amount;
    }
    for (uint32_t id = 0; id < after->ring->roster.ids; id++) {
        if (after->ring->roster.seats[id].member) {
            const uint32_t other = after->other_ids[id];
            CHECK(is_near(kept_after[after->ranks[id]],
                          other == MB_NOBODY ? 0 : kept_before[before->ranks[other]]));
        }
    }
}

static void check_tally(const mb_tally *tally, counting way, const mb_totals *totals) {
    const mb_side *after = &tally->after;
    const double each_copy = sum_of(after->loads, after->ring) / (double)after->copies;
    if (tally->before.copies == after->copies) {
        check_transfers(tally);
    }
    if (way == EXACTLY) {
        CHECK(is_near(each_copy, 1));
        if (after->copies == 1) {
            check_loads_are_shares(after->ring, after->loads);
        }
    } else if (way == EVERY_ROW) {
        const mb_hot_key *hottest = tally->hot.candidates.items;
        CHECK(is_near(each_copy, totals->size));
        CHECK(hottest->counter.size == (double)BLOCKS * KEYS * KEYS / 2);
        CHECK(mb_bytes_equal(mb_hot_key_text(&tally->hot, hottest), numbered_member(0).name));
    } else {
        CHECK(tally->distinct.count == DISTINCT_KEYS);
        CHECK(is_near(each_copy, KEYS + (double)KEYS * KEYS / 4));
    }
}

/* Returns whether an allocation failed. */
static bool try_tally(const mb_ring *before, const mb_ring *after, size_t replicas, counting way) {
    mb_tally tally = {.keeps_moves = true,
                      .counts_keys_once = way == EACH_KEY_ONCE,
                      .most_hot_keys = way == EVERY_ROW ? HOT_LIMIT : 0};
    mb_totals totals = {0};
    mb_status status = mb_tally_open(&tally, before, after, replicas);
    for (int i = 0; way != EXACTLY && status == MB_OK && i < BLOCKS; i++) {
        mb_key_block block;
        mb_traffic traffic;
        make_traffic(&block, &traffic, &totals);
        status = mb_tally_traffic(&tally, &traffic);
    }
    status = status == MB_OK && way == EXACTLY ? mb_tally_exactly(&tally) : status;
    status = status == MB_OK ? mb_tally_finish(&tally) : status;
    const bool failed = allocation_failed();
    CHECK(status == MB_OK || (failed && status == MB_NO_MEMORY));
    if (status == MB_OK) {
        check_tally(&tally, way, &totals);
    }
    mb_tally_close(&tally);
    return failed;
}

/* The heirs of each member get all of its load. */
static void check_heirs(mb_failover *failover, double total) {
    const mb_transfer *heirs = failover->of_members.list.items;
    CHECK(is_near(sum_of(failover->loads, failover->ring), total));
    for (size_t i = 0; i < failover->of_members.list.count; i++) {
        CHECK(heirs[i].source != heirs[i].target);
        failover->loads[heirs[i].source] -= heirs[i].amount;
    }
    for (uint32_t rank = 0; rank < failover->ring->roster.count; rank++) {
        CHECK(failover->ring->owners == 1 || is_near(failover->loads[rank], 0));
    }
}

static bool try_failover(const mb_ring *ring, bool exactly) {
    mb_failover failover = {0};
    mb_totals totals = {0};
    mb_key_block block;
    mb_traffic traffic;
    make_traffic(&block, &traffic, &totals);
    mb_status status = mb_failover_open(&failover, ring);
    status = status == MB_OK && !exactly ? mb_failover_add(&failover, &traffic) : status;
    status = status == MB_OK ? mb_failover_finish(&failover, exactly) : status;
    const bool failed = allocation_failed();
    CHECK(status == MB_OK || (failed && status == MB_NO_MEMORY));
    if (status == MB_OK) {
        check_heirs(&failover, exactly ? 1 : totals.size);
    }
    mb_failover_close(&failover);
    return failed;
}

static void check_history(const mb_history *history, double total) {
    CHECK(history->early_rows == 2 * BLOCKS * KEYS / 3);
    for (size_t cell = 0; cell < history->cells; cell++) {
        CHECK(history->early[cell] + history->late[cell] == history->whole[cell]);
        total -= history->whole[cell];
    }
    CHECK(total == 0);
}

static bool try_log(const mb_ring *before, const mb_ring *after) {
    mb_distinct keys = {0};
    mb_log log = {.before = before, .after = after, .keys = &keys};
    mb_totals totals = {0};
    mb_status status = mb_log_open(&log);
    for (int i = 0; status == MB_OK && i < BLOCKS; i++) {
        mb_key_block block;
        mb_traffic traffic;
        make_traffic(&block, &traffic, &totals);
        status = mb_log_add(&log, &traffic);
    }
    status = status == MB_OK ? mb_log_finish(&log) : status;
    const bool failed = allocation_failed();
    CHECK(status == MB_OK || (failed && status == MB_NO_MEMORY));
    if (status == MB_OK) {
        check_history(&log.members, totals.size);
        check_history(&log.slots, totals.size);
        CHECK(keys.count == DISTINCT_KEYS);
        CHECK(keys.greatest_total == (double)BLOCKS * KEYS * KEYS / 2);
    }
    mb_log_close(&log);
    mb_distinct_clear(&keys);
    return failed;
}

/* One member starts with most of the slots. Returns whether an allocation failed. */
static bool try_levelling(uint32_t members) {
    enum { SLOTS = 4 * MOST_MEMBERS };
    uint32_t owners[SLOTS];
    double loads[SLOTS];
    double fair[MOST_MEMBERS];
    double totals[MOST_MEMBERS] = {0};
    for (uint32_t slot = 0; slot < SLOTS; slot++) {
        owners[slot] = slot < members ? slot : 0;
        loads[slot] = (slot % 2 ? 1.5 : 0.5) / SLOTS;
        fair[slot % members] = 1.0 / members;
    }
    const mb_status status =
        mb_level_by_load(&(mb_levelling){owners, SLOTS, members, NULL}, loads, fair);
    const bool failed = allocation_failed();
    CHECK(status == MB_OK || (failed && status == MB_NO_MEMORY));
    for (uint32_t slot = 0; slot < SLOTS && status == MB_OK; slot++) {
        totals[owners[slot]] += loads[slot];
        CHECK(totals[owners[slot]] < 1.02 / members + 1.5 / SLOTS);
    }
    return failed;
}

void check_analysis(const mb_ring *before, const mb_ring *after, size_t replicas, bool by_keys) {
    const bool exactly =
        !by_keys && (mb_share_positions(before, after) || mb_share_slots(before, after));
    const bool has_order = mb_ring_has_order(before);
    const counting way = exactly ? EXACTLY : replicas % 2 ? EVERY_ROW : EACH_KEY_ONCE;
    /* The first few allocations in turn, and then ever fewer: an exact tally makes many. */
    long allocation = 0;
    do {
        fail_allocation(allocation);
        allocation += 1 + (exactly ? 3 * allocation : allocation / 8);
    } while (try_tally(before, after, has_order ? replicas : 1, way));
    /* Each size of fleet once, since nothing else about the rings matters to it. */
    static bool is_levelled[MOST_MEMBERS + 1];
    const uint32_t members = MB_MAX(after->roster.count, 1);
    for (allocation = 0; !is_levelled[members]; allocation++) {
        fail_allocation(allocation);
        is_levelled[members] = !try_levelling(members);
    }
    for (allocation = 0; !exactly && after->scheme->has_slot_table; allocation++) {
        fail_allocation(allocation);
        if (!try_log(before, after)) {
            break;
        }
    }
    for (allocation = 0; has_order; allocation += 1 + allocation) {
        fail_allocation(allocation);
        if (!try_failover(after, exactly)) {
            break;
        }
    }
}
