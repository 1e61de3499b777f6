/* The public interface: checks what a caller gives, and hands it to the parts of the core. */
#include "core/mobius.h"

#include "core/hash/crc16.h"
#include "core/hash/crc32.h"
#include "core/layouts/options.h"
#include "core/ring/changes.h"
#include "core/ring/replicas.h"
#include "core/util/cpu.h"
#include "core/util/locks.h"
#include "core/util/logarithm.h"

const char *mb_status_text(mb_status status) {
    switch (status) {
    case MB_OK:
        return "no error";
    case MB_NO_MEMORY:
        return "out of memory";
    case MB_INTERRUPTED:
        return "the call was interrupted";
    case MB_TOO_LONG:
        return "the change is too long to make without a pause";
    case MB_BAD_SETTINGS:
        return "a setting is wrong";
    case MB_TOO_MANY_VNODES:
        return "the ring would have more than the limit of 2^26 vnodes";
    case MB_TOO_MANY_MEMBERS:
        return "there can be at most 2^26 members";
    case MB_BAD_WEIGHT:
        return "a weight must be finite and 0 or more";
    case MB_WEIGHT_TOO_LARGE:
        return "a weight is past the layout's limit";
    case MB_WEIGHTS_TOO_SMALL:
        return "every weight is too small for the members to get their shares";
    case MB_FRACTIONAL_WEIGHT:
        return "weights must be whole numbers in this layout";
    case MB_NO_WEIGHTS:
        return "this layout has no weights";
    case MB_NO_KEYS_OR_ZONES:
        return "a member of a Jump cannot have a placement key or a zone";
    case MB_NOT_AT_END:
        return "a Jump grows and shrinks only at its end";
    case MB_FIXED_MEMBERS:
        return "a SlotMap's members come from its table of owners";
    case MB_BAD_TABLE:
        return "the table has the wrong number of slots, or an owner that is not a member";
    case MB_REPEATED_NAME:
        return "a member is given twice";
    case MB_NAME_TAKEN:
        return "the new name is a member already";
    case MB_NAME_BORROWED:
        return "a member is placed by its name, which is another member's placement key";
    case MB_UNKNOWN_MEMBER:
        return "there is no such member";
    case MB_NO_OWNER:
        return "no member can own the key";
    case MB_NO_ORDER:
        return "a SlotMap or Jump has no order of fallbacks";
    case MB_NO_LEASE:
        return "the member has no lease to release";
    case MB_NOT_AN_INTEGER:
        return "layout 'integer' takes only integers and their decimal text";
    case MB_BAD_CODE_POINT:
        return "a key has a lone surrogate, or a number past U+10FFFF";
    case MB_UNSUPPORTED_COLUMN:
        return "the column must hold strings, bytes, integers or UUIDs";
    case MB_DAMAGED_COLUMN:
        return "the column is damaged";
    }
    return "unknown status";
}

static void prepare_tables_once(void) {
    static mb_spinlock lock;
    static atomic_bool done;
    if (atomic_load(&done)) {
        return;
    }
    mb_spin_lock(&lock);
    if (!atomic_load(&done)) {
        mb_cpu_detect();
        mb_crc16_prepare();
        mb_crc32_prepare();
        mb_logarithm_prepare();
        atomic_store(&done, true);
    }
    mb_spin_unlock(&lock);
}

mb_status mb_open(const mb_settings *settings, mb_ring **ring, mb_reason *reason) {
    mb_reason unread;
    mb_options options;
    *ring = NULL;
    prepare_tables_once();
    if (!mb_resolve_settings(settings ? settings : &(mb_settings){0}, &options,
                             reason ? reason : &unread)) {
        return MB_BAD_SETTINGS;
    }
    *ring = mb_ring_new(&options);
    return *ring ? MB_OK : MB_NO_MEMORY;
}

mb_ring *mb_copy(const mb_ring *ring) { return mb_ring_retain(ring); }

void mb_close(mb_ring *ring) { mb_ring_release(ring); }

/* An empty text may come with no address, which memcpy and memchr do not take. */
static mb_bytes addressed(mb_bytes text) { return text.data ? text : MB_TEXT(""); }

static mb_spec spec_of(const mb_entry *member) {
    const double weight = member->weight == 0 ? 1 : member->weight;
    return (mb_spec){.name = addressed(member->name),
                     .key = {member->key.data, member->key.data ? member->key.size : 0},
                     .zone = {member->zone.data, member->zone.data ? member->zone.size : 0},
                     .weight = member->drained ? 0 : weight,
                     .key_kind = member->key.data ? MB_KEY_BYTES : MB_KEY_NONE,
                     .unsaid = member->key.data ? 0 : MB_UNSAID_KEY};
}

static mb_status finish(mb_ring **ring, mb_edit *edit, mb_status status) {
    *ring = edit->ring;
    mb_edit_finish(edit);
    return status;
}

mb_status mb_add(mb_ring **ring, const mb_entry *member) {
    mb_edit edit = {.ring = *ring};
    const mb_spec spec = spec_of(member);
    return finish(ring, &edit, mb_edit_add(&edit, &spec));
}

mb_status mb_remove(mb_ring **ring, mb_bytes name) {
    mb_edit edit = {.ring = *ring};
    return finish(ring, &edit, mb_edit_remove(&edit, &(mb_spec){.name = addressed(name)}));
}

mb_status mb_set_weight(mb_ring **ring, mb_bytes name, double weight) {
    mb_edit edit = {.ring = *ring};
    const mb_spec spec = {.name = addressed(name), .weight = weight};
    return finish(ring, &edit, mb_edit_set_weight(&edit, &spec));
}

mb_status mb_replace(mb_ring **ring, mb_bytes old, mb_bytes successor) {
    mb_edit edit = {.ring = *ring};
    const mb_spec names[] = {{.name = addressed(old)}, {.name = addressed(successor)}};
    return finish(ring, &edit, mb_edit_replace(&edit, &names[0], &names[1]));
}

/* For mb_free, or NULL without memory. */
static mb_spec *specs_of(const mb_entry *members, size_t count) {
    mb_spec *specs = mb_allocate(count, sizeof *specs);
    for (size_t i = 0; specs && i < count; i++) {
        specs[i] = spec_of(&members[i]);
    }
    return specs;
}

mb_status mb_set_members(mb_ring **ring, const mb_entry *members, size_t count) {
    mb_edit edit = {.ring = *ring};
    mb_spec *specs = specs_of(members, count);
    const mb_status status = specs ? mb_edit_set_members(&edit, specs, count) : MB_NO_MEMORY;
    mb_free(specs);
    return finish(ring, &edit, status);
}

mb_status mb_set_owners(mb_ring **ring, const mb_entry *members, size_t count,
                        const uint32_t *owners, size_t slots) {
    mb_edit edit = {.ring = *ring};
    mb_spec *specs = specs_of(members, count);
    const mb_status status =
        specs ? mb_edit_set_owners(&edit, specs, count, owners, slots) : MB_NO_MEMORY;
    mb_free(specs);
    return finish(ring, &edit, status);
}

/* The caller clears the scratch whatever the status. */
static mb_status read_key(const mb_ring *ring, mb_bytes *key, mb_scratch *scratch) {
    mb_scratch_init(scratch);
    *key = addressed(*key);
    return mb_ring_takes_key(ring, *key)
               ? mb_layout_spell(ring->options.layout, key, false, scratch)
               : MB_NOT_AN_INTEGER;
}

mb_status mb_get(const mb_ring *ring, mb_bytes key, mb_bytes *owner) {
    if (ring->owners == 0) {
        return MB_NO_OWNER;
    }
    mb_scratch scratch;
    const mb_status status = read_key(ring, &key, &scratch);
    if (status == MB_OK) {
        *owner = mb_roster_name(&ring->roster, mb_ring_owner(ring, key));
    }
    mb_scratch_clear(&scratch);
    return status;
}

static mb_status list_members(const mb_ring *ring, mb_bytes key, mb_bytes *names, size_t *count,
                              size_t (*take)(mb_walk *walk, size_t wanted, uint32_t *ids)) {
    const size_t wanted = MB_MIN(*count, ring->owners);
    uint32_t nearby[64];
    uint32_t *ids = MB_ROOM(nearby, wanted);
    mb_scratch scratch;
    mb_walk walk;
    mb_status status = read_key(ring, &key, &scratch);
    *count = 0;
    if (mb_walk_open(&walk, ring) == MB_OK && status == MB_OK && ids) {
        mb_walk_start(&walk, key);
        *count = take(&walk, wanted, ids);
        for (size_t i = 0; i < *count; i++) {
            names[i] = mb_roster_name(&ring->roster, ids[i]);
        }
    }
    status = !ids ? MB_NO_MEMORY : status == MB_OK ? walk.status : status;
    mb_walk_close(&walk);
    mb_scratch_clear(&scratch);
    mb_free_room(ids, nearby);
    return status;
}

mb_status mb_ordered(const mb_ring *ring, mb_bytes key, mb_bytes *names, size_t *count) {
    return list_members(ring, key, names, count, mb_walk_take);
}

mb_status mb_replicas(const mb_ring *ring, mb_bytes key, mb_bytes *names, size_t *count) {
    return list_members(ring, key, names, count, mb_walk_replicas);
}
