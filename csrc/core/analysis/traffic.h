/* The caller's traffic: blocks of keys, each with a size. Every tally takes it in this form. */
#ifndef MB_TRAFFIC_H
#define MB_TRAFFIC_H

#include <float.h>

#include "core/columns/arrow.h"
#include "core/columns/key_block.h"

typedef struct {
    const mb_key_block *block;
    double sizes[MB_BLOCK];  /* 1 where none were given, and 0 for a null key */
    uint64_t rows[MB_BLOCK]; /* as the caller numbers them */
} mb_traffic;

/* Starts as all zeros. */
typedef struct {
    uint64_t rows, nulls;
    double size; /* of all the rows that have a key */
} mb_totals;

static inline bool mb_is_size(double size) { return (size >= 0) & (size <= DBL_MAX); }

/* Fills in `traffic` for the next block, and adds it to the totals. `sizes` is NULL, or doubles at
 * any alignment. Returns the index of the first key whose size is NaN, negative or infinite, or
 * else the block's count. */
size_t mb_traffic_fill(mb_traffic *traffic, const mb_key_block *block, const void *sizes,
                       mb_totals *totals);

/* Whether either ring tells bytes from text that looks the same. `second` may be NULL. */
bool mb_binary_matters(const mb_ring *first, const mb_ring *second);

/* Writes each key as the layout spells it, and its position. The keys may lie in `scratch`. */
MB_CHECKED mb_status mb_locate_keys(const mb_ring *ring, const mb_key_block *block,
                                    mb_scratch *scratch, mb_bytes *keys, uint64_t *positions);

/* A cell is a group of keys that have all their members in common: a slot, or in a ring of arcs an
 * entry of the table of vnodes. 0 if the scheme has neither. */
size_t mb_count_cells(const mb_ring *ring);
MB_CHECKED mb_status mb_add_cell_loads(const mb_ring *ring, const mb_traffic *traffic,
                                       double *loads);

/* The Arrow format letter of a column of integers or floats, or 0 for any other. */
char mb_arrow_number_format(const struct ArrowSchema *schema);
/* Writes `array->length` doubles, with NaN for a null. */
MB_CHECKED mb_status mb_arrow_read_sizes(char format, const struct ArrowArray *array,
                                         double *sizes);

#endif
