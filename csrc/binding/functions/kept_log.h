/* Keeps a log that can be read only once, such as a pipe, in a form that tallies can read again. */
#ifndef MOBIUS_KEPT_LOG_H
#define MOBIUS_KEPT_LOG_H

#include "binding/functions/traffic.h"

/* Reads the batches for one ring or two. It calls `write` with bytes of mb_short_row, and returns
 * (a capsule with the distinct keys, their number, totals). */
PyObject *keep_log(ModuleState *state, const mb_ring *const rings[2], PyObject *batches,
                   PyObject *write);

#endif
