/* What each part of the binding adds to the module. */
#ifndef MOBIUS_PARTS_H
#define MOBIUS_PARTS_H

#include "binding/runtime/state.h"

/* Adds types and functions to the module. False with an exception. */
typedef bool Part(PyObject *module, ModuleState *state);

/* Under convert/ */
Part make_probe;
/* Under types/ */
Part add_scheme_types, add_codes_type, add_balancer_types;
/* Under functions/ */
Part add_layout_functions, add_slot_functions, add_jump_hash, add_column_functions,
    add_work_functions, add_load_functions, add_failover_functions, add_route_lines;

#endif
