/* Sharing out work: exact arithmetic, and failed allocations and interruptions at every point. */
#include "core/util/sort_with_ties.h"
#include "core/work/allocate.h"
#include "core/work/distribute.h"
#include "core/work/leaders.h"
#include "core/work/ledger.h"
#include "support/tests.h"

enum { MEMBERS = 40, KEYS = 150, REPLICAS = 3 };

static void wide_products_are_exact(void) {
    const uint64_t most = UINT64_MAX;
    CHECK(mb_multiply_divide(most, UINT64_C(1) << 62, UINT64_C(3) << 61) == most / 3 * 2);
    CHECK(mb_multiply_divide(most, 3, 2) == most);
    CHECK(mb_product_is_less(most - 1, most - 3, most - 2, most - 2));
    CHECK(!mb_product_is_less(most, 6, 3, most));
    uint64_t state = 1;
    for (int i = 0; i < 1000; i++) {
        const uint64_t a = next_random(&state) >> i % 60 | 1;
        const uint64_t b = next_random(&state) | 1;
        const uint64_t c = next_random(&state) | 1;
        CHECK(!mb_triple_product_is_less((uint64_t[]){a, b, c}, (uint64_t[]){c, a, b}));
        CHECK(!mb_triple_product_is_less((uint64_t[]){c, a, b}, (uint64_t[]){a, b, c}));
        CHECK(mb_triple_product_is_less((uint64_t[]){a, b - 1, c}, (uint64_t[]){c, a, b}));
    }
}

static bool greater_first(const void *context, uint32_t a, uint32_t b) { return a > b; }

static void equal_keys_are_sorted_by_their_ties(void) {
    uint64_t state = 2;
    for (uint32_t count = 0; count < 70; count++) {
        mb_ranked *entries = mb_allocate(count, sizeof *entries);
        uint64_t sum = 0;
        for (uint32_t i = 0; i < count; i++) {
            entries[i] = (mb_ranked){next_random(&state) % (1 + count % 3),
                                     (uint32_t)(next_random(&state) % 1000)};
            sum += entries[i].item;
        }
        const mb_ties ties = {greater_first, NULL};
        CHECK(mb_sort_with_ties(&entries, count, ties, NULL) == MB_OK);
        for (uint32_t i = 0; i < count; i++) {
            CHECK(i == 0 || !mb_ranked_before(entries[i], entries[i - 1], ties));
            sum -= entries[i].item;
        }
        CHECK(sum == 0);
        mb_free(entries);
    }
}

typedef enum {
    ALLOCATE,
    BY_COUNT,
    BY_SIZE,
    WITH_REPLICAS,
    SIZED_COPIES,
    BY_LABEL,
    ONE_TAG,
    LEADERS,
    JOBS
} job;

typedef struct {
    uint32_t rows[KEYS], owners[REPLICAS * KEYS];
} result;

/* Member m has the keys from m on, wrapping round, and led all that it could. */
static mb_status choose_leaders(const mb_bytes *keys, mb_pace *pace, result *out) {
    enum { COPIES = KEYS * REPLICAS };
    mb_bytes pairs[2 * COPIES];
    uint32_t owners[2 * COPIES];
    for (unsigned i = 0; i < 2 * COPIES; i++) {
        owners[i] = i % COPIES / REPLICAS;
        pairs[i] = keys[(owners[i] + i % REPLICAS) % KEYS];
    }
    const mb_copies plan = {KEYS, 2 * COPIES, COPIES, pairs, owners};
    return mb_choose_leaders(&plan, &(mb_leadership){.chosen = out->owners}, pace);
}

/* The earlier plan gave every key to one of three members, so there is much to move. */
static mb_status run_job(const mb_ring *ring, job kind, mb_pace *pace, result *out) {
    mb_bytes keys[KEYS];
    double sizes[KEYS];
    uint32_t holders[KEYS];
    uint32_t labels[KEYS];
    mb_bytes tagged[KEYS];
    for (unsigned i = 0; i < KEYS; i++) {
        keys[i] = numbered_member(i).name;
        sizes[i] = i % 10 ? 50 + i * i % 47 : 0;
        holders[i] = i % 3;
        labels[i] = i * i % 11;
        tagged[i] = MB_TEXT("{tag}");
    }
    const mb_work work = {
        .count = KEYS,
        .keys = keys,
        .spelt = kind == ONE_TAG ? tagged : keys,
        .labels = kind == BY_LABEL ? labels : NULL,
        .sizes = kind == BY_SIZE || kind == SIZED_COPIES ? sizes : NULL,
        .replicas = kind == WITH_REPLICAS || kind == SIZED_COPIES || kind == ONE_TAG ? REPLICAS : 1,
        .previous_count = KEYS - 10,
        .previous_keys = keys,
        .previous_owners = holders};
    *out = (result){0};
    mb_plan plan = {.rows = out->rows, .owners = out->owners};
    mb_walk walk;
    mb_status status = mb_walk_open(&walk, ring);
    if (status == MB_OK && kind == ALLOCATE) {
        keys[1] = keys[0];
        status = mb_allocate_keys(&walk, 1, keys, KEYS, out->rows, out->owners, pace);
    } else if (status == MB_OK && kind == LEADERS) {
        status = choose_leaders(keys, pace, out);
    } else if (status == MB_OK) {
        mb_walk_exclude(&walk, numbered_member(1).name);
        status = mb_distribute(&walk, &work, &plan, pace);
    }
    mb_walk_close(&walk);
    return status;
}

static mb_ring *zoned_ring(const char *family, unsigned count) {
    const mb_options options = options_of((mb_settings){
        .family = family, .hash_tag = strcmp(family, "Ring") ? (mb_bytes){0} : MB_TEXT("{}")});
    mb_spec members[2 * MEMBERS];
    for (unsigned i = 0; i < count; i++) {
        members[i] = numbered_member(i);
        members[i].zone = i % 16 ? MB_TEXT("large") : MB_TEXT("small");
    }
    return ring_of(&options, members, count);
}

static void a_failed_allocation_never_changes_a_plan(void) {
    for (job kind = 0; kind < JOBS; kind++) {
        /* A walk over 80 members of a Rendezvous allocates too. */
        mb_ring *ring =
            kind % 2 ? zoned_ring("Rendezvous", 2 * MEMBERS) : zoned_ring("Ring", MEMBERS);
        result expected;
        result got;
        CHECK(run_job(ring, kind, NULL, &expected) == MB_OK);
        for (long after = 0, failed = true; failed; after++) {
            mb_ring_drop_caches(ring);
            fail_allocation(after);
            const mb_status status = run_job(ring, kind, NULL, &got);
            failed = allocation_failed();
            /* A scheme may do without a cache that it could not allocate. */
            CHECK(status == MB_OK ? memcmp(&got, &expected, sizeof got) == 0
                                  : failed && status == MB_NO_MEMORY);
            CHECK(failed || after > 2);
        }
        mb_ring_release(ring);
    }
}

static bool stop(const void *context) { return false; }

/* The first pause stops the work, and comes after ever more steps. */
static void an_interruption_is_reported(void) {
    mb_ring *ring = zoned_ring("Ring", MEMBERS);
    for (job kind = 0; kind < JOBS; kind++) {
        result expected;
        result got;
        CHECK(run_job(ring, kind, NULL, &expected) == MB_OK);
        mb_status status = MB_INTERRUPTED;
        uint64_t allowed = 0;
        for (; status == MB_INTERRUPTED && allowed < MB_STEPS_BETWEEN_PAUSES;
             allowed += 211 + allowed / 50) {
            status = run_job(ring, kind,
                             &(mb_pace){.pause = stop, .steps = MB_STEPS_BETWEEN_PAUSES - allowed},
                             &got);
        }
        CHECK(status == MB_OK && allowed > 10000 && memcmp(&got, &expected, sizeof got) == 0);
    }
    mb_ring_release(ring);
}

/* With a factor of 1, one key's leases go round its order, whether or not that is remembered. */
static mb_status lease_hot_key(const mb_ring *ring, const uint32_t *order) {
    mb_ledger ledger = {.rule = {1, 1, 1, 0}};
    mb_member *dead = NULL;
    mb_status status = mb_ledger_follow(&ledger, ring, &dead);
    for (uint32_t count = 0; count < 3 * ring->owners && status == MB_OK; count++) {
        uint32_t id = MB_NOBODY;
        mb_walk walk;
        status = mb_walk_open(&walk, ring);
        status =
            status == MB_OK ? mb_ledger_find_room(&ledger, &walk, MB_TEXT("hot"), &id) : status;
        mb_walk_close(&walk);
        if (status == MB_OK) {
            CHECK(id == order[count % ring->owners] && ledger.load == count);
            mb_ledger_add(&ledger, id, 1);
            CHECK(mb_ledger_find_again(&ledger, 0, mb_roster_name(&ring->roster, id)) ==
                  &ledger.accounts[id]);
        }
    }
    mb_ledger_clear(&ledger, &dead);
    mb_members_bury(dead);
    return status;
}

static void a_ledger_survives_failed_allocations(void) {
    mb_ring *ring = zoned_ring("Rendezvous", 2 * MEMBERS);
    uint32_t order[2 * MEMBERS];
    mb_walk walk;
    CHECK(mb_walk_open(&walk, ring) == MB_OK);
    mb_walk_start(&walk, MB_TEXT("hot"));
    CHECK(mb_walk_take(&walk, ring->owners, order) == ring->owners);
    mb_walk_close(&walk);
    for (long after = 0, failed = true; failed; after++) {
        fail_allocation(after);
        const mb_status status = lease_hot_key(ring, order);
        failed = allocation_failed();
        CHECK(status == MB_OK || (failed && status == MB_NO_MEMORY));
    }
    mb_ring_release(ring);
}

void work_tests(void) {
    RUN(wide_products_are_exact);
    RUN(equal_keys_are_sorted_by_their_ties);
    RUN(a_failed_allocation_never_changes_a_plan);
    RUN(an_interruption_is_reported);
    RUN(a_ledger_survives_failed_allocations);
}
