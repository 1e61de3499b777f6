/* Describes a column of keys in memory that the caller owns. */
#ifndef MB_COLUMN_H
#define MB_COLUMN_H

#include "core/util/list.h"

typedef enum {
    MB_ROWS_NULL,
    MB_ROWS_OFFSETS, /* `width`-byte offsets into `data` */
    MB_ROWS_VIEWS,   /* Arrow's 16-byte views */
    MB_ROWS_FIXED,   /* `width` bytes */
    MB_ROWS_PADDED,  /* `width` bytes, padded with zeros */
    MB_ROWS_UCS4,    /* `width` bytes of code points, padded with zeros */
    MB_ROWS_UUID,
    MB_ROWS_INTEGERS,
    MB_ROWS_RANGE,   /* integers counted from `first` by `step`, with no memory behind them */
    MB_ROWS_INDICES, /* integers that pick rows of the column's dictionary */
    MB_ROWS_JOINED,  /* the keys of the column's parts, end to end */
} mb_row_kind;

typedef struct {
    mb_row_kind kind;
    bool binary; /* some rows are bytes, not text */
    bool is_signed;
    bool swapped;           /* not in this machine's byte order */
    bool minus_one_is_null; /* for indices */
    size_t rows;
    size_t first_row; /* among all the chunks */

    const uint8_t *values; /* row 0 */
    ptrdiff_t stride;
    size_t width;
    uint64_t first, step; /* in two's complement */

    const uint8_t *validity; /* optional bitmap, whose bit `validity_offset` is row 0 */
    size_t validity_offset;
    const uint8_t *mask; /* optional bytes, non-zero for a null */
    ptrdiff_t mask_stride;
    const bool *binary_rows; /* optional: which rows are bytes, where only some may be */

    mb_bytes data;
    const void *const *buffers; /* that views point into */
    const int64_t *buffer_sizes;
    size_t buffer_count;

    size_t dictionary_start; /* where this chunk's dictionary lies among the column's */
    size_t dictionary_size;
} mb_chunk;

typedef struct mb_column mb_column;

/* One of the columns of a joined key. */
typedef struct {
    const mb_column *column; /* not itself joined */
    mb_bytes separator;      /* goes before it */
    bool as_repr;            /* bytes are spelt as Python's str() spells them */
} mb_part;

/* Starts as all zeros. */
struct mb_column {
    mb_list chunks;
    size_t rows;
    const mb_column *dictionary; /* if the rows are indices */
    const mb_part *parts;        /* if they are joined; each has as many rows */
    size_t part_count;
};

MB_INLINE mb_chunk *mb_column_chunks(const mb_column *column) { return column->chunks.items; }

MB_INLINE bool mb_column_has_bytes(const mb_column *column) {
    return column->rows && mb_column_chunks(column)->binary;
}

/* Drops a chunk that has no rows. */
MB_CHECKED static inline mb_status mb_column_append(mb_column *column, mb_chunk chunk) {
    if (chunk.rows == 0) {
        return MB_OK;
    }
    if (chunk.rows > SIZE_MAX / 8 - column->rows) {
        return MB_NO_MEMORY;
    }
    chunk.first_row = column->rows;
    mb_status status = mb_list_append(&column->chunks, &chunk, 1, sizeof chunk);
    column->rows += status == MB_OK ? chunk.rows : 0;
    return status;
}

/* The chunk that has this row. */
static inline const mb_chunk *mb_column_chunk_of(const mb_column *column, size_t row) {
    const mb_chunk *first = mb_column_chunks(column);
    for (size_t count = column->chunks.count; count > 1; count -= count / 2) {
        first += first[count / 2].first_row <= row ? count / 2 : 0;
    }
    return first;
}

#endif
