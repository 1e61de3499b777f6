/* What SlotMap.rebalanced asks of C. Tables and other lists are bytes of uint32_t. */
#ifndef MOBIUS_LEVELLING_H
#define MOBIUS_LEVELLING_H

#include "binding/runtime/state.h"

/* (table, members) -> how many slots each member has */
PyObject *count_held(PyObject *module, PyObject *args);

/* (table, quotas, order) -> a new table. An empty order means rising order. */
PyObject *level_by_count(PyObject *module, PyObject *args);

/* (table, fair shares as bytes of doubles, a buffer of loads) -> a new table */
PyObject *level_by_load(PyObject *module, PyObject *args);

#endif
