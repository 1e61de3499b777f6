#include "core/analysis/hot_keys.h"

#include <stdlib.h>

enum {
    /* The two lowest bits of a counter's hash. */
    IS_CANDIDATE = 1,
    IN_USE = 2,

    MOST_CANDIDATES = 64,
    /* A small table is kept sparse, since a collision costs a mispredicted branch. */
    MOST_SPARSE_COUNTERS = 1 << 17,
    SAMPLES = 128,
    PREFETCH_AHEAD = 16,
};

MB_INLINE size_t home_of(uint64_t hash, size_t capacity) {
    return (size_t)((hash >> 32) * capacity >> 32);
}

/* The key's counter, or the free one where it would go. */
MB_INLINE mb_counter *find(mb_counter *counters, size_t capacity, uint64_t hash) {
    size_t at = home_of(hash, capacity);
    /* One test covers both a match and a free counter, since the CPU cannot predict which. */
    while (MB_UNLIKELY(MB_MIN(counters[at].hash, counters[at].hash ^ hash) > IS_CANDIDATE)) {
        at = (at + 1) & (capacity - 1);
    }
    return &counters[at];
}

static mb_counter *counter_of(const mb_hot_keys *hot, uint64_t hash) {
    return find(hot->counters, hot->capacity, hash);
}

static double most_possible(const mb_counter *counter) { return counter->size + counter->missed; }

/* Moves to the front the counters that could be above `least`, and those of candidates. */
static size_t gather(mb_hot_keys *hot, double least) {
    mb_counter *counters = hot->counters;
    size_t count = 0;
    for (size_t i = 0, capacity = hot->capacity; i < capacity; i++) {
        const mb_counter counter = counters[i];
        counters[count] = counter;
        count += (size_t)((counter.hash != 0) & (most_possible(&counter) > least)) |
                 (size_t)(counter.hash & IS_CANDIDATE);
    }
    return count;
}

static void refill(mb_hot_keys *hot, const mb_counter *counters, size_t count) {
    memset(hot->counters, 0, hot->capacity * sizeof *counters);
    for (size_t i = 0; i < count; i++) {
        *counter_of(hot, counters[i].hash) = counters[i];
    }
    hot->count = count;
}

static mb_status grow(mb_hot_keys *hot, size_t capacity) {
    mb_counter *old = hot->counters;
    mb_counter *larger = mb_allocate(capacity, sizeof *larger);
    if (!larger) {
        return MB_NO_MEMORY;
    }
    const size_t count = old ? gather(hot, -1) : 0;
    hot->counters = larger;
    hot->capacity = capacity;
    refill(hot, old, count);
    mb_free(old);
    return MB_OK;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Forgets about three keys in four. The first counters of the table are a fair sample. */
static mb_status forget_coldest(mb_hot_keys *hot) {
    double samples[SAMPLES];
    size_t sampled = 0;
    for (size_t i = 0; i < hot->capacity && sampled < SAMPLES; i++) {
        if (hot->counters[i].hash) {
            samples[sampled++] = most_possible(&hot->counters[i]);
        }
    }
    qsort(samples, sampled, sizeof *samples, compare_doubles);
    hot->forgotten = MB_MAX(hot->forgotten, samples[sampled * 3 / 4]);
    const size_t count = gather(hot, hot->forgotten);
    mb_counter *kept = mb_duplicate(hot->counters, count, sizeof *kept);
    if (!kept) {
        return MB_NO_MEMORY;
    }
    refill(hot, kept, count);
    mb_free(kept);
    return MB_OK;
}

/* Afterwards a whole block of new keys fits, and leaves some counters free. */
static mb_status make_room(mb_hot_keys *hot) {
    if (!hot->counters) {
        hot->tenth = -1;
        return grow(hot, (size_t)4 * MB_BLOCK);
    }
    if (hot->count > hot->limit && forget_coldest(hot) != MB_OK) {
        return MB_NO_MEMORY;
    }
    const size_t per_key = hot->capacity < MOST_SPARSE_COUNTERS ? 8 : 2;
    return hot->count * per_key <= hot->capacity ? MB_OK : grow(hot, 2 * hot->capacity);
}

/* Ties are broken by where the text is stored, so that every qsort gives the same order. */
static int compare_heat(const void *first, const void *second) {
    const mb_hot_key *a = first;
    const mb_hot_key *b = second;
    const int order = compare_doubles(&b->counter.size, &a->counter.size);
    return order ? order : (a->start > b->start) - (a->start < b->start);
}

void mb_hot_keys_rank(mb_hot_keys *hot) {
    mb_hot_key *keys = hot->candidates.items;
    const size_t count = hot->candidates.count;
    for (size_t i = 0; i < count; i++) {
        keys[i].counter = *counter_of(hot, keys[i].counter.hash);
    }
    if (count) {
        qsort(keys, count, sizeof *keys, compare_heat);
    }
    for (size_t i = MB_HOTTEST; i < count; i++) {
        counter_of(hot, keys[i].counter.hash)->hash ^= IS_CANDIDATE;
    }
    hot->candidates.count = MB_MIN(count, (size_t)MB_HOTTEST);
    hot->tenth = count < MB_HOTTEST ? -1 : keys[MB_HOTTEST - 1].counter.size;
}

/* A spare byte after each text gives even an empty key a `start` of its own. */
static bool store_text(mb_list *text, mb_bytes key, size_t *start) {
    *start = text->count;
    return mb_list_append(text, key.data, key.size, 1) == MB_OK &&
           mb_list_append(text, "", 1, 1) == MB_OK;
}

static mb_status drop_colder_candidates(mb_hot_keys *hot) {
    mb_hot_key *keys = hot->candidates.items;
    mb_list text = {0};
    bool stored = true;
    mb_hot_keys_rank(hot);
    for (size_t i = 0; stored && i < hot->candidates.count; i++) {
        stored = store_text(&text, mb_hot_key_text(hot, &keys[i]), &keys[i].start);
    }
    mb_free(hot->text.items);
    hot->text = text;
    return stored ? MB_OK : MB_NO_MEMORY;
}

static MB_NOINLINE mb_status add_candidate(mb_hot_keys *hot, mb_counter *counter, mb_bytes text,
                                           bool binary, uint32_t owner) {
    mb_hot_key key = {.counter = *counter, .length = text.size, .owner = owner, .binary = binary};
    counter->hash |= IS_CANDIDATE;
    if (!store_text(&hot->text, text, &key.start) ||
        mb_list_append(&hot->candidates, &key, 1, sizeof key) != MB_OK) {
        return MB_NO_MEMORY;
    }
    return hot->candidates.count == MOST_CANDIDATES ? drop_colder_candidates(hot) : MB_OK;
}

mb_status mb_hot_keys_add(mb_hot_keys *hot, const mb_traffic *traffic, uint64_t *hashes,
                          const uint32_t *owners, size_t stride) {
    const mb_key_block *block = traffic->block;
    mb_status status = make_room(hot);
    if (status != MB_OK) {
        return status;
    }
    mb_counter *counters = hot->counters;
    const size_t capacity = hot->capacity;
    const size_t count = block->count;
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash = hot->binary_matters && block->binary[i] ? ~hashes[i] : hashes[i];
        hashes[i] = (hash | IN_USE) & ~(uint64_t)IS_CANDIDATE;
    }
    const double missed[2] = {0, hot->forgotten};
    size_t added = 0;
    for (size_t i = 0; i < count && status == MB_OK; i++) {
        const size_t ahead = home_of(hashes[MB_MIN(i + PREFETCH_AHEAD, count - 1)], capacity);
        MB_PREFETCH(counters + ahead);
        MB_PREFETCH(counters + ahead + 1); /* often in the next cache line */
        if (block->nulls[i]) {
            continue;
        }
        mb_counter *counter = find(counters, capacity, hashes[i]);
        const uint64_t before = counter->hash;
        const double size = counter->size + traffic->sizes[i];
        added += before == 0;
        *counter = (mb_counter){before | hashes[i], size, counter->missed + missed[before == 0]};
        if (MB_UNLIKELY((size > hot->tenth) > (before & IS_CANDIDATE))) {
            status =
                add_candidate(hot, counter, block->keys[i], block->binary[i], owners[i * stride]);
        }
    }
    hot->count += added;
    return status;
}

void mb_hot_keys_clear(mb_hot_keys *hot) {
    mb_free(hot->counters);
    mb_free(hot->candidates.items);
    mb_free(hot->text.items);
}
