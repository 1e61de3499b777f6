/* Fails each allocation of each query in turn. play_changes.c does so for most changes. */
#include "core/columns/arrow.h"
#include "core/columns/lines.h"
#include "core/ring/replicas.h"
#include "support/tests.h"

/* More than a walk has room for on the stack. */
enum { MANY_MEMBERS = 17000 };

typedef mb_status query(const mb_ring *ring);

static mb_status shares(const mb_ring *ring) {
    static double values[MANY_MEMBERS];
    return mb_ring_shares(ring, values, NULL);
}

static mb_status alphabet(const mb_ring *ring) {
    return mb_ring_alphabet(ring) ? MB_OK : MB_NO_MEMORY;
}

static mb_status replicas(const mb_ring *ring) {
    static uint32_t ids[MANY_MEMBERS];
    mb_walk walk;
    if (mb_walk_open(&walk, ring) == MB_OK) {
        mb_walk_start(&walk, MB_TEXT("key"));
        CHECK(mb_walk_replicas(&walk, ring->owners, ids) == ring->owners || walk.status != MB_OK);
    }
    mb_walk_close(&walk);
    return walk.status;
}

static mb_status lines(const mb_ring *ring) {
    mb_list out = {0};
    mb_status status = mb_route_lines(ring, NULL, MB_TEXT("a\nb\nc\n"), &out);
    mb_free(out.items);
    return status;
}

static mb_status export_to_arrow(const mb_ring *ring) {
    int32_t *values = mb_duplicate((int32_t[]){0, -1}, 2, sizeof *values);
    mb_codes *codes = values ? mb_codes_adopt(values, 2) : NULL;
    struct ArrowSchema schema = {0};
    struct ArrowArray array = {0};
    mb_status status = codes ? mb_arrow_export_schema(&schema) : MB_NO_MEMORY;
    if (status == MB_OK) {
        status = mb_arrow_export_array(codes, &MB_TEXT("name"), 1, &array);
        schema.release(&schema);
    }
    mb_codes_release(codes);
    CHECK((array.release != NULL) == (status == MB_OK));
    if (array.release) {
        array.release(&array);
    }
    return status;
}

static void fail_each_allocation(query *ask, mb_ring *ring) {
    for (long index = 0;; index++) {
        mb_ring_drop_caches(ring);
        fail_allocation(index);
        mb_status status = ask(ring);
        if (!allocation_failed()) {
            CHECK(status == MB_OK);
            return;
        }
        /* A lookup that cannot make a cache, or room to rank in, answers by a slower way. */
        CHECK(status == MB_NO_MEMORY || (status == MB_OK && ring->scheme->first_few));
    }
}

static void try_every_query(mb_options options, unsigned count) {
    static query *const queries[] = {shares, alphabet, replicas, lines, export_to_arrow};
    static mb_spec members[MANY_MEMBERS];
    for (unsigned number = 0; number < count; number++) {
        members[number] = numbered_member(number);
        members[number].zone = numbered_member(number % 3).name;
        members[number].weight = number == 0 && options.layout->takes & MB_TAKES_WEIGHTS ? 5000 : 1;
    }
    mb_ring *ring = ring_of(&options, members, count);
    const uint64_t before = digest_of(ring);
    for (size_t i = 0; i < MB_LENGTH(queries); i++) {
        fail_each_allocation(queries[i], ring);
    }
    CHECK(digest_of(ring) == before);
    mb_ring_release(ring);
}

static void queries_on_each_scheme_survive(void) {
    try_every_query(options_of((mb_settings){.weight_multiplier = 2, .probes = 1}), 100);
    try_every_query(options_of((mb_settings){.weight_multiplier = 2, .probes = 8}), 100);
    try_every_query(default_options(layout_named("Rendezvous", "xxh3")), 100);
    try_every_query(default_options(layout_named("Rendezvous", "pymemcache")), 100);
    try_every_query(default_options(layout_named("SlotRing", "xxh3")), 100);
}

static void queries_on_a_large_ring_survive(void) {
    mb_options options = options_of((mb_settings){.weight_multiplier = 1});
    try_every_query(options, MANY_MEMBERS);
}

static void set_members_failing_each_allocation(mb_ring **ring, const mb_entry *members,
                                                size_t count) {
    const uint64_t before = digest_of(*ring);
    for (long index = 0;; index++) {
        fail_allocation(index);
        const mb_status status = mb_set_members(ring, members, count);
        if (!allocation_failed()) {
            CHECK(status == MB_OK);
            return;
        }
        CHECK(status == MB_NO_MEMORY && digest_of(*ring) == before);
    }
}

static bool has_key(const mb_ring *ring, const char *name, const char *key) {
    const uint32_t id = mb_roster_find(&ring->roster, text_of(name));
    return id != MB_NOBODY && mb_bytes_equal(ring->roster.seats[id].member->spec.key, text_of(key));
}

static void absent_members_and_chosen_keys_survive(void) {
    const mb_entry first[] = {{.name = MB_TEXT("b")}, {.name = MB_TEXT("d"), .key = MB_TEXT("a")}};
    const mb_entry later[] = {
        {.name = MB_TEXT("b")}, {.name = MB_TEXT("a")}, {.name = MB_TEXT("d")}};
    mb_ring *ring;
    CHECK(mb_open(NULL, &ring, NULL) == MB_OK);
    set_members_failing_each_allocation(&ring, first, 2);
    for (size_t count = 0; count <= 3; count++) {
        set_members_failing_each_allocation(&ring, later, count);
    }
    CHECK(has_key(ring, "a", "a#2") && has_key(ring, "d", "a"));
    mb_close(ring);
}

void memory_tests(void) {
    RUN(absent_members_and_chosen_keys_survive);
    RUN(queries_on_each_scheme_survive);
    RUN(queries_on_a_large_ring_survive);
}
