/* Keeps each key of some traffic once, with the size that it had last. Keys are compared in full,
 * since a migration must not lose one. A key takes its own bytes and 19 to 29 more. */
#ifndef MB_DISTINCT_H
#define MB_DISTINCT_H

#include "core/analysis/traffic.h"

/* Set the first three, and zero the rest. */
typedef struct {
    bool binary_matters; /* whether bytes and text that look alike are two keys */
    bool keeps_rows;     /* whether to keep each key's last row too, in 8 more bytes */
    mb_pace *pace;
    size_t count;
    mb_list records; /* of bytes: the keys one after another, in the order that they first came */
    bool has_repeats;
    uint64_t *index; /* 0, or some bits of a key's hash and one more than its record's start */
    size_t capacity; /* of the index */
} mb_distinct;

/* A row of traffic in a few bytes, whatever the length of its key. */
typedef struct {
    uint64_t record;
    double size;
} mb_short_row;

typedef mb_status mb_traffic_taker(void *context, const mb_traffic *traffic);

/* If there is a list of `rows`, each row that has a key is added to it as an mb_short_row. */
MB_CHECKED mb_status mb_distinct_add(mb_distinct *distinct, const mb_traffic *traffic,
                                     mb_list *rows);
/* Hands each key over once, as traffic. If rows are kept, they come in rising order. */
MB_CHECKED mb_status mb_distinct_replay(const mb_distinct *distinct, mb_traffic_taker *take,
                                        void *context);
/* Hands over rows that mb_distinct_add listed, which may be at any alignment. */
MB_CHECKED mb_status mb_distinct_recall(const mb_distinct *distinct, const void *rows, size_t count,
                                        mb_traffic_taker *take, void *context);
void mb_distinct_clear(mb_distinct *distinct);

#endif
