/* Finds the hottest keys of some traffic.
 *
 * It counts by a key's 64-bit hash, and copies the text only of keys that could be among the
 * hottest. It is exact until it has met `limit` distinct keys. From then on it forgets the coldest
 * whenever it is full, as lossy counting does (Manku and Motwani, VLDB 2002). */
#ifndef MB_HOT_KEYS_H
#define MB_HOT_KEYS_H

#include "core/analysis/traffic.h"

#define MB_HOTTEST 10

typedef struct {
    uint64_t hash; /* 0 if the counter is free */
    double size;   /* counted since the key last came in */
    double missed; /* the most that it can have had before that */
} mb_counter;

/* A key that could be among the hottest. */
typedef struct {
    mb_counter counter; /* up to date only after mb_hot_keys_rank */
    size_t start, length;
    uint32_t owner;
    bool binary;
} mb_hot_key;

/* Set `limit`, from 1 to 2^30, and `binary_matters`, and zero the rest. */
typedef struct {
    size_t limit;
    bool binary_matters; /* whether bytes and text that look alike are two keys */
    /* A hash table, whose capacity is a power of two. `balance` takes 15 ns a key on a Zipf log,
     * and would take 20 with an mb_hash_table that points to the counters. */
    mb_counter *counters;
    size_t capacity, count;
    double forgotten;   /* no key without a counter has had more */
    double tenth;       /* a key must pass this size to become a candidate */
    mb_list candidates; /* of mb_hot_key */
    mb_list text;
} mb_hot_keys;

/* `hashes` has each key's XXH3, and is used up. The owner of key i is `owners[i * stride]`. */
MB_CHECKED mb_status mb_hot_keys_add(mb_hot_keys *hot, const mb_traffic *traffic, uint64_t *hashes,
                                     const uint32_t *owners, size_t stride);
/* Leaves at most MB_HOTTEST candidates, which are the hottest keys, by falling size. */
void mb_hot_keys_rank(mb_hot_keys *hot);
void mb_hot_keys_clear(mb_hot_keys *hot);

static inline mb_bytes mb_hot_key_text(const mb_hot_keys *hot, const mb_hot_key *key) {
    return (mb_bytes){(const uint8_t *)hot->text.items + key->start, key->length};
}

#endif
