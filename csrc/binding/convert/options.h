/* Options cross the boundary as a dict by name, with "class" and "layout" among them. */
#ifndef MOBIUS_OPTIONS_H
#define MOBIUS_OPTIONS_H

#include "binding/runtime/state.h"

#include "core/ring/ring.h"

/* A ring with no members, or NULL with an exception. An option that is left out takes its
 * default. */
mb_ring *open_ring(PyObject *options);
/* Every option, with the defaults filled in. */
PyObject *options_dict(const mb_options *options);
/* The fields of mobius._rings.layouts.Layout. */
PyObject *describe_layout(const mb_options *options);

#endif
