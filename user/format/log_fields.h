/* SPDX-License-Identifier: Apache-2.0 */
/* The fields of a recorded event. Unknown fields are ignored, and null counts as left out. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "model/event.h"

/* Zero if the field is absent or of another type. */
uint64_t log_field_id(const json_t *object, const char *key);

/* Whether it is one of the header, the row or the measurements, and so no detail of an event. */
bool log_field_is_common(const struct cgevent *event, const char *key);

/*
 * Both return zero, or -EBADMSG with the field at fault. The first needs only a time; the second
 * checks that its result has all that the rules need.
 */
int log_fields_measurements(const json_t *object, struct sample *sample, struct error *error);
int log_fields_check_sample(const json_t *object, const struct sample *sample, struct error *error);

/* Both return zero or -ENOMEM. The first replaces the row's identity and keeps its state. */
int log_fields_row(const json_t *object, struct row *row);
int log_fields_labels(const json_t *object, struct labels *labels);
