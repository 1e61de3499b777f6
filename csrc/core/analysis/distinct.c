/* A record has the key's last size, its last row or total if that is kept, a header, and the key's
 * bytes. The header is twice the key's length, plus 1 if it is binary, in groups of 7 bits. */
#include "core/analysis/distinct.h"

#include "core/util/sort.h"

enum { STEPS_FOR_A_KEY = 50, PREFETCH_AHEAD = 16, LONGEST_HEADER = 10 };

/* The bits of an index entry that say where its record starts. */
#define PLACE_BITS 40
#define PLACE_MASK ((UINT64_C(1) << PLACE_BITS) - 1)

static uint8_t *record_at(const mb_distinct *distinct, uint64_t start) {
    return (uint8_t *)distinct->records.items + start;
}

static size_t header_offset(const mb_distinct *distinct) {
    return distinct->extra == MB_KEEP_NO_MORE ? 8 : 16;
}

MB_INLINE mb_bytes key_at(const mb_distinct *distinct, uint64_t start, bool *binary) {
    const uint8_t *next = record_at(distinct, start) + header_offset(distinct);
    uint64_t header = *next & 0x7F;
    for (unsigned shift = 7; *next++ & 0x80; shift += 7) {
        header |= (uint64_t)(*next & 0x7F) << shift;
    }
    *binary = header & 1;
    return (mb_bytes){next, (size_t)(header >> 1)};
}

static uint64_t start_after(const mb_distinct *distinct, mb_bytes key) {
    return (uint64_t)(key.data + key.size - record_at(distinct, 0));
}

/* All before the header starts as 0. */
static mb_status append_record(mb_distinct *distinct, mb_bytes key, bool binary) {
    const size_t most = header_offset(distinct) + LONGEST_HEADER + key.size;
    const uint64_t start = distinct->records.count;
    uint8_t *next = start < PLACE_MASK ? mb_list_reserve(&distinct->records, most, 1) : NULL;
    if (!next) {
        return MB_NO_MEMORY;
    }
    memset(next, 0, header_offset(distinct));
    next += header_offset(distinct);
    uint64_t header = 2 * (uint64_t)key.size + binary;
    for (; header > 0x7F; header >>= 7) {
        *next++ = (uint8_t)(header | 0x80);
    }
    *next++ = (uint8_t)header;
    if (key.size) {
        memcpy(next, key.data, key.size);
    }
    distinct->records.count = (size_t)start_after(distinct, (mb_bytes){next, key.size});
    distinct->count++;
    return MB_OK;
}

/* The top of a hash picks the entry and its bottom is stored there, so the two are unrelated. */
static uint64_t *home_of(const mb_distinct *distinct, uint64_t hash) {
    return distinct->index + mb_multiply_high(hash, distinct->capacity);
}

static uint64_t *next_entry(const mb_distinct *distinct, uint64_t *entry) {
    return entry + 1 == distinct->index + distinct->capacity ? distinct->index : entry + 1;
}

static void index_records(mb_distinct *distinct, const mb_bytes *keys, const uint64_t *starts,
                          size_t count) {
    uint64_t hashes[MB_BLOCK];
    mb_xxh3_block(keys, count, 0, hashes);
    for (size_t i = 0; i < count; i++) {
        MB_PREFETCH(home_of(distinct, hashes[MB_MIN(i + PREFETCH_AHEAD, count - 1)]));
        uint64_t *entry = home_of(distinct, hashes[i]);
        while (*entry) {
            entry = next_entry(distinct, entry);
        }
        *entry = hashes[i] << PLACE_BITS | (starts[i] + 1);
    }
}

/* Hashes the keys again, so that the old index can be freed before the new one is made. */
static mb_status grow_index(mb_distinct *distinct) {
    mb_free(distinct->index);
    distinct->capacity = MB_MAX(2 * distinct->capacity, (size_t)4 * MB_BLOCK);
    distinct->index = mb_allocate_zeroed(distinct->capacity, sizeof *distinct->index);
    mb_status status = distinct->index ? MB_OK : MB_NO_MEMORY;
    for (uint64_t start = 0; status == MB_OK && start < distinct->records.count;) {
        mb_bytes keys[MB_BLOCK];
        uint64_t starts[MB_BLOCK];
        size_t count = 0;
        for (bool binary; count < MB_BLOCK && start < distinct->records.count; count++) {
            starts[count] = start;
            keys[count] = key_at(distinct, start, &binary);
            start = start_after(distinct, keys[count]);
        }
        index_records(distinct, keys, starts, count);
        status = mb_count_steps(distinct->pace, STEPS_FOR_A_KEY * count);
    }
    return status;
}

static mb_status find_or_add(mb_distinct *distinct, uint64_t hash, mb_bytes key, bool binary,
                             uint64_t *start) {
    uint64_t *entry = home_of(distinct, hash);
    for (; *entry; entry = next_entry(distinct, entry)) {
        bool is_binary;
        *start = (*entry & PLACE_MASK) - 1;
        if ((*entry & ~PLACE_MASK) == hash << PLACE_BITS &&
            mb_bytes_equal(key_at(distinct, *start, &is_binary), key) &&
            (is_binary == binary || !distinct->binary_matters)) {
            distinct->has_repeats = true;
            return MB_OK;
        }
    }
    *start = distinct->records.count;
    const mb_status status = append_record(distinct, key, binary);
    *entry = status == MB_OK ? hash << PLACE_BITS | (*start + 1) : 0;
    return status;
}

static void note_row(mb_distinct *distinct, uint8_t *record, double size, uint64_t row) {
    memcpy(record, &size, 8);
    if (distinct->extra == MB_KEEP_LAST_ROW) {
        memcpy(record + 8, &row, 8);
    } else if (distinct->extra == MB_KEEP_TOTAL) {
        double total;
        memcpy(&total, record + 8, 8);
        total += size;
        memcpy(record + 8, &total, 8);
        distinct->greatest_total = MB_MAX(distinct->greatest_total, total);
    }
}

/* The entry where the search starts is usually the key's own. With this, `distinct` takes 22 ns a
 * row on a Zipf log, where it would take 26. */
MB_INLINE void prefetch_record(const mb_distinct *distinct, uint64_t hash) {
    const uint64_t entry = *home_of(distinct, hash);
    if (entry) {
        MB_PREFETCH(record_at(distinct, (entry & PLACE_MASK) - 1));
        MB_PREFETCH(record_at(distinct, (entry & PLACE_MASK) + header_offset(distinct)));
    }
}

mb_status mb_distinct_add(mb_distinct *distinct, const mb_traffic *traffic) {
    const mb_key_block *block = traffic->block;
    const bool is_full = distinct->count + MB_BLOCK > distinct->capacity / 5 * 4;
    mb_status status = is_full ? grow_index(distinct) : MB_OK;
    uint64_t hashes[MB_BLOCK];
    mb_xxh3_block(block->keys, block->count, 0, hashes);
    for (size_t i = 0; i < block->count && status == MB_OK; i++) {
        MB_PREFETCH(home_of(distinct, hashes[MB_MIN(i + PREFETCH_AHEAD, block->count - 1)]));
        prefetch_record(distinct, hashes[MB_MIN(i + PREFETCH_AHEAD / 2, block->count - 1)]);
        if (block->nulls[i]) {
            continue;
        }
        uint64_t start;
        status = find_or_add(distinct, hashes[i], block->keys[i], block->binary[i], &start);
        if (status == MB_OK) {
            note_row(distinct, record_at(distinct, start), traffic->sizes[i], traffic->rows[i]);
        }
    }
    return status;
}

/* Gathers records into blocks for a taker. */
typedef struct {
    const mb_distinct *distinct;
    mb_traffic_taker *take;
    void *context;
    mb_key_block block;
    mb_traffic traffic;
} replay;

static uint64_t row_at(const mb_distinct *distinct, uint64_t start) {
    uint64_t row = 0;
    if (distinct->extra == MB_KEEP_LAST_ROW) {
        memcpy(&row, record_at(distinct, start) + 8, 8);
    }
    return row;
}

MB_INLINE mb_status hand_over(replay *to, uint64_t start, bool is_last) {
    const size_t i = to->block.count++;
    to->block.keys[i] = key_at(to->distinct, start, &to->block.binary[i]);
    to->traffic.rows[i] = row_at(to->distinct, start);
    memcpy(&to->traffic.sizes[i], record_at(to->distinct, start), sizeof(double));
    if (to->block.count < MB_BLOCK && !is_last) {
        return MB_OK;
    }
    to->traffic.block = &to->block;
    const mb_status status = to->take(to->context, &to->traffic);
    to->block.count = 0;
    return status == MB_OK
               ? mb_count_steps(to->distinct->pace, (uint64_t)STEPS_FOR_A_KEY * MB_BLOCK)
               : status;
}

static uint64_t next_start(const mb_distinct *distinct, uint64_t start) {
    bool binary;
    return start_after(distinct, key_at(distinct, start, &binary));
}

static mb_status replay_by_row(replay *to) {
    const mb_distinct *distinct = to->distinct;
    const size_t count = distinct->count;
    uint64_t *starts = count < UINT32_MAX ? mb_allocate(count, sizeof *starts) : NULL;
    mb_ranked *order = mb_allocate(count, sizeof *order);
    mb_status status = starts && order ? MB_OK : MB_NO_MEMORY;
    for (size_t i = 0; i < count && status == MB_OK; i++) {
        starts[i] = i ? next_start(distinct, starts[i - 1]) : 0;
        order[i] = (mb_ranked){row_at(distinct, starts[i]), (uint32_t)i};
        status = mb_keep_looping(distinct->pace, i, 5) ? MB_OK : MB_INTERRUPTED;
    }
    status = status == MB_OK ? mb_sort(&order, count, distinct->pace) : status;
    for (size_t i = 0; i < count && status == MB_OK; i++) {
        const uint64_t start = starts[order[i].item];
        status = hand_over(to, start, i + 1 == count);
    }
    mb_free(starts);
    mb_free(order);
    return status;
}

mb_status mb_distinct_replay(const mb_distinct *distinct, mb_traffic_taker *take, void *context) {
    replay to = {.distinct = distinct, .take = take, .context = context};
    if (distinct->extra == MB_KEEP_LAST_ROW && distinct->has_repeats) {
        return replay_by_row(&to);
    }
    mb_status status = MB_OK;
    uint64_t start = 0;
    for (size_t i = 0; i < distinct->count && status == MB_OK; i++) {
        status = hand_over(&to, start, i + 1 == distinct->count);
        start = next_start(distinct, start);
    }
    return status;
}

void mb_distinct_clear(mb_distinct *distinct) {
    mb_free(distinct->records.items);
    mb_free(distinct->index);
}
