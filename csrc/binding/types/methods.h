/* The methods of Placement, by the file that has them. scheme_type.c lists them for Python. */
#ifndef MOBIUS_METHODS_H
#define MOBIUS_METHODS_H

#include "binding/runtime/access.h"

typedef PyObject *FastMethod(Placement *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords);
typedef PyObject *Method(Placement *self, PyObject *argument);

/* lookups.c */
FastMethod placement_get, placement_owner, placement_ordered, placement_replicas,
    placement_position, placement_slot;

/* batches.c */
FastMethod placement_get_many, placement_group;

/* assign.c */
Method placement_assign;

/* membership.c */
Method placement_set_up, placement_share, placement_add, placement_remove, placement_set_weight,
    placement_replace, placement_set_members;

/* inspection.c */
Method placement_options, placement_version, placement_records, placement_names, placement_points,
    placement_shares;
/* A new reference to the tuple of a pinned snapshot's names, sorted. */
PyObject *sorted_names(Placement *self, const View *pinned);

#endif
