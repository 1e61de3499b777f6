/* Reads a log once, since it may be a pipe, and keeps all that `mobius rebalance` needs of it. */
#ifndef MOBIUS_KEPT_LOG_H
#define MOBIUS_KEPT_LOG_H

#include "binding/functions/traffic.h"

/* Returns (a capsule with the distinct keys, their number, the hottest key's load, totals, the
 * loads of the first ring's members, the loads of the second ring's slots). Loads are three bytes
 * objects of doubles: for the whole log, its first two thirds and its last third. */
PyObject *keep_log(ModuleState *state, const mb_ring *const rings[2], PyObject *batches);

#endif
