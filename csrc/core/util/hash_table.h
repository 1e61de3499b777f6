/* A table from 64-bit hashes to numbers, by open addressing. Several entries may share a hash.
 *
 * It starts as all zeros, and its owner frees `entries`. Hashes must be well mixed in their top
 * bits. */
#ifndef MB_HASH_TABLE_H
#define MB_HASH_TABLE_H

#include "core/util/base.h"

typedef struct {
    uint64_t hash;
    uint32_t value; /* MB_NOBODY if the entry is unused */
} mb_hash_entry;

typedef struct {
    mb_hash_entry *entries;
    size_t capacity, used; /* at most half are used, so every search ends */
} mb_hash_table;

/* Makes sure that the table can grow to `count` entries without failing. */
MB_CHECKED mb_status mb_hash_table_reserve(mb_hash_table *table, size_t count);
MB_CHECKED mb_status mb_hash_table_copy(mb_hash_table *copy, const mb_hash_table *table);
/* Room was reserved, and `value` is not MB_NOBODY. */
void mb_hash_table_put(mb_hash_table *table, uint64_t hash, uint32_t value);
/* Other entries may move. */
void mb_hash_table_remove(mb_hash_table *table, mb_hash_entry *entry);

static inline size_t mb_hash_table_size(const mb_hash_table *table) {
    return table->capacity * sizeof *table->entries;
}

MB_INLINE mb_hash_entry *mb_hash_table_home(const mb_hash_table *table, uint64_t hash) {
    return table->entries + mb_multiply_high(hash, table->capacity);
}

MB_INLINE mb_hash_entry *mb_hash_table_after(const mb_hash_table *table, mb_hash_entry *entry) {
    return entry + 1 == table->entries + table->capacity ? table->entries : entry + 1;
}

/* The next entry with this hash after `previous`, or the first if that is NULL. NULL if none. */
MB_INLINE mb_hash_entry *mb_hash_table_find(const mb_hash_table *table, uint64_t hash,
                                            mb_hash_entry *previous) {
    if (!table->used) {
        return NULL;
    }
    mb_hash_entry *entry =
        previous ? mb_hash_table_after(table, previous) : mb_hash_table_home(table, hash);
    while (entry->value != MB_NOBODY && entry->hash != hash) {
        entry = mb_hash_table_after(table, entry);
    }
    return entry->value == MB_NOBODY ? NULL : entry;
}

#endif
