/* Converts a table of owners, which is a uint32_t for each slot, to and from runs and ranges. */
#ifndef MOBIUS_SLOT_TABLES_H
#define MOBIUS_SLOT_TABLES_H

#include "binding/runtime/state.h"

extern PyMethodDef slot_table_functions[];

#endif
