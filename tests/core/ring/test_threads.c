/* Readers, column jobs and writers on one ring, by the rules of locks.h. Writers add and remove two
 * extra members, so every answer must be that of one of four memberships. */
#include <pthread.h>

#include "core/columns/assign.h"
#include "core/ring/replicas.h"
#include "core/util/locks.h"
#include "support/tests.h"

enum { BASE_MEMBERS = 12, WRITERS = 2, MEMBERSHIPS = 1 << WRITERS, THREADS = 6 };
enum { ROWS = 4096, ROWS_A_SLICE = 256, JOBS = 40, LOOKUPS = 10000 };

static mb_ring *shared;
static mb_rwlock ring_lock;
static atomic_uint writers_started, readers_left, memberships_seen;

static mb_ring *expected[MEMBERSHIPS];
static int32_t expected_codes[MEMBERSHIPS][ROWS];
static mb_column column;

static unsigned membership_of(const mb_ring *ring) {
    unsigned membership = 0;
    for (unsigned extra = 0; extra < WRITERS; extra++) {
        mb_bytes name = numbered_member(BASE_MEMBERS + extra).name;
        membership |= (unsigned)(mb_roster_find(&ring->roster, name) != MB_NOBODY) << extra;
    }
    atomic_fetch_or_explicit(&memberships_seen, 1U << membership, memory_order_relaxed);
    return membership;
}

static void enter(mb_lock_reader *reading) {
    while (!mb_try_read_lock(&ring_lock, reading)) {
        mb_yield_cpu();
    }
}

static void *write_until_readers_finish(void *unused) {
    const mb_spec member = numbered_member(BASE_MEMBERS + atomic_fetch_add(&writers_started, 1));
    for (bool adding = true; atomic_load_explicit(&readers_left, memory_order_relaxed);
         adding = !adding) {
        while (!mb_try_write_lock(&ring_lock)) {
            mb_yield_cpu();
        }
        mb_edit edit = {.ring = shared};
        CHECK((adding ? mb_edit_add : mb_edit_remove)(&edit, &member) == MB_OK && edit.changed);
        shared = edit.ring;
        mb_write_unlock(&ring_lock);
        mb_edit_finish(&edit);
        mb_yield_cpu();
    }
    return NULL;
}

static mb_bytes second_replica(const mb_ring *ring, mb_bytes key) {
    uint32_t ids[2];
    mb_walk walk;
    CHECK(mb_walk_open(&walk, ring) == MB_OK);
    mb_walk_start(&walk, key);
    CHECK(mb_walk_replicas(&walk, 2, ids) == 2 && ids[0] == mb_ring_owner(ring, key));
    mb_walk_close(&walk);
    return mb_roster_name(&ring->roster, ids[1]);
}

static void *look_up(void *unused) {
    mb_lock_reader *reading = mb_lock_reader_new();
    for (uint64_t i = 0; i < LOOKUPS || atomic_load(&memberships_seen) + 1 < 1U << MEMBERSHIPS;
         i++) {
        const mb_bytes key = {(const uint8_t *)&i, sizeof i};
        enter(reading);
        CHECK(mb_bytes_equal(second_replica(shared, key),
                             second_replica(expected[membership_of(shared)], key)));
        mb_read_unlock(reading);
        if (i % 64 == 0) {
            mb_yield_cpu();
        }
    }
    mb_lock_reader_free(reading);
    atomic_fetch_sub(&readers_left, 1);
    return NULL;
}

static void *take_slices(void *task) {
    while (mb_assign_slice(task, NULL)) {
        mb_yield_cpu();
    }
    return NULL;
}

static void assign_on_two_threads(const mb_ring *ring, int32_t *codes) {
    mb_assign_task task = {.coding = {ring, mb_ring_alphabet(ring)->ranks}, .column = column};
    pthread_t helper;
    task.codes = codes;
    mb_assign_start(&task);
    task.slice_rows = ROWS_A_SLICE;
    task.slices = ROWS / ROWS_A_SLICE;
    CHECK(pthread_create(&helper, NULL, take_slices, &task) == 0);
    take_slices(&task);
    CHECK(pthread_join(helper, NULL) == 0 && mb_assign_result(&task, &(size_t){0}) == MB_OK);
}

static void *place_columns(void *unused) {
    for (int i = 0; i < JOBS; i++) {
        mb_lock_reader *reading = mb_lock_reader_new();
        enter(reading);
        mb_ring *pinned = mb_ring_retain(shared);
        mb_read_unlock(reading);
        mb_lock_reader_free(reading);

        int32_t codes[ROWS];
        assign_on_two_threads(pinned, codes);
        CHECK(memcmp(codes, expected_codes[membership_of(pinned)], sizeof codes) == 0);
        mb_ring_release(pinned);
    }
    atomic_fetch_sub(&readers_left, 1);
    return NULL;
}

static void prepare_answers(const mb_options *options) {
    static uint32_t keys[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) {
        keys[row] = row;
    }
    const mb_chunk chunk = {.kind = MB_ROWS_INTEGERS,
                            .rows = ROWS,
                            .values = (const uint8_t *)keys,
                            .stride = sizeof *keys,
                            .width = sizeof *keys};
    CHECK(mb_column_append(&column, chunk) == MB_OK);
    for (unsigned membership = 0; membership < MEMBERSHIPS; membership++) {
        mb_spec members[BASE_MEMBERS + WRITERS];
        size_t count = 0;
        for (unsigned number = 0; number < MB_LENGTH(members); number++) {
            members[count] = numbered_member(number);
            count += number < BASE_MEMBERS || membership >> (number - BASE_MEMBERS) & 1;
        }
        expected[membership] = ring_of(options, members, count);
        assign_on_two_threads(expected[membership], expected_codes[membership]);
    }
}

static void every_answer_is_that_of_some_membership(void) {
    void *(*const roles[THREADS])(void *) = {write_until_readers_finish,
                                             write_until_readers_finish,
                                             look_up,
                                             look_up,
                                             place_columns,
                                             place_columns};
    const mb_options options = default_options(layout_named("Ring", "xxh3"));
    pthread_t threads[THREADS];
    prepare_answers(&options);
    shared = numbered_ring(&options, BASE_MEMBERS);
    readers_left = THREADS - WRITERS;
    for (size_t i = 0; i < THREADS; i++) {
        CHECK(pthread_create(&threads[i], NULL, roles[i], NULL) == 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        CHECK(pthread_join(threads[i], NULL) == 0);
    }
    mb_ring_release(shared);
    mb_free(column.chunks.items);
    for (size_t i = 0; i < MEMBERSHIPS; i++) {
        mb_ring_release(expected[i]);
    }
}

void thread_tests(void) { RUN(every_answer_is_that_of_some_membership); }
