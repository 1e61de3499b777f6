/* Decodes the rows of a chunk: their nulls, integers, dictionary indices and keys. */
#ifndef MB_ROWS_H
#define MB_ROWS_H

#include "core/columns/column.h"
#include "core/util/scratch.h"

/* The size of an Arrow view, and of the longest key that lies in the view itself. */
enum { VIEW_BYTES = 16, LONGEST_INLINE_VIEW = 12 };

/* About how many bytes a row has, from a few of them. */
size_t mb_column_row_size(const mb_column *column);

/* The readers below take up to MB_BLOCK rows from row `start` of a chunk. */

void mb_read_nulls(const mb_chunk *chunk, size_t start, size_t count, bool *nulls);
/* For integers, indices and ranges. Signed values are sign-extended. */
void mb_read_integers(const mb_chunk *chunk, size_t start, size_t count, uint64_t *values);
/* Checks indices, and turns them into rows of the column's dictionary. `nulls` is filled in
 * already, and gains the rows whose index is -1. A null row gets a row in range, or row 0 if the
 * dictionary is empty. */
MB_CHECKED mb_status mb_read_indices(const mb_chunk *chunk, size_t start, size_t count, bool *nulls,
                                     uint64_t *rows);
/* Not for indices or joined rows. Lowers `*count`, though not to 0, if the keys need much scratch.
 * Offsets and views need no scratch, which may then be NULL. A null row gets an arbitrary key. */
MB_CHECKED mb_status mb_read_keys(const mb_chunk *chunk, size_t start, size_t *count,
                                  const bool *nulls, mb_scratch *scratch, mb_bytes *keys);
/* The same for any `rows` of the chunk, counted from `chunk->first_row` as in the whole column. */
MB_CHECKED mb_status mb_pick_keys(const mb_chunk *chunk, const uint64_t *rows, size_t count,
                                  bool *nulls, mb_scratch *scratch, mb_bytes *keys);

#endif
