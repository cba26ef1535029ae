/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "profile/family.h"

/* Whether some member of @family listens on a TCP port. */
bool family_listens(const struct family *family);
