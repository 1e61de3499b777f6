/* What a plain C program gets from core/mobius.h: checked settings, defaults and safe changes. */
#include "support/tests.h"

enum { KEYS = 500 };

static mb_ring *open_with_members(mb_settings settings) {
    const mb_entry members[] = {{.name = MB_TEXT("a"), .weight = 1},
                                {.name = MB_TEXT("b"), .weight = 1},
                                {.name = MB_TEXT("c"), .weight = 1}};
    mb_ring *ring;
    CHECK(mb_open(&settings, &ring, NULL) == MB_OK);
    CHECK(mb_set_members(&ring, members, MB_LENGTH(members)) == MB_OK);
    return ring;
}

/* The members' names are single letters. */
static uint8_t owner_of(const mb_ring *ring, int number) {
    char key[16];
    mb_bytes owner;
    snprintf(key, sizeof key, "%d", number);
    CHECK(mb_get(ring, text_of(key), &owner) == MB_OK && owner.size == 1);
    return owner.data[0];
}

static int keys_placed_apart(const mb_ring *first, const mb_ring *second) {
    int count = 0;
    for (int key = 0; key < KEYS; key++) {
        count += owner_of(first, key) != owner_of(second, key);
    }
    return count;
}

static void bad_settings_are_refused_with_a_reason(void) {
    const struct {
        mb_settings settings;
        const char *complaint;
    } cases[] = {
        {{.probes = 65}, "probes must be from 1 to 64"},
        {{.probes = (UINT64_C(1) << 32) + 2}, "probes must be from 1 to 64"},
        {{.weight_multiplier = UINT64_C(1) << 32}, "weight_multiplier must be"},
        {{.layout = "nginx", .seed = 1}, "no seed option"},
        {{.layout = "ngnix"}, "no layout 'ngnix'"},
        {{.family = "Circle"}, "no class 'Circle'"},
        {{.hash_tag = MB_TEXT("{")}, "two ASCII characters"},
    };
    for (size_t i = 0; i < MB_LENGTH(cases); i++) {
        mb_reason reason;
        mb_ring *ring;
        CHECK(mb_open(&cases[i].settings, &ring, &reason) == MB_BAD_SETTINGS && !ring);
        CHECK(strstr(reason.text, cases[i].complaint));
        CHECK(mb_open(&cases[i].settings, &ring, NULL) == MB_BAD_SETTINGS);
    }
}

static void the_most_probes_work(void) {
    mb_ring *ring = open_with_members((mb_settings){.probes = 64});
    mb_bytes names[5];
    size_t count = MB_LENGTH(names);
    CHECK(mb_ordered(ring, MB_TEXT("7"), names, &count) == MB_OK && count == 3);
    CHECK(names[0].data[0] == owner_of(ring, 7));
    mb_close(ring);
}

static void zeroed_settings_give_the_defaults(void) {
    mb_ring *zeroed = open_with_members((mb_settings){0});
    mb_ring *spelt_out = open_with_members(
        (mb_settings){.family = "Ring", .layout = "xxh3", .weight_multiplier = 100, .probes = 1});
    mb_ring *one_vnode = open_with_members((mb_settings){.weight_multiplier = 1});
    CHECK(keys_placed_apart(zeroed, spelt_out) == 0);
    CHECK(keys_placed_apart(zeroed, one_vnode) > 0);
    mb_close(zeroed);
    mb_close(spelt_out);
    mb_close(one_vnode);
}

static void a_copy_does_not_see_changes(void) {
    mb_ring *ring = open_with_members((mb_settings){0});
    mb_ring *copy = mb_copy(ring);
    CHECK(mb_remove(&ring, MB_TEXT("b")) == MB_OK);
    CHECK(keys_placed_apart(ring, copy) > 0);
    CHECK(mb_add(&ring, &(mb_entry){.name = MB_TEXT("b"), .weight = 1}) == MB_OK);
    CHECK(keys_placed_apart(ring, copy) == 0);
    CHECK(mb_set_weight(&ring, MB_TEXT("b"), -1) == MB_BAD_WEIGHT);
    CHECK(mb_replace(&ring, MB_TEXT("z"), MB_TEXT("y")) == MB_UNKNOWN_MEMBER);
    CHECK(keys_placed_apart(ring, copy) == 0);
    mb_close(ring);
    mb_close(copy);
}

static void a_replaced_name_comes_back_with_a_key_of_its_own(void) {
    const mb_entry members[] = {{.name = MB_TEXT("a"), .weight = 1},
                                {.name = MB_TEXT("b"), .weight = 1},
                                {.name = MB_TEXT("c"), .weight = 1},
                                {.name = MB_TEXT("d"), .weight = 1, .zone = MB_TEXT("east")}};
    const char *const families[] = {"Ring", "SlotRing", "Rendezvous"};
    for (size_t i = 0; i < MB_LENGTH(families); i++) {
        mb_ring *added = open_with_members((mb_settings){.family = families[i]});
        CHECK(mb_replace(&added, MB_TEXT("a"), MB_TEXT("d")) == MB_OK);
        mb_ring *listed = mb_copy(added);
        CHECK(mb_set_members(&listed, members + 1, 3) == MB_OK);
        CHECK(keys_placed_apart(added, listed) == 0);

        mb_ring *spelt_out = mb_copy(added);
        const mb_entry second = {.name = MB_TEXT("a"), .weight = 1, .key = MB_TEXT("a#2")};
        CHECK(mb_add(&spelt_out, &second) == MB_OK);
        CHECK(mb_add(&added, &members[0]) == MB_OK);
        CHECK(mb_set_members(&listed, members, 4) == MB_OK);
        CHECK(keys_placed_apart(added, spelt_out) == 0);
        CHECK(keys_placed_apart(listed, spelt_out) == 0);
        mb_close(added);
        mb_close(listed);
        mb_close(spelt_out);
    }
}

static void a_zeroed_entry_has_weight_1(void) {
    mb_entry members[] = {{.name = MB_TEXT("a")}, {.name = MB_TEXT("b")}, {.name = MB_TEXT("c")}};
    mb_ring *spelt_out = open_with_members((mb_settings){0});
    mb_ring *zeroed;
    CHECK(mb_open(NULL, &zeroed, NULL) == MB_OK);
    CHECK(mb_set_members(&zeroed, members, 3) == MB_OK);
    CHECK(keys_placed_apart(zeroed, spelt_out) == 0);

    members[1].drained = true;
    CHECK(mb_set_members(&zeroed, members, 3) == MB_OK);
    CHECK(keys_placed_apart(zeroed, spelt_out) > 0);
    CHECK(mb_set_weight(&spelt_out, MB_TEXT("b"), 0) == MB_OK);
    CHECK(keys_placed_apart(zeroed, spelt_out) == 0);
    mb_close(zeroed);
    mb_close(spelt_out);
}

static void a_dropped_member_comes_back_with_its_key(void) {
    const mb_entry members[] = {
        {.name = MB_TEXT("b")}, {.name = MB_TEXT("c")}, {.name = MB_TEXT("d")}};
    mb_ring *ring = open_with_members((mb_settings){0});
    CHECK(mb_replace(&ring, MB_TEXT("a"), MB_TEXT("d")) == MB_OK);
    mb_ring *unaware = mb_copy(ring);
    CHECK(mb_set_members(&ring, members, 2) == MB_OK);
    CHECK(mb_set_members(&ring, members, 3) == MB_OK);
    CHECK(keys_placed_apart(ring, unaware) == 0);
    mb_close(ring);
    mb_close(unaware);
}

static void each_status_has_its_own_text(void) {
    for (int status = MB_OK; status <= MB_DAMAGED_COLUMN; status++) {
        for (int other = MB_OK; other < status; other++) {
            CHECK(strcmp(mb_status_text((mb_status)status), mb_status_text((mb_status)other)) != 0);
        }
    }
    CHECK(strstr(mb_status_text(MB_NO_MEMORY), "memory"));
}

static void an_empty_ring_has_no_owner(void) {
    mb_ring *ring;
    mb_bytes owner;
    CHECK(mb_open(NULL, &ring, NULL) == MB_OK);
    CHECK(mb_get(ring, (mb_bytes){0}, &owner) == MB_NO_OWNER);
    mb_close(ring);
    mb_close(NULL);
}

void public_interface_tests(void) {
    RUN(bad_settings_are_refused_with_a_reason);
    RUN(the_most_probes_work);
    RUN(zeroed_settings_give_the_defaults);
    RUN(a_copy_does_not_see_changes);
    RUN(a_replaced_name_comes_back_with_a_key_of_its_own);
    RUN(a_zeroed_entry_has_weight_1);
    RUN(a_dropped_member_comes_back_with_its_key);
    RUN(each_status_has_its_own_text);
    RUN(an_empty_ring_has_no_owner);
}
