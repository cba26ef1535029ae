/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#define CGTIDE_VERSION "0.2.0"
