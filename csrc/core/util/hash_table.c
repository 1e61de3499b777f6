#include "core/util/hash_table.h"

#include "core/util/host.h"

mb_status mb_hash_table_reserve(mb_hash_table *table, size_t count) {
    if (count <= table->capacity / 2) {
        return MB_OK;
    }
    const size_t half = MB_MAX(count, table->capacity);
    mb_hash_table grown = {mb_allocate(half, 2 * sizeof(mb_hash_entry)), 2 * half, 0};
    if (!grown.entries) {
        return MB_NO_MEMORY;
    }
    memset(grown.entries, 0xFF, mb_hash_table_size(&grown));
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->entries[i].value != MB_NOBODY) {
            mb_hash_table_put(&grown, table->entries[i].hash, table->entries[i].value);
        }
    }
    mb_free(table->entries);
    *table = grown;
    return MB_OK;
}

mb_status mb_hash_table_copy(mb_hash_table *copy, const mb_hash_table *table) {
    *copy = *table;
    if (table->entries) {
        copy->entries = mb_duplicate(table->entries, table->capacity, sizeof *table->entries);
    }
    return copy->entries || !table->entries ? MB_OK : MB_NO_MEMORY;
}

void mb_hash_table_put(mb_hash_table *table, uint64_t hash, uint32_t value) {
    mb_hash_entry *entry = mb_hash_table_home(table, hash);
    while (entry->value != MB_NOBODY) {
        entry = mb_hash_table_after(table, entry);
    }
    *entry = (mb_hash_entry){hash, value};
    table->used++;
}

static mb_hash_entry take_out(mb_hash_table *table, mb_hash_entry *entry) {
    const mb_hash_entry taken = *entry;
    entry->value = MB_NOBODY;
    table->used--;
    return taken;
}

void mb_hash_table_remove(mb_hash_table *table, mb_hash_entry *entry) {
    take_out(table, entry);
    /* A search for one of the next entries would now stop at the hole, so each is put in again. */
    for (entry = mb_hash_table_after(table, entry); entry->value != MB_NOBODY;
         entry = mb_hash_table_after(table, entry)) {
        const mb_hash_entry moved = take_out(table, entry);
        mb_hash_table_put(table, moved.hash, moved.value);
    }
}
