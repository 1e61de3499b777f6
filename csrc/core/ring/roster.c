#include "core/ring/roster.h"

#include "core/util/heap.h"
#include "core/util/host.h"

MB_FLATTEN uint32_t mb_roster_find(const mb_roster *roster, mb_bytes name) {
    const uint64_t hash = mb_name_hash(name);
    mb_hash_entry *entry = NULL;
    while ((entry = mb_hash_table_find(&roster->index, hash, entry))) {
        if (mb_bytes_equal(mb_roster_name(roster, entry->value), name)) {
            return entry->value;
        }
    }
    return MB_NOBODY;
}

static void free_arrays(const mb_roster *roster) {
    mb_free(roster->seats);
    mb_free((void *)roster->handles);
    mb_free(roster->index.entries);
}

mb_status mb_roster_reserve(mb_roster *roster, size_t count) {
    if (count <= roster->capacity) {
        return MB_OK;
    }
    if (count > MB_MAX_MEMBERS) {
        return MB_TOO_MANY_MEMBERS;
    }
    const size_t capacity = MB_MAX(count, 2 * (size_t)roster->capacity);
    mb_seat *seats = mb_resize(roster->seats, capacity, sizeof *seats);
    roster->seats = seats ? seats : roster->seats;
    void **handles = (void **)mb_resize((void *)roster->handles, capacity, sizeof *handles);
    roster->handles = handles ? handles : roster->handles;
    if (!seats || !handles || mb_hash_table_reserve(&roster->index, capacity) != MB_OK) {
        return MB_NO_MEMORY;
    }
    roster->capacity = (uint32_t)capacity;
    return MB_OK;
}

uint32_t mb_roster_put(mb_roster *roster, mb_seat seat) {
    uint32_t id = roster->first_vacant;
    if (roster->count++ < roster->ids) {
        roster->first_vacant = (uint32_t)roster->seats[id].listed;
    } else {
        id = roster->ids++;
    }
    roster->seats[id] = seat;
    roster->handles[id] = mb_member_retain(seat.member)->spec.handle;
    mb_hash_table_put(&roster->index, seat.member->name_hash, id);
    return id;
}

void mb_roster_drop(mb_roster *roster, uint32_t id, mb_member **dead) {
    const uint64_t hash = roster->seats[id].member->name_hash;
    mb_hash_entry *entry = NULL;
    do {
        entry = mb_hash_table_find(&roster->index, hash, entry);
    } while (entry && entry->value != id);
    mb_hash_table_remove(&roster->index, entry);
    mb_member_release(roster->seats[id].member, dead);
    roster->seats[id] = (mb_seat){.listed = roster->first_vacant};
    roster->handles[id] = NULL;
    roster->first_vacant = id;
    roster->count--;
}

mb_status mb_roster_copy(mb_roster *copy, const mb_roster *roster) {
    *copy = *roster;
    copy->seats = mb_duplicate(roster->seats, roster->capacity, sizeof *copy->seats);
    copy->handles =
        (void **)mb_duplicate((const void *)roster->handles, roster->capacity, sizeof(void *));
    if (mb_hash_table_copy(&copy->index, &roster->index) != MB_OK || !copy->seats ||
        !copy->handles) {
        free_arrays(copy);
        *copy = (mb_roster){0};
        return MB_NO_MEMORY;
    }
    for (uint32_t id = 0; id < copy->ids; id++) {
        if (copy->seats[id].member) {
            mb_member_retain(copy->seats[id].member);
        }
    }
    return MB_OK;
}

void mb_roster_clear(mb_roster *roster, mb_member **dead) {
    for (uint32_t id = 0; id < roster->ids; id++) {
        if (roster->seats[id].member) {
            mb_member_release(roster->seats[id].member, dead);
        }
    }
    free_arrays(roster);
    *roster = (mb_roster){0};
}

size_t mb_roster_size(const mb_roster *roster) {
    size_t size =
        roster->capacity * (sizeof(mb_seat) + sizeof(void *)) + mb_hash_table_size(&roster->index);
    for (uint32_t id = 0; id < roster->ids; id++) {
        size += roster->seats[id].member ? mb_member_size(&roster->seats[id].member->spec) : 0;
    }
    return size;
}

uint32_t *mb_roster_listing(const mb_roster *roster) {
    uint32_t *ids = mb_allocate(roster->count, sizeof *ids);
    mb_heap heap = {.entries = mb_allocate(roster->count, sizeof(mb_ranked))};
    if (!ids || !heap.entries) {
        mb_free(ids);
        mb_free(heap.entries);
        return NULL;
    }
    for (uint32_t id = 0; id < roster->ids; id++) {
        if (roster->seats[id].member) {
            heap.entries[heap.count++] = (mb_ranked){roster->seats[id].listed, id};
        }
    }
    mb_heap_arrange(&heap);
    for (size_t place = 0; heap.count; place++) {
        ids[place] = mb_heap_pop(&heap).item;
    }
    mb_free(heap.entries);
    return ids;
}
