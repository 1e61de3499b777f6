/* Sums up a log in one pass: its distinct keys, and each cell's load over all the rows, their first
 * two thirds and their last third. A cell is a slot or a member.
 *
 * Rows are grouped into periods, and the cut falls between two of them. At first each row is a
 * period, so the cut is exact. Later periods grow with the log, so that memory does not, and the
 * cut may come early by about 1% of the rows. */
#ifndef MB_HISTORY_H
#define MB_HISTORY_H

#include "core/analysis/distinct.h"

typedef struct {
    size_t cells;
    double *whole, *early, *late; /* by cell. `late` is filled in at the end */
    uint64_t rows, early_rows;
    mb_list entries;    /* one for each cell that had a row in a period, the oldest period first */
    size_t first_late;  /* the entries before this one are counted in `early` */
    size_t period;      /* the first entry of the latest period */
    uint32_t rows_left; /* in that period */
    uint32_t *places;   /* by cell: where its entry is in that period, if it has one */
} mb_history;

/* Set the first four, with `keys` all zeros, and zero the rest. Close it whatever happened. */
typedef struct {
    const mb_ring *before, *after;
    mb_distinct *keys; /* which the caller clears */
    mb_pace *pace;
    const int32_t *ranks;
    mb_history members; /* of `before`, by the rank of their names */
    mb_history slots;   /* of `after` */
} mb_log;

MB_CHECKED mb_status mb_log_open(mb_log *log);
void mb_log_close(mb_log *log);
/* Rows without a key are left out. */
MB_CHECKED mb_status mb_log_add(mb_log *log, const mb_traffic *traffic);
/* Call it once, before reading the results. */
MB_CHECKED mb_status mb_log_finish(mb_log *log);

#endif
