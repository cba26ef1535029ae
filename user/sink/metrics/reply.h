/* SPDX-License-Identifier: Apache-2.0 */
/* Sends one client the text of a scrape, each piece once its socket has taken the last. */
#pragma once

#include "sink/metrics/scrape.h"

struct evhttp_request;

/* Keeps a reference to @scrape meanwhile. False without memory, and then nothing has been sent. */
bool reply_start(struct evhttp_request *request, struct scrape *scrape);
