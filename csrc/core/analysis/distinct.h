/* Keeps each key of some traffic once, with the size that it had last. Keys are compared in full,
 * since a migration must not lose one. A key takes its own bytes and 19 to 29 more. */
#ifndef MB_DISTINCT_H
#define MB_DISTINCT_H

#include "core/analysis/traffic.h"

/* What else to keep for each key, in 8 more bytes. */
typedef enum { MB_KEEP_NO_MORE, MB_KEEP_LAST_ROW, MB_KEEP_TOTAL } mb_distinct_extra;

/* Set the first three, and zero the rest. */
typedef struct {
    bool binary_matters; /* whether bytes and text that look alike are two keys */
    mb_distinct_extra extra;
    mb_pace *pace;
    size_t count;
    mb_list records; /* of bytes: the keys one after another, in the order that they first came */
    bool has_repeats;
    double greatest_total; /* of one key's sizes, if totals are kept */
    /* This takes 10 to 20 bytes a key, where an mb_hash_table would take 32 or more. */
    uint64_t *index; /* 0, or some bits of a key's hash and one more than its record's start */
    size_t capacity; /* of the index */
} mb_distinct;

typedef mb_status mb_traffic_taker(void *context, const mb_traffic *traffic);

MB_CHECKED mb_status mb_distinct_add(mb_distinct *distinct, const mb_traffic *traffic);
/* Hands each key over once, as traffic. If rows are kept, they come in rising order. */
MB_CHECKED mb_status mb_distinct_replay(const mb_distinct *distinct, mb_traffic_taker *take,
                                        void *context);
void mb_distinct_clear(mb_distinct *distinct);

#endif
