/* GAsyncQueue cannot be closed, and ThreadSanitizer cannot see its locks. */
#include "base/channel.h"

#include <pthread.h>

struct rm_channel {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    GQueue items;
    GDestroyNotify free_item;
    bool closed;
};

rm_channel *rm_channel_new(GDestroyNotify free_item)
{
    rm_channel *channel = g_new0(rm_channel, 1);
    pthread_mutex_init(&channel->lock, NULL);
    pthread_cond_init(&channel->changed, NULL);
    channel->free_item = free_item;
    return channel;
}

void rm_channel_free(rm_channel *channel)
{
    g_queue_clear_full(&channel->items, channel->free_item);
    pthread_cond_destroy(&channel->changed);
    pthread_mutex_destroy(&channel->lock);
    g_free(channel);
}

void rm_channel_put(rm_channel *channel, void *item)
{
    pthread_mutex_lock(&channel->lock);
    g_queue_push_tail(&channel->items, item);
    pthread_cond_signal(&channel->changed);
    pthread_mutex_unlock(&channel->lock);
}

void *rm_channel_take(rm_channel *channel, double seconds)
{
    gint64 end = g_get_real_time() + (gint64)(seconds * G_USEC_PER_SEC);
    struct timespec until = {end / G_USEC_PER_SEC, end % G_USEC_PER_SEC * 1000};
    pthread_mutex_lock(&channel->lock);
    for (bool waiting = seconds > 0; waiting && !channel->items.head && !channel->closed;)
        waiting = !pthread_cond_timedwait(&channel->changed, &channel->lock, &until);
    void *item = g_queue_pop_head(&channel->items);
    pthread_mutex_unlock(&channel->lock);
    return item;
}

void rm_channel_close(rm_channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    channel->closed = true;
    pthread_cond_broadcast(&channel->changed);
    pthread_mutex_unlock(&channel->lock);
}

int rm_channel_length(rm_channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    int length = (int)channel->items.length;
    pthread_mutex_unlock(&channel->lock);
    return length;
}

bool rm_channel_drained(rm_channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    bool drained = channel->closed && !channel->items.head;
    pthread_mutex_unlock(&channel->lock);
    return drained;
}
