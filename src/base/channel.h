/* A queue of pointers from one thread to another. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct rm_channel rm_channel;

/* `free_item` disposes of what is left in the channel when it is freed. */
rm_channel *rm_channel_new(GDestroyNotify free_item);
void rm_channel_free(rm_channel *channel);

/* Never waits. */
void rm_channel_put(rm_channel *channel, void *item);

/* The oldest item, which becomes the caller's. NULL if none comes within so many seconds, or none can come. */
void *rm_channel_take(rm_channel *channel, double seconds);

/* Says that nothing more will be put. */
void rm_channel_close(rm_channel *channel);

int rm_channel_length(rm_channel *channel);

/* Closed and empty. */
bool rm_channel_drained(rm_channel *channel);
